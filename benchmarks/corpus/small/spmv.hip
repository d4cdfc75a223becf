#include "device_buffer.hpp"

struct CsrView {
    const int* row_starts;
    const int* columns;
    const float* values;
    int rows;
};

__global__ void spmv(CsrView matrix, const float* __restrict__ x, float* __restrict__ y) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= matrix.rows) return;
    float sum = 0;
    for (int i = matrix.row_starts[row]; i < matrix.row_starts[row + 1]; ++i)
        sum = fmaf(matrix.values[i], __ldg(&x[matrix.columns[i]]), sum);
    y[row] = sum;
}

void multiply(const CsrView& matrix, const DeviceBuffer<float>& x, DeviceBuffer<float>& y) {
    hipLaunchKernelGGL(spmv, dim3(blocks_for(matrix.rows, 128)), dim3(128), 0, 0, matrix, x.data(), y.data());
    HIP_CHECK(hipGetLastError());
}
