// A library-style header: a classic guard, and settings ahead of the includes.
#ifndef NN_COMMON_H
#define NN_COMMON_H

#define NN_BLOCK 256

#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <cfloat>
#include <cstdint>

namespace nn {

struct Sum {
    __device__ float operator()(float a, float b) const { return a + b; }
};
struct Max {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <typename Op>
__device__ float block_reduce(float value, Op op) {
    __shared__ float partial[NN_BLOCK];
    __syncthreads();
    partial[threadIdx.x] = value;
    for (unsigned step = NN_BLOCK / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) partial[threadIdx.x] = op(partial[threadIdx.x], partial[threadIdx.x + step]);
    }
    __syncthreads();
    return partial[0];
}

}  // namespace nn

#endif
