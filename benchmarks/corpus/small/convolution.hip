#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "hip/hip_runtime.h"

#define RADIUS 3

static __constant__ float taps[2 * RADIUS + 1];
__device__ unsigned launches;

__global__ void convolve(const float* in, float* out, int n) {
    extern __shared__ float window[];
    const int first = blockIdx.x * blockDim.x;
    for (int i = threadIdx.x; i < int(blockDim.x) + 2 * RADIUS; i += blockDim.x)
        window[i] = in[min(max(first + i - RADIUS, 0), n - 1)];
    __syncthreads();
    float sum = 0;
#pragma unroll
    for (int k = 0; k <= 2 * RADIUS; ++k) sum += taps[k] * window[threadIdx.x + k];
    if (first + int(threadIdx.x) < n) out[first + threadIdx.x] = sum;
    if (first + threadIdx.x == 0) ++launches;
}

void smooth(const float* in, float* out, int n, const float* weights) {
    if (hipMemcpyToSymbol(HIP_SYMBOL(taps), weights, sizeof taps) != hipSuccess) {
        fprintf(stderr, "cannot set the filter\n");
        exit(EXIT_FAILURE);
    }
    convolve<<<(n + 255) / 256, 256, (256 + 2 * RADIUS) * sizeof(float)>>>(in, out, n);
}
