"""What needs a real NVIDIA GPU, and with it NVIDIA's `cuda-bindings` package."""

import ctypes
import sys

import pytest
from compiling import EXAMPLES, driver, run

from amdgpu_driver import rtc, settings
from amdgpu_driver.toolchain import components

pytestmark = pytest.mark.usefixtures("gpu", "cuda")


def test_devices_agrees_with_nvidia_smi(gpu):
    listed = run("nvidia-smi", "--query-gpu=name,compute_cap,memory.total", "--format=csv,noheader,nounits")
    name, capability, mebibytes = listed.stdout.splitlines()[0].split(", ")
    assert (gpu.name, gpu.target) == (name, "sm_" + capability.replace(".", ""))
    assert 0.95 < gpu.memory / 2**20 / int(mebibytes) <= 1  # the driver keeps some for itself
    assert driver("targets", "native").stdout.split()[0] == gpu.target


def test_saxpy():
    assert driver("run", EXAMPLES / "saxpy.hip").stdout == "saxpy: 0 of 1048576 results wrong\n"


def test_the_mlir_program():
    components.ensure(components.MLIR, settings.load(), "the tests build MLIR")
    assert driver("run", EXAMPLES / "saxpy.mlir").stdout == "saxpy: 0 of 100000 values are wrong\n"


def test_mandelbrot():
    drawn = run(sys.executable, EXAMPLES / "mandelbrot.py").stdout
    assert "@" * 30 in drawn
    assert drawn.endswith("mandelbrot: 0 of 2418 results wrong\n")


def test_hips_warp_functions_in_rtc(gpu):
    from cuda.bindings import driver as cu

    text = """extern "C" __global__ void k(int *x) {
        int lane = hipThreadIdx_x, sum = lane;
        for (int step = 16; step; step /= 2) sum += __shfl_down(sum, step);
        int votes = __ballot(lane < 3);
        int all[] = {sum, __shfl(lane, 7), __shfl_xor(lane, 5), votes, __any(lane), __all(lane)};
        for (int i = 0; i < 6 && lane == 0; ++i) x[i] = all[i];
    }"""
    cu.cuInit(0)
    cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
    image = ctypes.create_string_buffer(rtc.compile(text, [gpu.target]).code)
    function = cu.cuModuleGetFunction(cu.cuModuleLoadData(image)[1], b"k")[1]
    values = (ctypes.c_int * 6)()
    memory = cu.cuMemAlloc(ctypes.sizeof(values))[1]
    cu.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, 0, ((int(memory),), (ctypes.c_void_p,)), 0)
    cu.cuMemcpyDtoH(ctypes.addressof(values), memory, ctypes.sizeof(values))
    assert list(values) == [sum(range(32)), 7, 5, 0b111, 1, 0]


def test_the_driver_loads_a_fat_binary_and_agrees_on_resources(gpu):
    from cuda.bindings import driver as cu

    text = """template <int N> __global__ void k(int *x) {
        __shared__ int tile[N];
        int own[N];
        for (int i = 0; i < N; ++i) own[i] = x[i];
        tile[threadIdx.x] = own[x[0]];
        __syncthreads();
        x[1] = tile[x[2]];
    }"""
    program = rtc.compile(text, ["sm_75", gpu.target], name_expressions=["k<100>"])
    cu.cuInit(0)
    cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
    image = ctypes.create_string_buffer(program.code)
    function = cu.cuModuleGetFunction(
        cu.cuModuleLoadData(image)[1], program.lowered_names["k<100>"].encode()
    )[1]
    names = ("NUM_REGS", "SHARED_SIZE_BYTES", "LOCAL_SIZE_BYTES")
    asked = [getattr(cu.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}") for name in names]
    kernel = program.kernels[-1]
    figures = [cu.cuFuncGetAttribute(each, function)[1] for each in asked]
    assert figures == [kernel.vgprs, kernel.lds, kernel.scratch]
