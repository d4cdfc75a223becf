"""The arguments of `rtc.compile`, checked."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import invocation as command_line
from amdgpu_driver.options import runtimes
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.settings import Settings
from amdgpu_driver.targets import native, selection

SOURCE_NAME = "kernel.hip"
PRELUDE = "amdgpu_driver_rtc.h"
PRELUDE_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "include")
_BYTE_ORDER_MARK = "\ufeff"  # NVRTC does not skip it

# With these the result would not be loadable code, or would be written somewhere else.
_OTHER_OUTPUTS = (
    *("-o", "-x", "-E", "-S", "-M", "-MM", "-MD", "-MMD", "-###", "-fsyntax-only", "-emit-llvm", "-fgpu-rdc"),
    *("--offload-host-only", "--offload-host-device", "--no-gpu-bundle-output", "-save-temps"),
)


class Request(NamedTuple):
    source: str
    options: Invocation  # with the targets, resolved
    headers: Mapping[str, str]
    name_expressions: tuple[str, ...]
    is_for_nvidia: bool

    @property
    def text(self) -> bytes:
        """Everything that the compiler reads from memory."""
        return encode("\n".join([self.source, *self.headers.values(), *self.name_expressions]))


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def read(
    source: str,
    targets: Sequence[str],
    options: Sequence[str],
    headers: Mapping[str, str],
    name_expressions: Sequence[str],
    settings: Settings,
) -> Request:
    if not isinstance(source, str):
        raise TypeError(f"source must be a str, not {type(source).__name__}")
    if not isinstance(headers, Mapping):
        raise TypeError(f"headers must be a mapping of names to text, not {headers!r:.80}")
    source = source.rstrip("\0")
    _strings("source", [source])
    for name in _strings("headers", list(headers)):
        _check_header_name(name, headers)
    _strings("headers", list(headers.values()))
    expressions = tuple(dict.fromkeys(_strings("name_expressions", name_expressions)))
    for expression in expressions:
        if not expression.strip("& \t") or "\n" in expression:
            raise DriverError(f"the name expression {expression!r} must be one name, such as scale<float>")
    words = [*(f"--offload-arch={target}" for target in _strings("targets", targets))]
    parsed = command_line.parse([*words, *_strings("options", options)])
    for path, _ in parsed.inputs:
        raise DriverError(f"the option '{path}' is not a flag; give each word of a flag as one list item")
    for argument in parsed.arguments:
        if argument.name in _OTHER_OUTPUTS:
            raise DriverError(f"rtc makes loadable code in memory, so it does not take {argument.words[0]}")
    if parsed.explain or parsed.verify or parsed.trace or parsed.runtime == runtimes.HSA:
        raise DriverError("--explain, --verify, --trace and --runtime=hsa are for the command line only")
    resolved = parsed.targets or selection.resolve(settings.targets or ["native"])
    selection.check_combination(resolved)
    is_for_nvidia = native.builds_for_nvidia(resolved)
    # `native` is resolved anew in each call, and the key has what it stood for.
    parsed = parsed._replace(targets=resolved, asks_machine=False)
    texts = {name: text.removeprefix(_BYTE_ORDER_MARK) for name, text in headers.items()}
    return Request(source.removeprefix(_BYTE_ORDER_MARK), parsed, texts, expressions, is_for_nvidia)


def _strings(name: str, given: Sequence[str]) -> list[str]:
    values = list(given)
    if isinstance(given, str) or not all(isinstance(value, str) for value in values):
        raise TypeError(f"{name} must be a collection of str, not {given!r:.80}")
    if any("\0" in value for value in values):
        raise DriverError(f"{name} must not hold a NUL character; decode UTF-16 text as such")
    return values


def _check_header_name(name: str, headers: Mapping[str, str]) -> None:
    if {"", ".", ".."} & set(name.split("/")):
        raise DriverError(f"the header name {name!r} must be a plain relative path, such as lib/math.h")
    if name in (SOURCE_NAME, PRELUDE) or any(other.startswith(f"{name}/") for other in headers):
        raise DriverError(f"the header name {name!r} is taken, by a folder or by the source; use another")
