"""Times `amdgpu-driver inspect` beside LLVM's tools on a large library.

    python benchmarks/inspection.py              # 1000 bundles, about 1 GB; needs 2.5 GB of temporary space
    python benchmarks/inspection.py --bundles 100

The library is synthetic: one real six-target bundle, copied with different kernel names in each copy.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from amdgpu_driver import settings
from amdgpu_driver.toolchain.discovery import find_toolchain

TARGETS = ("gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1101", "gfx1201")
KERNELS = 20
SOURCE = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct ihipStream_t*);
namespace unit000000 {
template <int N> __attribute__((global)) void filter(float* out, const float* in, float gain, int stride) {
    unsigned thread = __builtin_amdgcn_workitem_id_x();
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 140 + N; ++i) sum = sum * gain + in[thread + i * stride];
    out[thread] = sum;
}
%s
}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int  # the largest process's peak, in bytes


def measure(commands: Iterable[Sequence[object]], output: Path) -> Cost:
    """Runs the commands one after another, with their standard output in `output`."""
    start, cpu, memory = time.perf_counter(), 0.0, 0
    with output.open("wb") as file:
        for command in commands:
            child = subprocess.Popen([str(word) for word in command], stdout=file)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = status
            if status:
                sys.exit(f"{command[0]} failed")
            cpu, memory = cpu + usage.ru_utime + usage.ru_stime, max(memory, usage.ru_maxrss * 1024)
    return Cost(time.perf_counter() - start, cpu, memory)


def build_library(clang: str, folder: Path, bundles: int) -> Path:
    source, unit, section = folder / "unit.hip", folder / "unit.hipfb", folder / "section"
    instance = "template __attribute__((global)) void filter<%d>(float*, const float*, float, int);"
    source.write_text(SOURCE % "\n".join(instance % index for index in range(KERNELS)))
    flags = ["-O2", "-nogpuinc", "-nogpulib", "--offload-device-only", "--gpu-bundle-output", "-c"]
    subprocess.run([clang, *flags, f"--offload-arch={','.join(TARGETS)}", source, "-o", unit], check=True)
    padded = unit.read_bytes() + bytes(-unit.stat().st_size % 4096)
    with section.open("wb") as file:
        for index in range(bundles):
            file.write(padded.replace(b"unit000000", b"unit%06d" % index))
    assembly = f'.section .hip_fatbin,"a"\n.p2align 12\n.incbin "{section}"\n'
    link = [clang, "-shared", "-nostdlib", "-x", "assembler", "-", "-o", folder / "large.so"]
    subprocess.run(link, input=assembly.encode(), check=True)
    section.unlink()
    return folder / "large.so"


def count_lines(path: Path, mark: bytes) -> int:
    with path.open("rb") as file:
        return sum(mark in line for line in file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--bundles", type=int, default=1000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    clang = find_toolchain(settings.load()).clang
    tools = Path(clang).resolve().parent
    inspect = (sys.executable, "-m", "amdgpu_driver", "inspect")

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        library, output = build_library(clang, folder, options.bundles), folder / "output"
        size = library.stat().st_size
        listing = measure([(*inspect, "--targets-only", library)], output)
        listed = count_lines(output, b"%d/%d" % (options.bundles, options.bundles))
        table = measure([(*inspect, library)], output)
        rows = count_lines(output, b"::filter<")
        # llvm-objdump has no way to list without also extracting.
        extraction = measure([(tools / "llvm-objdump", "--offloading", library)], output)
        parts = sorted(folder.glob("large.so.*gfx*"))
        each = measure([(tools / "llvm-readelf", "--notes", part) for part in parts], output)
        theirs = count_lines(output, b".vgpr_count:")
        batches = [parts[start : start + 1000] for start in range(0, len(parts), 1000)]
        batched = measure([(tools / "llvm-readelf", "--notes", *batch) for batch in batches], output)
    if (listed * options.bundles, rows) != (len(parts), theirs):
        sys.exit(
            f"we saw {listed} targets and {rows} kernels; LLVM {len(parts)} entries and {theirs} kernels"
        )

    def after_extraction(cost: Cost) -> Cost:
        return Cost(
            extraction.wall + cost.wall, extraction.cpu + cost.cpu, max(extraction.memory, cost.memory)
        )

    costs = {
        "targets: inspect --targets-only": listing,
        "targets: llvm-objdump --offloading": extraction,
        "kernels: inspect": table,
        "kernels: extract, llvm-readelf on each": after_extraction(each),
        "kernels: extract, llvm-readelf in batches": after_extraction(batched),
    }
    if options.json:
        figures = {label: cost._asdict() for label, cost in costs.items()}
        print(
            json.dumps(
                {"bytes": size, "bundles": options.bundles, "kernels": rows, "costs": figures}, indent=2
            )
        )
        return
    print(f"{size / 1e6:.0f} MB, {options.bundles} bundles, {len(parts)} code objects, {rows} kernels")
    print(f"{'':42}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}")
    for label, cost in costs.items():
        print(f"{label:42}{cost.wall:8.2f}{cost.cpu:8.2f}{cost.memory / 1e6:9.0f}")


if __name__ == "__main__":
    main()
