"""Proving that a toolchain works by using it through the driver, and naming the cure where it does not."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from amdgpu_driver import process
from amdgpu_driver.toolchain import components, layouts
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

_PLAIN = "#include <cmath>\n#include <cstdlib>\n"
# sinf comes from the device libraries, and the fp16 header is the first to suffer from a mismatch.
_PROGRAM = """\
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <cstdio>
__global__ void wave(float* x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }
int main() {
    int count = 0;
    hipError_t status = hipGetDeviceCount(&count);
    if (status == hipSuccess) std::printf("GPUs seen: %d", count);
    else std::printf("no GPU is usable (%s); compiling needs none", hipGetErrorName(status));
}
"""
_USE_PORTABLE = "set AMDGPU_DRIVER_TOOLCHAIN=portable"


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str = ""  # what the command printed
    cure: str = ""


def examine(
    toolchain: HipAmdToolchain, targets: Sequence[str], flags: Sequence[str], folder: Path
) -> Iterator[Finding]:
    """Each step needs the one before, so the first failure is the last finding."""
    driver = [sys.executable, "-P", "-m", "amdgpu_driver", *flags, "-fno-color-diagnostics"]
    plain, source, unit, program = (folder / name for name in ("plain.cpp", "wave.hip", "wave.o", "wave"))
    plain.write_text(_PLAIN)
    source.write_text(_PROGRAM)
    architectures = [f"--offload-arch={target}" for target in targets]
    steps: dict[str, list[str | Path]] = {
        "find the C++ headers": [*driver, "-fsyntax-only", plain],
        f"compile a kernel for {', '.join(targets)}": [
            *driver,
            "-O3",
            *architectures,
            "-c",
            source,
            "-o",
            unit,
        ],
        "link a program": [*driver, "--hip-link", unit, "-o", program],
        "start the program": [program],
    }
    for check, command in steps.items():
        outcome = process.run([str(word) for word in command], environment={"AMDGPU_DRIVER_CACHE": "0"})
        if outcome.status:
            printed = outcome.stderr.decode(errors="replace").strip() or f"exit status {outcome.status}"
            yield Finding(check, False, printed, _cure(printed, toolchain, flags))
            return
        yield Finding(check, True, outcome.stdout.decode(errors="replace").strip())


def _cure(printed: str, toolchain: HipAmdToolchain, flags: Sequence[str]) -> str:
    clang, hip = f"clang {toolchain.clang_major}", "HIP {}.{}".format(*toolchain.hip_version)
    is_portable = components.holds(components.CORE, toolchain.root)
    otherwise = "run `amdgpu-driver toolchain install --force`" if is_portable else _USE_PORTABLE
    if printed.startswith("amdgpu-driver: error:"):
        return ""  # our own messages carry their cure
    if re.search(r"'(cmath|cstdlib|bits/c\+\+config.h)' file not found", printed):
        return _cxx_cure(toolchain, flags)
    if re.search(r"'(features|stdlib|math|bits/[\w-]+)\.h' file not found|crt[1in]\.o", printed):
        return "The C library's development files are missing. Install libc6-dev or glibc-devel."
    if re.search(
        r"ROCm device library|error: .*\.bc\b|Producer: 'LLVM|undefined .*symbol: __oc[mk]l", printed
    ):
        return (
            f"The device libraries in {toolchain.device_libraries} are incomplete, or {clang} cannot "
            f"read them. Name the ones built with this compiler with --rocm-device-lib-path, or {otherwise}."
        )
    if re.search(r"/hip/[^\s:]+:\d+:\d+: (fatal )?error", printed):
        return (
            f"The headers ({hip} in {toolchain.hip_include}) and the compiler ({clang}, {toolchain.clang}) "
            f"disagree. Take both from one ROCm release (check HIP_PATH and HIP_CLANG_PATH), or {otherwise}."
        )
    if "amdhip64" in printed:
        return (
            "The HIP runtime (libamdhip64) or a library that it needs is missing. Compiling with -c works. "
            f"To link, install the runtime of {hip}, or {otherwise}."
        )
    return f"Repair the toolchain in {toolchain.root}, or {otherwise}."


def _cxx_cure(toolchain: HipAmdToolchain, flags: Sequence[str]) -> str:
    banner = os.fsdecode(process.run([toolchain.clang, *toolchain.clang_flags, *flags, "-v"]).stderr)
    selected = re.search(r"^Selected GCC installation: (.*)", banner, re.MULTILINE)
    if not selected:
        return "clang takes its C++ library from GCC and found none. Install g++ (gcc-c++ on Fedora)."
    folder = os.path.normpath(selected[1])
    version = layouts.numbers_in(os.path.basename(folder))[0]
    return (
        f"clang chose the newest GCC, {folder}, which has no C++ headers. Install libstdc++-{version}-dev "
        "(libstdc++-devel on Fedora), or choose a complete GCC with --gcc-install-dir=FOLDER."
    )
