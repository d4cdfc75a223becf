"""Runs the driver and real clang on the same command, and holds the promise between them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from amdgpu_driver.pipeline import sameness

CHECKOUT = Path(__file__).parent.parent
EXAMPLES = CHECKOUT / "examples"
DRIVER = os.path.join(os.path.dirname(sys.executable), "amdgpu-driver")

# With -nogpuinc, this stands in for HIP's headers, and a pass takes a tenth of the time.
BARE = """\
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, struct ihipStream_t *);
"""


def run(*argv, cwd=None, env=None, check=True, **options):
    """`env` is added to the test's own. Streams are text."""
    result = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="surrogateescape",
        **options,
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result


def driver(*words, **options):
    return run(DRIVER, *words, **options)


def clang(toolchain, *words, **options):
    """The reference: clang's classic driver, with the wave size macro that HIP 6 needs."""
    words = [str(word) for word in words]
    listed = (word.partition("=")[2].split(",") for word in words if word.startswith("--offload-arch="))
    targets = [target for group in listed for target in group] or ["gfx906"]
    sizes = {
        target: 32 if re.match(r"gfx1\d", target) and "-mwavefrontsize64" not in words else 64
        for target in ["host", *targets]
        if target != "amdgcnspirv"
    }
    waves = [
        w for target, size in sizes.items() for w in (f"-Xarch_{target}", f"-D__AMDGCN_WAVEFRONT_SIZE={size}")
    ]
    quiet = ["--start-no-unused-arguments", "--no-offload-new-driver", *waves, "--end-no-unused-arguments"]
    return run(toolchain.clang, *toolchain.clang_flags, *quiet, *words, **options)


def assert_same(toolchain, ours, reference, flags):
    tools = os.path.dirname(os.path.realpath(toolchain.clang))
    assert sameness.differences(str(ours), str(reference), [str(flag) for flag in flags], tools) == []


def compile_like_clang(toolchain, *flags, cwd, explain=True, **options):
    """Compiles with both, asserts the promise, and returns the driver's result. `flags` has no -o."""
    flags = ["-cuid=test", *flags]
    result = driver(*flags, "-o", "ours.out", *["--explain"] * explain, cwd=cwd, **options)
    clang(toolchain, *flags, "-o", "clang.out", cwd=cwd, **options)
    assert_same(toolchain, Path(cwd, "ours.out"), Path(cwd, "clang.out"), flags)
    return result
