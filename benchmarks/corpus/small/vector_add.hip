#include <hip/hip_runtime.h>

__global__ void vector_add(const float4* a, const float4* b, float4* sum, size_t n) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum[i] = a[i] + b[i];
}

hipError_t launch_vector_add(const float4* a, const float4* b, float4* sum, size_t n, hipStream_t stream) {
    vector_add<<<1024, 256, 0, stream>>>(a, b, sum, n);
    return hipGetLastError();
}
