#include "nn_common.h"

namespace nn {

template <typename T>
__global__ void __launch_bounds__(NN_BLOCK) softmax(T* rows, int width) {
    T* row = rows + int64_t(blockIdx.x) * width;
    float top = -FLT_MAX, total = 0;
    for (int i = threadIdx.x; i < width; i += NN_BLOCK) top = fmaxf(top, float(row[i]));
    top = block_reduce(top, Max());
    for (int i = threadIdx.x; i < width; i += NN_BLOCK) total += __expf(float(row[i]) - top);
    total = block_reduce(total, Sum());
    for (int i = threadIdx.x; i < width; i += NN_BLOCK) row[i] = T(__expf(float(row[i]) - top) / total);
}

void softmax_f32(float* rows, int count, int width) { softmax<<<count, NN_BLOCK>>>(rows, width); }
void softmax_f16(__half* rows, int count, int width) { softmax<<<count, NN_BLOCK>>>(rows, width); }

}  // namespace nn
