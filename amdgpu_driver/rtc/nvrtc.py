"""One compile by libnvrtc. NVIDIA's Python bindings would load whichever copy they found first."""

import ctypes
import functools
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver.rtc import lowering
from amdgpu_driver.rtc.program import CompileError


class Compiled(NamedTuple):
    cubin: bytes
    log: str
    symbols: list[str]


@functools.cache
def _load(path: str) -> ctypes.CDLL:
    # It opens its built-ins by bare name, which works outside the loader's path only if they are loaded.
    folder = os.path.dirname(path)
    for name in sorted(name for name in os.listdir(folder) if name.startswith("libnvrtc-builtins.so."))[:1]:
        ctypes.CDLL(os.path.join(folder, name))
    library = ctypes.CDLL(path)
    library.nvrtcGetErrorString.restype = ctypes.c_char_p
    return library


def compile(
    path: str,
    name: str,
    source: bytes,
    headers: Mapping[str, bytes],
    flags: Sequence[str],
    name_expressions: Sequence[str],
) -> Compiled:
    library, program = _load(path), ctypes.c_void_p()

    def check(status: int, log: str = "") -> None:
        if status:
            raise CompileError(log or f"NVRTC failed: {library.nvrtcGetErrorString(status).decode()}")

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        check(getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size)))
        buffer = ctypes.create_string_buffer(size.value)
        check(getattr(library, f"nvrtcGet{what}")(program, buffer))
        return buffer.raw

    def lowered(expression: bytes) -> str:
        symbol = ctypes.c_char_p()
        check(library.nvrtcGetLoweredName(program, expression, ctypes.byref(symbol)))
        return (symbol.value or b"").decode()

    texts, names = _array(list(headers.values())), _array([os.fsencode(each) for each in headers])
    check(
        library.nvrtcCreateProgram(ctypes.byref(program), source, name.encode(), len(headers), texts, names)
    )
    try:
        addresses = [lowering.address(each).encode() for each in name_expressions]
        for address in addresses:
            check(library.nvrtcAddNameExpression(program, address))
        status = library.nvrtcCompileProgram(program, len(flags), _array([os.fsencode(f) for f in flags]))
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")
        check(status, log)
        return Compiled(fetch("CUBIN"), log, [lowered(address) for address in addresses])
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))


def _array(strings: list[bytes]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * len(strings))(*strings)
