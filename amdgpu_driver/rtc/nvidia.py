"""Compiles kernel text for NVIDIA, with NVRTC."""

import os
import threading
import time
from collections.abc import Sequence

from amdgpu_driver import datafiles, process
from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution import machine
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.once import side_by_side
from amdgpu_driver.planning import nvidia_flags
from amdgpu_driver.reuse import evidence, facts, source_text
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.rtc import lowering, nvrtc, ptxas
from amdgpu_driver.rtc.program import Program
from amdgpu_driver.rtc.program_cache import Built
from amdgpu_driver.rtc.request import PRELUDE, PRELUDE_FOLDER, SOURCE_NAME, Request, encode
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain import hip_nvidia, layouts
from amdgpu_driver.toolchain.hip_nvidia import Cuda

# NVRTC cannot read HIP's or the C library's own headers. It or the prelude has what kernels want of these.
_STAND_INS = {
    **dict.fromkeys(("hip/hip_runtime.h", "math.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h"), ""),
    "hip/hip_fp16.h": "#include <cuda_fp16.h>\n",
    "hip/hip_cooperative_groups.h": "#include <cooperative_groups.h>\n",
}
# hipRTC always has these. Their header takes longer than most kernels, so it is read only when wanted.
_HALF_NAMES = {b"half", b"half2", b"__half", b"__half2", b"__float2half", b"__half2float"}
_READS_FILES = ("-I", "--include-path", "-include", "--pre-include", "-pch", "--pch", "-use-pch", "--use-pch")
_FIRST_WITH_OWN_CACHE = (12, 9)


def build(request: Request, settings: Settings, store: Store | None) -> Built:
    since, started = facts.now(), time.monotonic()
    named = request.options.last("--cuda-path")
    survey = layouts.Survey()
    cuda, library = next(hip_nvidia.find_cudas(survey, "NVRTC", lambda cuda: cuda.nvrtc, named))
    prelude = os.path.join(PRELUDE_FOLDER, PRELUDE)
    headers = {PRELUDE: read_file(prelude)}
    headers |= {name: encode(text) for name, text in {**_STAND_INS, **request.headers}.items()}
    given = nvidia_flags.for_nvrtc(request.options.arguments)
    flags = [*_own_flags(request, cuda), *given]
    targets, expressions = request.options.targets, request.name_expressions
    slots = threading.Semaphore(settings.jobs or machine.cpu_count())

    def compile_for(target: str) -> nvrtc.Compiled:
        own = [f"--gpu-architecture={target}", *flags]
        with slots:
            return nvrtc.compile(library, SOURCE_NAME, encode(request.source), headers, own, expressions)

    results = side_by_side(compile_for, targets)
    reports, logs = zip(*(ptxas.separate(result.log) for result in results), strict=True)
    symbols = {target: dict(enumerate(each.symbols)) for target, each in zip(targets, results, strict=True)}
    code = results[0].cubin if len(results) == 1 else _fat_binary(cuda, survey, targets, results)
    names = lowering.agreed(expressions, symbols)
    program = Program(code, targets, "".join(dict.fromkeys(logs)), names, "".join(reports))
    seconds = time.monotonic() - started
    if store is None or not _is_self_contained(request, given):
        return Built(program, (), seconds)
    table = datafiles.path(nvidia_flags.TABLE)
    watched = [library, prelude, __file__, cuda.include, cuda.root]
    try:
        stamps = evidence.Recorder(since).stamps([*watched, *survey.consulted, *settings.consulted, table])
    except evidence.Unkeyable:
        return Built(program, (), seconds)
    return Built(program, (store.put_blob(facts.encode(stamps)),), seconds)


def _own_flags(request: Request, cuda: Cuda) -> list[str]:
    flags = [f"-I{cuda.include}", f"-I{cuda.include}/cccl", "--no-source-include", "--ptxas-options=-v"]
    flags += ["--no-cache"] * (cuda.version >= _FIRST_WITH_OWN_CACHE)  # a hit there has no report
    if not request.options.has("-nogpuinc"):
        flags += ["--pre-include=cuda_fp16.h"] * bool(_HALF_NAMES & source_text.identifiers(request.text))
        flags.append(f"--pre-include={PRELUDE}")
    return flags


def _is_self_contained(request: Request, flags: Sequence[str]) -> bool:
    """NVRTC does not say which files it read, so a program is cached only if none can be the user's."""
    scan = source_text.scan(b"\n".join([request.text, *map(encode, flags)]))
    return not (
        any(flag.startswith(_READS_FILES) for flag in flags)
        or any(name.startswith(b"/") or b".." in name for name in scan.names)
        or scan.computes_names
        or scan.asks_in_macro
        or scan.doubt
    )


def _fat_binary(
    cuda: Cuda, survey: layouts.Survey, targets: Sequence[str], results: Sequence[nvrtc.Compiled]
) -> bytes:
    tool = cuda.file("bin/fatbinary", survey)
    if tool is None:
        raise DriverError(f"several NVIDIA targets need bin/fatbinary, which {cuda} lacks; name one target")
    with Scratch() as scratch:
        images = []
        for target, result in zip(targets, results, strict=True):
            write_file(f"{scratch}/{target}", result.cubin)
            images.append(f"--image3=kind=elf,sm={target.removeprefix('sm_')},file={scratch}/{target}")
        packed = process.run([tool, "-64", f"--create={scratch}/fat", *images])
        if packed.status:
            raise DriverError(f"{tool} failed: {os.fsdecode(packed.stderr + packed.stdout)}")
        return read_file(f"{scratch}/fat")
