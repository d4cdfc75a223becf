#include <hip/hip_runtime.h>
#include <cstdint>

__device__ int32_t inclusive_scan(int32_t value) {
    const int lane = threadIdx.x % warpSize;
    for (int step = 1; step < warpSize; step *= 2) {
        const int32_t below = __shfl_up(value, step);
        if (lane >= step) value += below;
    }
    return value;
}

__global__ void reserve_ranges(const int32_t* sizes, int32_t* starts, int32_t* used) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int32_t end = inclusive_scan(sizes[i]);
    int32_t base = 0;
    if (threadIdx.x % warpSize == warpSize - 1) base = atomicAdd(used, end);
    starts[i] = __shfl(base, warpSize - 1) + end - sizes[i];
}

void reserve(const int32_t* sizes, int32_t* starts, int32_t* used, int blocks) {
    reserve_ranges<<<blocks, 256>>>(sizes, starts, used);
}
