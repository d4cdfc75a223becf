"""Draws the Mandelbrot set with a kernel that is generated as text and compiled at run time.

It launches through the vendor's own bindings: `pip install cuda-bindings` for NVIDIA, or for AMD the
`hip-python` whose version is your ROCm's.
"""

import argparse
import ctypes
import sys

from amdgpu_driver import rtc

SHADES = " .:-=+*#%@"
LEFT, TOP, SPAN_X, SPAN_Y = -2.1, -1.2, 2.8, 2.4
BLOCK = 256


def kernel_text(width: int, height: int, steps: int) -> str:
    """The sizes are constants in the text, which is the point of compiling at run time."""
    return f"""
extern "C" __global__ void mandelbrot(int32_t *restrict counts) {{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= {width * height}) return;
    const double cx = {LEFT} + i % {width} * {SPAN_X / width!r};
    const double cy = {TOP} + (i / {width} + 0.5) * {SPAN_Y / height!r};
    double x = 0, y = 0;
    int n = 0;
    for (; n < {steps} && x * x + y * y <= 4; ++n) {{
        const double next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }}
    counts[i] = n;
}}
"""


def count_on_cpu(i: int, width: int, height: int, steps: int) -> int:
    c = complex(LEFT + i % width * (SPAN_X / width), TOP + (i // width + 0.5) * (SPAN_Y / height))
    z, n = 0j, 0
    while n < steps and z.real * z.real + z.imag * z.imag <= 4:
        z, n = z * z + c, n + 1
    return n


def checked(result):
    """Both bindings return a status, and then the value if there is one."""
    status, *values = result
    if status != 0:
        sys.exit(f"mandelbrot: {status!r}")
    return values[0] if values else None


def launch_on_nvidia(code: bytes, counts: ctypes.Array) -> None:
    from cuda.bindings import driver

    checked(driver.cuInit(0))
    context = checked(driver.cuDevicePrimaryCtxRetain(checked(driver.cuDeviceGet(0))))
    checked(driver.cuCtxSetCurrent(context))
    kernel = checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(code)), b"mandelbrot"))
    memory = checked(driver.cuMemAlloc(ctypes.sizeof(counts)))
    arguments = ((int(memory),), (ctypes.c_void_p,))
    checked(driver.cuLaunchKernel(kernel, -(-len(counts) // BLOCK), 1, 1, BLOCK, 1, 1, 0, 0, arguments, 0))
    checked(driver.cuMemcpyDtoH(ctypes.addressof(counts), memory, ctypes.sizeof(counts)))


def launch_on_amd(code: bytes, counts: ctypes.Array) -> None:
    from hip import hip

    kernel = checked(hip.hipModuleGetFunction(checked(hip.hipModuleLoadData(code)), b"mandelbrot"))
    memory = checked(hip.hipMalloc(ctypes.sizeof(counts)))
    grid = (-(-len(counts) // BLOCK), 1, 1)
    checked(hip.hipModuleLaunchKernel(kernel, *grid, BLOCK, 1, 1, 0, None, None, (memory,)))
    checked(hip.hipMemcpyDtoH(ctypes.addressof(counts), memory, ctypes.sizeof(counts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=78)
    parser.add_argument("--height", type=int, default=31)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--compile-for", metavar="TARGET", help="only compile, which needs no GPU")
    given = parser.parse_args()
    size = (given.width, given.height, given.steps)
    if min(size) < 1:
        parser.error("--width, --height and --steps must be 1 or more")

    # Without fused multiply-adds the GPU rounds as Python does, so the two can be compared exactly.
    targets = [given.compile_for] if given.compile_for else []
    program = rtc.compile(kernel_text(*size), targets, options=["-ffp-contract=off"])
    for kernel in program.kernels:
        print(f"{kernel.name} on {kernel.target}: {kernel.vgprs} registers")
    if given.compile_for:
        return

    counts = (ctypes.c_int32 * (given.width * given.height))()
    launch = launch_on_nvidia if program.targets[0].startswith("sm_") else launch_on_amd
    launch(program.code, counts)
    for start in range(0, len(counts), given.width):
        row = counts[start : start + given.width]
        print("".join(SHADES[-1 if n == given.steps else min(n // 3, len(SHADES) - 2)] for n in row).rstrip())
    wrong = sum(n != count_on_cpu(i, *size) for i, n in enumerate(counts))
    print(f"mandelbrot: {wrong} of {len(counts)} results wrong")
    sys.exit(wrong != 0)


if __name__ == "__main__":
    try:
        main()
    except rtc.CompileError as error:
        sys.exit(f"mandelbrot: {error}")
    except ModuleNotFoundError as error:
        sys.exit(f"mandelbrot: {error}. Install cuda-bindings for NVIDIA, or hip-python for AMD")
