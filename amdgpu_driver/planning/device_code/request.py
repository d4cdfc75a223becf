"""What a command with device inputs asks for, once it is known to make sense."""

import os
import re
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import runtimes
from amdgpu_driver.options.device_inputs import ASSEMBLY, IR, MLIR, DeviceInput
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import bare_objects
from amdgpu_driver.targets import native, selection
from amdgpu_driver.targets.processors import SPIRV
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

LLVMLITE_MAJOR = 22
_DEFAULT_TARGET = "gfx906"  # clang's, for HIP
_DEFAULT_NVIDIA_TARGET = "sm_75"  # its PTX runs on every later GPU
_BEFORE_CODE = ("-S", "-E", "-M", "-MM", "-emit-llvm", "-fsyntax-only")


class Request(NamedTuple):
    invocation: Invocation
    source: DeviceInput
    targets: tuple[str, ...]  # in a bundle's order
    toolchain: HipAmdToolchain
    prefix: str  # of this source's intermediate files

    @property
    def is_program(self) -> bool:
        return self.invocation.links and self.invocation.runtime == runtimes.HIP

    @property
    def is_nvidia(self) -> bool:
        return selection.is_nvidia(self.targets[0])

    @property
    def stops_early(self) -> bool:
        return self.invocation.has(*_BEFORE_CODE)

    def temporary(self, role: str, suffix: str) -> str:
        return f"{self.prefix}{role}{suffix}"

    def output(self, suffix: str) -> str:
        return self.invocation.last("-o") or os.path.splitext(os.path.basename(self.source.path))[0] + suffix

    def early_output(self, target: str) -> str:
        """A default name always has the target in it: k.ll would be its own output."""
        invocation = self.invocation
        if path := invocation.last("-o"):
            return bare_objects.named_for(target, path, self.targets)
        if invocation.has("-E", "-M", "-MM"):
            return "-"
        text, binary = (".ll", ".bc") if invocation.has("-emit-llvm") else (".s", ".o")
        return self.output(f"-{target.replace(':', '_')}{text if invocation.has('-S') else binary}")


def read(
    invocation: Invocation, sources: tuple[DeviceInput, ...], toolchain: HipAmdToolchain, scratch: str
) -> list[Request]:
    if len(sources) > 1 and (invocation.has("-o") or invocation.links):
        raise DriverError("cannot make one output from several device inputs: add -c and leave out -o")
    requests: list[Request] = []
    for number, source in enumerate(sources):
        is_nvidias = source.language == MLIR and native.named_platform() == native.NVIDIA
        default = _DEFAULT_NVIDIA_TARGET if is_nvidias else _DEFAULT_TARGET
        own = [*invocation.values("-mcpu")[-1:], source.own_target or default]
        targets = invocation.targets or selection.resolve(own[:1])
        request = Request(invocation, source, tuple(sorted(targets)), toolchain, f"{scratch}/{number}-")
        if problem := _problem(request):
            raise DriverError(f"{source.path}: {problem}")
        for earlier in requests:
            if earlier.output("") == request.output(""):
                raise DriverError(
                    f"'{earlier.source.path}' and '{source.path}' would be written to one file; "
                    "give each a command of its own, with -o"
                )
        requests.append(request)
    return requests


def _problem(request: Request) -> str | None:
    invocation, source, targets = request.invocation, request.source, request.targets
    output = invocation.last("-o")
    if source.path != "-" and not os.path.exists(source.path):
        return "no such file or directory"
    if output and os.path.isfile(output) and source.path != "-" and os.path.samefile(output, source.path):
        return "it is also the output, and would be lost; give -o another name"
    if request.is_program and source.language != MLIR:
        return "it holds GPU code only, so there is no program to link. Add -c to write the bundle"
    if invocation.is_on("-fgpu-rdc", "-fno-gpu-rdc"):
        return "-fgpu-rdc is for HIP source. To join modules, run llvm-link on them first"
    if invocation.has("-save-temps"):
        return "-save-temps would give every target's files the same names. Use -S or -S -emit-llvm"
    if request.is_nvidia and source.language != MLIR:
        return f"it cannot be built for {targets[0]}: NVIDIA takes only HIP and MLIR. Name a gfx target"
    if request.is_nvidia and (len(targets) > 1 or request.stops_early or invocation.runtime == runtimes.HSA):
        return (
            "for NVIDIA, MLIR becomes a program, or PTX with -c. Name one target: later GPUs can run it too"
        )
    if source.language in ASSEMBLY and invocation.has("-S", "-emit-llvm"):
        return "it is assembly already; use -c to assemble it"
    if source.language in (IR, MLIR) and invocation.has("-E", "-M", "-MM", "-fsyntax-only"):
        return "-E, -M and -fsyntax-only are for C-like source. To check this file, use -c -o /dev/null"
    if SPIRV in targets:
        if source.language not in (IR, MLIR):
            return f"only HIP, LLVM IR and MLIR can be built for {SPIRV}; name gfx targets"
        if request.stops_early:
            return f"for {SPIRV} only the finished module can be written; use -c alone"
        if source.language == MLIR and re.search(r"(?m)^[^/\n]*\bamdgpu\.\w", source.text):
            return f"the amdgpu dialect is lowered for one processor, and {SPIRV} has none; name gfx targets"
    # The IR that llvmlite prints may use words that an older LLVM does not know.
    major = request.toolchain.clang_major
    if (source.language == MLIR or SPIRV in targets) and major < LLVMLITE_MAJOR:
        return (
            f"this needs clang {LLVMLITE_MAJOR} or newer, and {request.toolchain.clang} is clang {major}. "
            "Set AMDGPU_DRIVER_TOOLCHAIN=portable"
        )
    return None
