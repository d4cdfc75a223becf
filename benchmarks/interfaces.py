"""python -m benchmarks.interfaces: each other way in, beside its peer, on small and large inputs."""

import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click

from amdgpu_driver import settings
from amdgpu_driver.toolchain import components
from amdgpu_driver.toolchain.discovery import find_toolchain
from benchmarks.contenders import CLANG, OURS, Contender
from benchmarks.scenarios import SIX
from benchmarks.timing import Step, Timing, time_build
from benchmarks.units import CORPUS
from tests.oracles import bin_folder

_EXAMPLES = Path(__file__).parent.parent / "examples"
_NEW_KERNEL = {
    ".hip": "__global__ void NAME() {}\n",
    ".cl": "kernel void NAME() {}\n",
    ".ll": "define amdgpu_kernel void @NAME() { ret void }\n",
}
_USUAL_KERNELS, _USUAL_HEADERS, _USUAL_OBJECTS = 20, 100, 100


class Case(NamedTuple):
    name: str
    ours: Sequence[object]
    peer: Sequence[object]
    is_cold: bool = False  # the cache is emptied before each run
    edited: str = ""  # a source that gets a new kernel before each run


def _compiles(folder: Path, driver: str, clang: Sequence[str]) -> Iterator[Case]:
    six = ["-O3", *(f"--offload-arch={target}" for target in SIX), "-c"]
    # `clang` ends in the -include for the wave size, which the driver does not need.
    shutil.copy(CORPUS / "small/vector_add.hip", folder / "k.hip")
    peer = [*clang, *six, "k.hip"]
    yield Case("launcher, kernel edit", [driver, *clang[:-2], *six, "k.hip"], peer, edited="k.hip")
    yield Case("hipcc shim, kernel edit", [folder / "rocm/bin/hipcc", *six, "k.hip"], peer, edited="k.hip")
    start = "#include <hip/hip_runtime.h>\n"
    for times in (1, 10):
        kernels, headers = _USUAL_KERNELS * times, _USUAL_HEADERS * times
        bodies = (
            f"__global__ void k{n}(float* x) {{ x[threadIdx.x] = sinf(x[{n}]); }}\n" for n in range(kernels)
        )
        (folder / f"kernels{times}.hip").write_text(start + "".join(bodies))
        for n in range(headers):
            (folder / f"h{n}.h").write_text(f"#pragma once\nconstexpr int value{n} = {n};\n")
        includes = "".join(f'#include "h{n}.h"\n' for n in range(headers))
        (folder / f"headers{times}.hip").write_text(start + includes)
        for count, kind in ((kernels, "kernels"), (headers, "headers")):
            words = [*six, f"{kind}{times}.hip"]
            yield Case(f"{count} {kind}, empty cache", [driver, *words], [*clang, *words], is_cold=True)


def _other_inputs(folder: Path, driver: str, clang: Sequence[str], libraries: str) -> Iterator[Case]:
    for name in ("scale.ll", "blur.cl"):
        source = shutil.copy(_EXAMPLES / name, folder)
        plain = [clang[0], "--target=amdgcn-amd-amdhsa", f"--rocm-device-lib-path={libraries}", "-O3", source]
        for targets in (SIX[:1], SIX):
            each = (shlex.join([*plain, f"-mcpu={target}", "-o", f"{target}.hsaco"]) for target in targets)
            ours = [driver, f"--offload-arch={','.join(targets)}", "-c", source]
            yield Case(
                f"{name} for {len(targets)}, kernel edit", ours, ["sh", "-c", " && ".join(each)], edited=name
            )


def _for_nvidia(folder: Path, driver: str) -> Iterator[Case]:
    shutil.copy(_EXAMPLES / "saxpy.hip", folder / "n.hip")
    ours = [driver, "-O3", "--offload-arch=sm_90", "-c", "n.hip"]
    listed = subprocess.run([*ours, "-###"], cwd=folder, capture_output=True, text=True, check=True)
    nvcc = shlex.split(listed.stderr)
    yield Case("nvcc, empty cache", ours, nvcc, is_cold=True)
    yield Case("nvcc, kernel edit", ours, nvcc, edited="n.hip")
    yield Case("nvcc, unchanged", ours, nvcc)


def _others(folder: Path, driver: str, clang: Sequence[str], link_flags: Sequence[str]) -> Iterator[Case]:
    for name, words in (
        ("probe: --version", ["--version"]),
        ("probe: -print-resource-dir", ["-print-resource-dir"]),
        ("plain C++", ["-c", "plain.cpp"]),
    ):
        yield Case(name, [driver, *words], [*clang, *words])
    for count in (_USUAL_OBJECTS, _USUAL_OBJECTS * 10):
        objects = [shutil.copy(folder / "plain.o", folder / f"o{n}.o") for n in range(count)]
        words = ["-shared", *map(str, objects), "-o", "lib.so"]
        yield Case(f"link of {count} objects", [driver, *words], [*clang, *words, *link_flags])

    cmake = [bin_folder("build-tools") / "cmake", "--fresh", "-S", _EXAMPLES / "library", "-B", "build"]
    cmake.append("-DCMAKE_HIP_ARCHITECTURES=gfx90a")
    by_clang = [f"-DCMAKE_HIP_COMPILER={clang[0]}", f"-DCMAKE_HIP_FLAGS={' '.join(clang[1:])}"]
    yield Case(
        "CMake configure, empty cache", [*cmake, f"-DCMAKE_HIP_COMPILER={driver}"], [*cmake, *by_clang], True
    )

    objdump = [bin_folder() / "llvm-objdump", "--offloading", "k.o"]
    yield Case("inspect, one object", [driver, "inspect", "k.o"], objdump)
    yield Case("check --runs-on, one object", [driver, "check", "k.o", "--runs-on", "gfx90a"], objdump)
    words = ["-type=bc", "-targets=hipv4-amdgcn-amd-amdhsa--gfx90a", "-input=k.o", "-output=k.hipfb"]
    bundlers = (folder / "rocm/bin", bin_folder())
    yield Case("bundler shim", *([tools / "clang-offload-bundler", *words] for tools in bundlers))


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--repeat", type=click.IntRange(1), default=1, help="Timed runs for each median.")
@click.option("--only", default="", help="Take the cases whose name holds this text.")
def main(repeat: int, only: str) -> None:
    """The peer is clang, nvcc, CMake with clang, llvm-objdump --offloading, or clang-offload-bundler."""
    toolchain = find_toolchain(settings.load())
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(prefix="amdgpu-driver-benchmark-") as scratch:
        folder = Path(scratch)
        ours, reference = (Contender(name, toolchain, folder / name) for name in (OURS, CLANG))
        ours.start_afresh()
        reference.start_afresh()
        driver, clang = ours.program[0], [*reference.program, "-include", f"{reference.folder}/wave_size.h"]

        def run(case: Case, command: Sequence[object]) -> Timing:
            if case.edited:
                with open(folder / case.edited, "a") as source:
                    kernel = _NEW_KERNEL[Path(case.edited).suffix]
                    source.write(kernel.replace("NAME", f"k{os.urandom(4).hex()}"))
            return time_build([Step(folder, tuple(map(str, command)))], ours.environment(), 2, folder)

        nothing = Case("", (), ())
        run(nothing, [driver, "toolchain", "shims", "rocm"])
        cases = list(_compiles(folder, driver, clang))
        (folder / "plain.cpp").write_text("")
        run(nothing, [driver, "-fPIC", "--offload-arch=gfx90a", "-c", "k.hip", "plain.cpp"])
        cases += _other_inputs(folder, driver, clang, toolchain.device_libraries)
        cases += _for_nvidia(folder, driver) if components.is_installed("cuda") else ()
        cases += _others(folder, driver, clang, toolchain.link_flags)
        click.echo(f"{'wall s':>8}{'peer':>8}{'x':>7}{'CPU s':>8}{'peer':>8}  case")
        for case in (case for case in cases if only in case.name):
            for _ in range(0 if case.is_cold else 2):
                run(case, case.ours)
            pairs = []
            for _ in range(repeat):
                if case.is_cold:
                    ours.start_afresh()
                pairs.append((run(case, case.ours), run(case, case.peer)))
            own, peer = (
                Timing(*map(statistics.median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
            )
            figures = (
                f"{own.wall:8.3f}{peer.wall:8.3f}{peer.wall / own.wall:7.2f}{own.cpu:8.3f}{peer.cpu:8.3f}"
            )
            click.echo(f"{figures}  {case.name}")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.interfaces")
