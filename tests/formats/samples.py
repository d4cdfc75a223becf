"""Real files from clang and LLVM's tools, for the tests of formats and reports."""

import hashlib
import os
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner, Result

from amdgpu_driver.cli.app import app
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

HOST = "host-x86_64-unknown-linux-gnu"
GFX = "hipv4-amdgcn-amd-amdhsa--"
SPIRV_ID = "hipv4-spirv64-amd-amdhsa--amdgcnspirv"

# Enough of HIP for clang to compile kernels and their host stubs, without a second of header parsing.
PRELUDE = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define BOUNDS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define THREAD __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct ihipStream_t*);
"""

KERNELS = """
#ifndef TILE
#define TILE 6000
#endif
#ifndef LIVE
#define LIVE 4
#endif
extern "C" __global__ void copy(float* to, const float* from) { to[THREAD] = from[THREAD]; }
namespace blas {
template <class T, int N> __global__ BOUNDS(128) void tile(T* data) {
    __shared__ T cache[N];
    cache[THREAD] = data[THREAD];
    __builtin_amdgcn_s_barrier();
    data[THREAD] = cache[(int)data[0]];
}
template __global__ void tile<float, 64>(float*);
template __global__ void tile<_Float16, 64>(_Float16*);
}
__global__ BOUNDS(128) void wide(float* data) {
    __shared__ float cache[TILE];
    cache[THREAD] = data[THREAD];
    __builtin_amdgcn_s_barrier();
    data[THREAD] = cache[(int)data[0]];
}
__global__ void hungry(volatile float* data) {
    float live[LIVE];
#pragma unroll
    for (int i = 0; i < LIVE; ++i) live[i] = data[i];
#pragma unroll
    for (int i = 0; i < LIVE; ++i) data[i] = live[LIVE - 1 - i];
}
"""
KERNEL_NAMES = {
    "copy",
    "void blas::tile<float, 64>(float*)",
    "void blas::tile<_Float16, 64>(_Float16*)",
    "wide(float*)",
    "hungry(float volatile*)",
}
OTHER_KERNEL = "__global__ void other(int* data) { data[THREAD] = 7; }"
DEVICE_BUNDLE = ("-c", "--offload-device-only", "--gpu-bundle-output")

_SPIRV_TEXT = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %kernel "_Z8portablev"
%void = OpTypeVoid
%signature = OpTypeFunction %void
%kernel = OpFunction %void None %signature
%start = OpLabel
OpReturn
OpFunctionEnd
"""


def run(*argv: object, **options: object) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def cli(*words: object, status: int = 0) -> Result:
    """Runs a command in this process; an exception that would be a traceback fails the test."""
    result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def compressed_by_hand(plain: bytes, version: int, method: str) -> bytes:
    """The versions and the method that today's bundler reads but no longer writes."""
    body = zlib.compress(plain) if method == "zlib" else zstandard.compress(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(body), len(plain)),
        3: struct.pack("<QQ", 32 + len(body), len(plain)),
    }[version]
    return (
        b"CCOB"
        + struct.pack("<HH", version, method == "zstd")
        + sizes
        + hashlib.md5(plain).digest()[:8]
        + body
    )


class Samples:
    """Builds each file once."""

    def __init__(self, toolchain: HipAmdToolchain, oracles: Path, folder: Path) -> None:
        self.clang = toolchain.clang
        self.oracles = oracles
        self._folder = folder
        self._built: dict[tuple[str, ...], Path] = {}

    def compile(self, targets: str, *flags: str, source: str = KERNELS) -> Path:
        """clang's own output; what it printed is beside it, with the suffix .log."""
        key = (targets, source, *flags)
        if key not in self._built:
            output = self._folder / f"unit{len(self._built)}.o"
            output.with_suffix(".hip").write_text(PRELUDE + source)
            common = ("-O2", "-fPIC", "-nogpuinc", "-nogpulib", f"--offload-arch={targets}")
            done = run(self.clang, *common, *flags, output.with_suffix(".hip"), "-o", output)
            output.with_suffix(".log").write_text(done.stderr)
            self._built[key] = output
        return self._built[key]

    def object(self, *flags: str, targets: str = "gfx90a,gfx1100", source: str = KERNELS) -> Path:
        return self.compile(targets, "-c", *flags, source=source)

    def bundle(self, *flags: str, targets: str = "gfx90a,gfx1100", source: str = KERNELS) -> Path:
        return self.compile(targets, *DEVICE_BUNDLE, *flags, source=source)

    def code_object(self, target: str, *flags: str, source: str = OTHER_KERNEL) -> Path:
        return self.compile(
            target, "-c", "--offload-device-only", "--no-gpu-bundle-output", *flags, source=source
        )

    def spirv(self) -> Path:
        output = self._folder / "portable.spv"
        if not output.exists():
            run(self.oracles / "spirv-as", "-o", output, "-", input=_SPIRV_TEXT)
        return output

    def library(self, output: Path, *objects: Path) -> Path:
        run(self.clang, "-shared", "-nostdlib", *objects, "-o", output)
        return output

    def bundler(self, *flags: object, version: int = 2) -> str:
        environment = {**os.environ, "COMPRESSED_BUNDLE_FORMAT_VERSION": str(version)}
        return run(self.oracles / "clang-offload-bundler", *flags, env=environment).stdout


@pytest.fixture(scope="session")
def samples(toolchain: HipAmdToolchain, oracles: Path, tmp_path_factory: pytest.TempPathFactory) -> Samples:
    return Samples(toolchain, oracles, tmp_path_factory.mktemp("samples"))
