"""The clang commands whose jobs make up most of the plan. The user's file stands in for later ones."""

import os
from collections.abc import Iterator

from amdgpu_driver.formats.ir_text import AMDGCN_TRIPLE, SPIRV_TRIPLE
from amdgpu_driver.options.arguments import INPUT
from amdgpu_driver.options.device_inputs import IR, MLIR, OPENCL
from amdgpu_driver.planning.device_code import mlir
from amdgpu_driver.planning.device_code.request import Request
from amdgpu_driver.planning.jobs import HOST
from amdgpu_driver.targets.processors import SPIRV, processor_name
from amdgpu_driver.toolchain.flags import quietly

RUNTIME_SOURCE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "mlir_runtime.c")

# The plan sees to these itself.
_PLANNED = (
    *(
        INPUT,
        "-o",
        "-x",
        "-c",
        "-mcpu",
        "-###",
        "--cuda-path",
        "--offload-device-only",
        "--gpu-bundle-output",
    ),
    *("--offload-compress", "--no-offload-compress", "--offload-compression-level"),
)
_FOR_HOST_LINK = ("-l", "-L", "-Wl,", "-Xlinker", "-fuse-ld", "--sysroot", "--gcc-")


def for_listing(request: Request) -> dict[str, list[str]]:
    """By target; an MLIR program has one for the host too."""
    clang = [request.toolchain.clang, *request.toolchain.clang_flags]
    found = {
        target: [*clang, *_device(request, target)] for target in request.targets if not request.is_nvidia
    }
    return {**found, HOST: [*clang, *_host(request)]} if request.is_program else found


def _device(request: Request, target: str) -> Iterator[str]:
    invocation, source = request.invocation, request.source
    language = IR if source.language == MLIR else source.language
    # -O3 and exact division are HIP's defaults. OpenCL has its own rules for division.
    yield from quietly("-O3", *["-cl-fp32-correctly-rounded-divide-sqrt"] * (language == IR))
    # Files such as -gsplit-dwarf's would otherwise be named for a temporary one.
    yield from quietly("-dumpdir", f"{os.path.splitext(request.output(''))[0]}-{target}-")
    if language == IR:
        yield "-Wno-override-module"  # it has been checked, and a newer clang spells the triple otherwise
    if language == OPENCL and not invocation.has("-cl-no-stdinc", "-nostdinc"):
        # clang reads it in any case. Once it is named, the cache watches for another file of that name.
        yield from ("-include", "opencl-c-base.h")
    flags = list(_flags(request, target))
    if target == SPIRV:
        # The runtime optimises, and learns how much from the command line in the module.
        yield from (f"--target={SPIRV_TRIPLE}", *quietly(*flags), "-c", "-emit-llvm")
        yield from ("-Xclang", "-fembed-bitcode=marker", "-Xclang", "-disable-llvm-passes")
    else:
        yield from (f"--target={AMDGCN_TRIPLE}", f"-mcpu={target}", *flags)
    if invocation.has("-MD", "-MMD") and not invocation.word_starting_with(("-MT", "-MQ")):
        yield from quietly(
            "-MQ", request.early_output(target) if request.stops_early else request.output(".hipfb")
        )
    if request.stops_early and invocation.has("-c"):
        yield "-c"
    yield from ("-x", language, source.path)
    if not invocation.has("-fsyntax-only"):
        code = request.temporary(target, ".bc" if target == SPIRV else ".hsaco")
        yield from ("-o", request.early_output(target) if request.stops_early else code)


def _flags(request: Request, target: str) -> Iterator[str]:
    for argument in request.invocation.arguments:
        if argument.name.startswith("-Xarch_"):
            if argument.name.removeprefix("-Xarch_") in ("device", processor_name(target)):
                yield argument.value
        elif argument.name not in _PLANNED and not (request.is_program and _is_for_link(argument.words[0])):
            yield from argument.words


def _host(request: Request) -> Iterator[str]:
    folder = os.path.dirname(request.prefix)
    yield from ("-O2", "-w", f"--embed-dir={folder}", *["-DNVIDIA"] * request.is_nvidia)
    yield from ("-x", IR, request.source.path, "-x", "c", RUNTIME_SOURCE, "-x", "none")
    yield from ("-o", request.invocation.last("-o") or "a.out")
    for argument in request.invocation.arguments:
        if _is_for_link(argument.words[0]):
            yield from argument.words
    # A program that does not print through MLIR's libraries does not depend on them.
    libraries = mlir.runner_libraries()
    yield from (
        "-Wl,--as-needed",
        *libraries,
        "-ldl",
        "-Xlinker",
        "-rpath",
        "-Xlinker",
        os.path.dirname(libraries[0]),
    )
    if not request.is_nvidia:
        yield from request.toolchain.link_flags


def _is_for_link(flag: str) -> bool:
    return flag.startswith(_FOR_HOST_LINK)
