"""One process of the rtc benchmark: CONTENDER RUNTIME_FOLDER TARGET NAME...

It imports next to nothing, so that loading the compiler counts in full towards the first kernel.
"""

import os
import resource
import sys
import time

# Each name gives another kernel. It is the size of a fused elementwise or reduction kernel.
KERNEL = """
extern "C" __global__ void NAME(float *out, const float *in, const float *weights, int n) {
    __shared__ float partial[256];
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += expf(in[blockIdx.x * n + i]) * weights[i];
    partial[threadIdx.x] = sum;
    for (int step = 128; step; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = logf(partial[0]);
}
"""


def clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime


def load(contender: str, runtime_folder: str, target: str):
    if contender == "hipRTC":
        from benchmarks.hiprtc import HipRtc

        hiprtc = HipRtc(runtime_folder)
        return lambda source: hiprtc.compile(source, target)[0]
    from amdgpu_driver import rtc

    return lambda source: rtc.compile(source, [target]).code


def main(contender: str, runtime_folder: str, target: str, *names: str) -> None:
    """Prints the wall and CPU seconds of each kernel."""
    start = clocks()
    compile_text = load(contender, runtime_folder, target)
    for name in names:
        code = compile_text(KERNEL.replace("NAME", name))
        end = clocks()
        if os.fsencode(f"{name}.kd") not in code:
            sys.exit(f"{contender} made no kernel called {name}")
        print(end[0] - start[0], end[1] - start[1])
        start = clocks()


if __name__ == "__main__":
    main(*sys.argv[1:])
