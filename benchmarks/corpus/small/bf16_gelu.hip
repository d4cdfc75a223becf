#include <hip/hip_runtime.h>
#include <hip/hip_bf16.h>

namespace {

__device__ __forceinline__ float gelu(float x) {
    return 0.5f * x * (1.0f + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
}

__global__ void bias_gelu(__hip_bfloat16* values, const __hip_bfloat16* bias, int width) {
    __hip_bfloat16* row = values + size_t(blockIdx.x) * width;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        row[i] = __float2bfloat16(gelu(__bfloat162float(row[i]) + __bfloat162float(bias[i])));
}

}  // namespace

void launch_bias_gelu(__hip_bfloat16* values, const __hip_bfloat16* bias, int rows, int width) {
    bias_gelu<<<rows, 256>>>(values, bias, width);
}
