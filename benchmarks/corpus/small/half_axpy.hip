#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

__global__ void half_axpy(__half2 a, const __half2* x, __half2* y, int pairs) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < pairs) y[i] = __hfma2(a, x[i], y[i]);
}

extern "C" void axpy_f16(float a, const void* x, void* y, int n) {
    half_axpy<<<(n / 2 + 255) / 256, 256>>>(
        __float2half2_rn(a), static_cast<const __half2*>(x), static_cast<__half2*>(y), n / 2);
}
