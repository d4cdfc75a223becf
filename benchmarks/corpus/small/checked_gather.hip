#include <cassert>
#include <cstdio>

#include <hip/hip_runtime.h>

__global__ void gather(const float* table, int size, const int* indices, float* out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(indices[i] >= 0);
    if (indices[i] >= size) {
        printf("index %d at position %d is past the table's %d entries\n", indices[i], i, size);
        return;
    }
    out[i] = table[indices[i]];
}

bool checked_gather(const float* table, int size, const int* indices, float* out, int blocks) {
    gather<<<blocks, 64>>>(table, size, indices, out);
    const hipError_t status = hipDeviceSynchronize();
    if (status != hipSuccess) std::fprintf(stderr, "gather: %s\n", hipGetErrorName(status));
    return status == hipSuccess;
}
