#include "nn_common.h"

#include <cassert>

namespace nn {

static __global__ void layer_norm_rows(const __half* in, const float* gain, __half* out, int width, float epsilon) {
    const int64_t start = int64_t(blockIdx.x) * width;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < width; i += NN_BLOCK) {
        const float x = __half2float(in[start + i]);
        sum += x;
        squares += x * x;
    }
    const float mean = block_reduce(sum, Sum()) / width;
    const float scale = rsqrtf(block_reduce(squares, Sum()) / width - mean * mean + epsilon);
    for (int i = threadIdx.x; i < width; i += NN_BLOCK)
        out[start + i] = __float2half((__half2float(in[start + i]) - mean) * scale * gain[i]);
}

void layer_norm(const __half* in, const float* gain, __half* out, int rows, int width, hipStream_t stream) {
    assert(rows > 0 && width > 0);
    layer_norm_rows<<<rows, NN_BLOCK, 0, stream>>>(in, gain, out, width, 1e-5f);
}

}  // namespace nn
