// Picks an instruction by architecture, as quantised inference kernels do.
#include <hip/hip_runtime.h>
#include <stdint.h>

static __device__ __forceinline__ int dot4(int a, int b, int sum) {
#if defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx1030__)
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#elif defined(__GFX11__) || defined(__GFX12__)
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#else
    for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
    return sum;
#endif
}

__global__ void matvec_int8(const int* weights, const int* x, const float* scales, float* y, int words) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    int sum = 0;
    for (int i = 0; i < words; ++i) sum = dot4(weights[row * words + i], x[i], sum);
    y[row] = scales[row] * sum;
}

void matvec(const int* weights, const int* x, const float* scales, float* y, int rows, int columns) {
    matvec_int8<<<rows / 64, 64>>>(weights, x, scales, y, columns / 4);
}
