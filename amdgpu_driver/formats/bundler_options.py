"""clang-offload-bundler's command line, as a value."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import entry_id
from amdgpu_driver.formats.compressed import DEFAULT_LEVEL
from amdgpu_driver.formats.text_bundle import COMMENTS

FILE_TYPES = (*COMMENTS, "bc", "o", "a", "gch", "ast")
VALUED = ("type", "targets", "input", "inputs", "output", "outputs", "bundle-align", "compression-level")
SWITCHES = (
    "unbundle",
    "list",
    "allow-missing-bundles",
    "check-input-archive",
    "hip-openmp-compatible",
    "compress",
    "verbose",
    "###",
)
_MAX_ALIGNMENT = 1 << 24


class BundlerOptions(NamedTuple):
    file_type: str
    targets: tuple[str, ...]  # normalised entry IDs
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    align: int
    level: int
    switches: frozenset[str]


def parse(arguments: Sequence[str]) -> BundlerOptions:
    values: dict[str, list[str]] = {name: [] for name in VALUED}
    switches: dict[str, bool] = {}
    if os.environ.get("OFFLOAD_BUNDLER_IGNORE_ENV_VAR") != "1":
        for name in ("compress", "verbose"):
            switches[name] = os.environ.get(f"OFFLOAD_BUNDLER_{name.upper()}") == "1"
        if level := os.environ.get("OFFLOAD_BUNDLER_COMPRESSION_LEVEL"):
            values["compression-level"].append(level)
    words = _with_response_files(arguments)
    for word in words:
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        if word.startswith("-") and name in SWITCHES and value.lower() in ("", "1", "true", "0", "false"):
            switches[name] = value.lower() not in ("0", "false")
        elif word.startswith("-") and name in VALUED:
            value = value if equals else next(words, "")
            if not value:
                raise DriverError(f"the bundler's -{name} needs a value: write -{name}=VALUE")
            if name in ("inputs", "outputs"):  # the older, comma-separated spelling
                values[name[:-1]] += value.split(",")
            else:
                values[name] += value.split(",") if name == "targets" else [value]
        else:
            known = ", ".join(f"-{name}" for name in VALUED + SWITCHES)
            raise DriverError(f"unknown bundler argument '{word}': it takes {known}")
    options = BundlerOptions(
        file_type=(values["type"] or [""])[-1],
        targets=tuple(entry_id.normalise(target) for target in values["targets"]),
        inputs=tuple(values["input"]),
        outputs=tuple(values["output"]),
        align=_integer("bundle-align", values, 1),
        level=_integer("compression-level", values, DEFAULT_LEVEL),
        switches=frozenset(name for name, on in switches.items() if on),
    )
    if problem := _problem(options):
        raise DriverError(problem)
    return options


def _with_response_files(arguments: Sequence[str]) -> Iterator[str]:
    for word in arguments:
        if not word.startswith("@"):
            yield word
            continue
        import shlex

        try:
            with open(word[1:], encoding="utf-8-sig") as file:
                yield from shlex.split(file.read())
        except (OSError, ValueError) as error:
            raise DriverError(f"cannot read the response file '{word[1:]}': {error}") from None


def _integer(name: str, values: dict[str, list[str]], default: int) -> int:
    try:
        return int(values[name][-1]) if values[name] else default
    except ValueError:
        raise DriverError(f"invalid -{name}={values[name][-1]}: it takes a whole number") from None


def _problem(options: BundlerOptions) -> str | None:
    targets, inputs, outputs = len(options.targets), len(options.inputs), len(options.outputs)
    counts = f"there are {targets} targets, {inputs} inputs and {outputs} outputs"
    hosts = sum(target.startswith("host-") for target in options.targets)
    if options.file_type not in FILE_TYPES:
        return f"invalid file type '{options.file_type}': give -type= one of {', '.join(FILE_TYPES)}"
    if not 0 < options.align <= _MAX_ALIGNMENT:
        return f"invalid -bundle-align={options.align}: it must be from 1 to {_MAX_ALIGNMENT}"
    if "list" in options.switches:
        if "unbundle" in options.switches or (targets, inputs, outputs) != (0, 1, 0):
            return f"-list takes one -input, and no -targets, -output or -unbundle; {counts}"
        return None
    if repeated := [target for target in options.targets if options.targets.count(target) > 1]:
        return f"the target '{repeated[0]}' is given twice: name each once"
    if "unbundle" in options.switches:
        if inputs != 1 or not targets or outputs != targets:
            return f"unbundling takes one -input, and one -output for each of -targets; {counts}"
    elif options.file_type == "a":
        return "archives can only be unbundled: bundle each object with -type=o, then run ar"
    elif outputs != 1 or not targets or inputs != targets:
        return f"bundling takes one -output, and one -input for each of -targets; {counts}"
    elif not hosts and not all(target.startswith("hip") for target in options.targets):
        return "expecting exactly one host target but got 0: only HIP bundles may leave the host out"
    return f"expecting exactly one host target but got {hosts}" if hosts > 1 else None
