"""Puts our own jobs before and after those that clang listed for a device input."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import entry_id, ir_text
from amdgpu_driver.options.device_inputs import IR, MLIR
from amdgpu_driver.planning import planner
from amdgpu_driver.planning.device_code import commands, mlir
from amdgpu_driver.planning.device_code.request import LLVMLITE_MAJOR, Request
from amdgpu_driver.planning.jobs import HOST, Job, Kind
from amdgpu_driver.targets.processors import SPIRV

IR_TOOL = (sys.executable, "-P", "-m", "amdgpu_driver.pipeline.ir_tool")
_PROGRAMS_CODE = "kernels.code"  # mlir_runtime.c embeds it

Listed = Sequence[Sequence[str]]


def jobs(request: Request, listed: Mapping[str, Listed]) -> Iterator[Job]:
    """`listed` holds clang's answer to each of commands.for_listing."""
    programs_code = os.path.join(os.path.dirname(request.prefix), _PROGRAMS_CODE)
    if request.source.language in (IR, MLIR) and request.toolchain.clang_major != LLVMLITE_MAJOR:
        yield _printing(request, os.devnull, ir_text.AMDGCN_TRIPLE, request.temporary("empty", ".ll"))
    if request.is_nvidia:
        yield from _mlir_kernels(request, request.targets[0])
        code = request.temporary(request.targets[0], ".ll")
        output = programs_code if request.is_program else request.output(".ptx")
        yield Job(Kind.COPY, ("cp", code, output), request.targets[0], (output,))
    else:
        if request.source.language == IR:
            yield from _checked_ir(request)
        for target in request.targets:
            yield from _code(request, target, listed[target])
        if not request.stops_early:
            yield _bundle(request, programs_code if request.is_program else request.output(".hipfb"))
    if request.is_program:
        yield from _program(request, listed[HOST])


def _code(request: Request, target: str, listed: Listed) -> Iterator[Job]:
    language, path = request.source.language, request.source.path
    if language == MLIR:
        yield from _mlir_kernels(request, target)
    module = request.temporary(target if language == MLIR or target == SPIRV else "amdgcn", ".ll")
    for command in listed:
        outputs = tuple(planner.values(command, "-o")[-1:])
        if command[1] == "-cc1as":
            yield Job(Kind.ASSEMBLE, tuple(command), target, outputs, source=path * (command[-1] == path))
        elif command[1] != "-cc1":
            yield Job(Kind.DEVICE_LINK, tuple(command), target, outputs)
        elif language in (IR, MLIR):
            yield Job(Kind.GENERATE, _reading(command, path, module), target, outputs)
        else:
            yield Job(Kind.COMPILE, tuple(command), target, outputs, source=path * (command[-1] == path))
    if target == SPIRV:
        files = (request.temporary(SPIRV, ".bc"), request.temporary(SPIRV, ".hsaco"))
        yield Job(
            Kind.SPIRV, (request.toolchain.spirv_translator or "llvm-spirv-backend", *files), SPIRV, files[1:]
        )


def _reading(command: Sequence[str], stand_in: str, module: str) -> tuple[str, ...]:
    return (*command[:-1], module if command[-1] == stand_in else command[-1])


def _checked_ir(request: Request) -> Iterator[Job]:
    source, triple = request.source, request.source.bitcode_triple
    text = source.path
    if triple is not None:
        if not (triple == ir_text.SPIRV_TRIPLE or ir_text.is_open(triple) or ir_text.is_hsa(triple)):
            raise DriverError(f"{source.path}: {ir_text.foreign_triple_message(triple)}")
        text = request.temporary("bitcode", ".ll")
        own = ir_text.AMDGCN_TRIPLE if ir_text.is_open(triple) else triple
        yield _printing(request, source.path, own, text)._replace(source=source.path)
    gfx = [target for target in request.targets if target != SPIRV]
    for role, targets in ((SPIRV, [SPIRV] * (SPIRV in request.targets)), ("amdgcn", gfx)):
        if targets:
            yield _ir_tool(request, "fit", text, role, targets, *["--converted"] * (triple is not None))


def _printing(request: Request, module: str, triple: str, output: str) -> Job:
    """clang prints a module in the words of its own LLVM, and with its own data layout."""
    flags = ("-cc1", "-triple", triple, "-emit-llvm", "-emit-llvm-uselists", "-disable-llvm-passes", "-w")
    argv = (os.path.realpath(request.toolchain.clang), *flags, "-o", output, "-x", IR, module)
    return Job(Kind.GENERATE, argv, "", (output,))


def _mlir_kernels(request: Request, target: str) -> Iterator[Job]:
    yield (lowering := mlir.lowering(request, target))
    options = [f"--translate={mlir.tool('mlir-translate')}"]
    if request.is_nvidia:
        from amdgpu_driver.toolchain.hip_nvidia import find_cuda_file

        libdevice = find_cuda_file("nvvm/libdevice/libdevice.10.bc", request.invocation.last("--cuda-path"))
        options.append(f"--libdevice={libdevice}")
    yield _ir_tool(request, "mlir-kernels", lowering.outputs[0], target, [target], "--converted", *options)


def _ir_tool(
    request: Request, action: str, path: str, role: str, targets: Sequence[str], *options: str
) -> Job:
    invocation, name, output = request.invocation, request.source.path, request.temporary(role, ".ll")
    argv = [*IR_TOOL, action, path, output, f"--name={name}", *(f"--target={t}" for t in targets), *options]
    if invocation.is_on("-mwavefrontsize64", "-mno-wavefrontsize64"):
        argv.append("--wave64")
    if (version := invocation.last("-mcode-object-version") or "").isdecimal():
        argv.append(f"--code-object-version={version}")
    if request.toolchain.clang_major != LLVMLITE_MAJOR:
        argv.append(f"--like={request.temporary('empty', '.ll')}")
    if request.toolchain.clang_major > LLVMLITE_MAJOR:
        argv.append("--too-new")
    return Job(
        Kind.PREPARE, tuple(argv), "" if role == "amdgcn" else role, (output,), source=name * (path == name)
    )


def _bundle(request: Request, output: str) -> Job:
    """As clang would write it for HIP."""
    invocation, kind = request.invocation, "hip" if request.targets == (SPIRV,) else "hipv4"
    ids = [
        entry_id.FAT_BINARY_HOST_ID,
        *(str(entry_id.for_target(target, kind)) for target in request.targets),
    ]
    inputs = [os.devnull, *(request.temporary(target, ".hsaco") for target in request.targets)]
    argv = ["clang-offload-bundler", "-type=o", "-bundle-align=4096", f"-targets={','.join(ids)}"]
    argv += [*(f"-input={path}" for path in inputs), f"-output={output}"]
    if invocation.is_on("--offload-compress", "--no-offload-compress"):
        argv.append("-compress")
    argv += [f"-compression-level={level}" for level in invocation.values("--offload-compression-level")]
    return Job(Kind.BUNDLE, tuple(argv), "", (output,))


def _program(request: Request, listed: Listed) -> Iterator[Job]:
    yield (lowering := mlir.lowering(request, HOST))
    translate = f"--translate={mlir.tool('mlir-translate')}"
    yield (host := _ir_tool(request, "mlir-host", lowering.outputs[0], HOST, [], "--converted", translate))
    for command in listed:
        outputs = tuple(planner.values(command, "-o")[-1:])
        if command[-1] == commands.RUNTIME_SOURCE:
            yield Job(Kind.TOOL, tuple(command), HOST, outputs)  # this kind waits for every earlier job
        elif command[1] == "-cc1":
            yield Job(Kind.GENERATE, _reading(command, request.source.path, host.outputs[0]), HOST, outputs)
        else:
            yield Job(Kind.LINK, tuple(command), HOST, outputs)
