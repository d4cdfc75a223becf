"""Tells inputs that hold GPU code (LLVM IR, MLIR, assembly, OpenCL C) from host files, which are clang's."""

import codecs
import os
import re
from typing import NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError
from amdgpu_driver.files import read_file
from amdgpu_driver.options import runtimes
from amdgpu_driver.options.invocation import Input, Invocation

IR, MLIR, OPENCL = "ir", "mlir", "cl"
ASSEMBLY = ("assembler", "assembler-with-cpp")

_AMDGPU_DIRECTIVE = r"(?m)^\s*(?:\.amdgcn_target|\.amdhsa_kernel|\.amdgpu_metadata|s_endpgm)\b"
_PREPROCESSED = (OPENCL, "assembler-with-cpp")
_CALLS_GPU_CODE = r"(?m)^declare [^@\n]*@\"?(?:llvm\.amdgcn\.|__oc[km]l_)"
_OTHER_GPUS = ("nvptx", "spir", "r600")


class DeviceInput(NamedTuple):
    path: str
    language: str
    text: str = ""  # empty for bitcode, and for a stream, which can be read only once
    bitcode_triple: str | None = None  # None unless it is bitcode

    @property
    def own_target(self) -> str | None:
        """The target that the text says it was made for."""
        from amdgpu_driver.formats import ir_text

        if self.language == IR:
            return next(
                (name for name, _ in ir_text.processors_named(self.text) if name.startswith("gfx")), None
            )
        found = re.search(r'(?m)^\s*\.amdgcn_target\s+"[^"]*?-(gfx[^"]+)"', self.text)
        return found[1] if found else None


def find(invocation: Invocation) -> tuple[DeviceInput, ...]:
    """Every input, or none."""
    # These already mean something to clang, and a launcher leaves an existing build's commands as they were.
    is_clangs = invocation.has("--target", "-target", "--hip-link") or invocation.compiler
    if is_clangs or invocation.is_probe or (invocation.compiles_hip and invocation.has("-fgpu-rdc")):
        return ()
    found = [_device_input(source, invocation) for source in invocation.inputs]
    ours = tuple(filter(None, found))
    if ours and len(ours) < len(found):
        other = invocation.inputs[found.index(None)].path
        raise DriverError(
            f"'{ours[0].path}' is GPU code that is loaded at run time, and cannot be compiled or linked "
            f"together with '{other}'. Give it a command of its own"
        )
    return ours


def _device_input(source: Input, invocation: Invocation) -> DeviceInput | None:
    suffixes = datafiles.load("configs/inputs.yaml")["suffixes"]
    language = source.language or suffixes.get(os.path.splitext(source.path)[1])
    if language not in suffixes.values():
        return None
    if source.path.startswith("-") and source.path != "-":
        source = source._replace(path=f"./{source.path}")  # so that no tool takes it for a flag
    wants_device = invocation.runtime == runtimes.HSA or invocation.has("--offload-device-only")
    is_stream = source.path == "-" or not os.path.isfile(source.path)
    data = b"" if is_stream else read_file(source.path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DriverError(f"'{source.path}' is saved as UTF-16, which no compiler reads; save it as UTF-8")
    if data.startswith(codecs.BOM_UTF8) and language not in _PREPROCESSED:
        raise DriverError(f"'{source.path}' starts with a byte order mark; save it as UTF-8 without one")
    if language == IR:
        return _module(source.path, data, wants_device, bool(invocation.targets))
    found = DeviceInput(source.path, language, os.fsdecode(data))
    if language not in ASSEMBLY:
        return found
    is_amdgpu = re.search(_AMDGPU_DIRECTIVE, found.text) and not _is_bundle(data)
    return found if is_amdgpu or wants_device else None


def _module(path: str, data: bytes, wants_device: bool, names_targets: bool) -> DeviceInput | None:
    from amdgpu_driver.formats import bitcode, ir_text
    from amdgpu_driver.formats.reading import FormatError

    if _is_bundle(data):
        return None
    if data.startswith(b"BC\xc0\xde"):
        try:
            triple = bitcode.triple(data)
        except FormatError:
            return None  # clang says what is wrong with it
        found = DeviceInput(path, IR, bitcode_triple=triple)
        # Its functions cannot be seen from here, so without a triple the command line decides.
        may_hold_kernels = ir_text.is_open(triple) and names_targets
    else:
        found = DeviceInput(path, IR, os.fsdecode(data))
        triple = ir_text.triple(found.text)
        may_hold_kernels = ir_text.has_kernel(found.text) or (
            ir_text.is_open(triple) and bool(re.search(_CALLS_GPU_CODE, found.text))
        )
    is_amds = triple.startswith(("amdgcn", "amdgpu", ir_text.SPIRV_TRIPLE))
    is_mistaken = names_targets and triple.startswith(_OTHER_GPUS)
    return found if is_amds or may_hold_kernels or is_mistaken or wants_device else None


def _is_bundle(data: bytes) -> bool:
    """Host and device code in one file, from an earlier step of a HIP compile."""
    return b"__CLANG_OFFLOAD_BUNDLE__" in data[:64]
