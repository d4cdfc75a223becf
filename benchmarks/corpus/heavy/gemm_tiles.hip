// A register-tiled GEMM in many shapes, as a tuning library ships it. Nearly all its time is back end.
#include <hip/hip_runtime.h>

template <typename T, int Rows, int Columns, int Depth>
__global__ void __launch_bounds__(256) gemm(const T* a, const T* b, T* c, int m, int n, int k, T alpha, T beta) {
    __shared__ T left[Depth][16 * Rows], right[Depth][16 * Columns];
    const int x = threadIdx.x, y = threadIdx.y;
    const int first_row = blockIdx.y * 16 * Rows, first_column = blockIdx.x * 16 * Columns;
    T sums[Rows][Columns] = {};
    for (int start = 0; start < k; start += Depth) {
        for (int i = y * 16 + x; i < Depth * 16 * Rows; i += 256) {
            const int row = first_row + i / Depth, depth = start + i % Depth;
            left[i % Depth][i / Depth] = row < m && depth < k ? a[row * k + depth] : T(0);
        }
        for (int i = y * 16 + x; i < Depth * 16 * Columns; i += 256) {
            const int column = first_column + i / Depth, depth = start + i % Depth;
            right[i % Depth][i / Depth] = column < n && depth < k ? b[depth * n + column] : T(0);
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < Depth; ++d)
#pragma unroll
            for (int i = 0; i < Rows; ++i)
#pragma unroll
                for (int j = 0; j < Columns; ++j) sums[i][j] += left[d][i * 16 + y] * right[d][j * 16 + x];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < Rows; ++i)
#pragma unroll
        for (int j = 0; j < Columns; ++j) {
            const int row = first_row + i * 16 + y, column = first_column + j * 16 + x;
            if (row < m && column < n) c[row * n + column] = alpha * sums[i][j] + beta * c[row * n + column];
        }
}

template <typename T, int Rows, int Columns, int Depth>
void launch(const T* a, const T* b, T* c, int m, int n, int k) {
    const dim3 grid((n - 1) / (16 * Columns) + 1, (m - 1) / (16 * Rows) + 1);
    gemm<T, Rows, Columns, Depth><<<grid, dim3(16, 16)>>>(a, b, c, m, n, k, T(1), T(0));
}

template <typename T>
void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
    if (m >= 2048 && n >= 2048 && k >= 2048) launch<T, 8, 8, 24>(a, b, c, m, n, k);
    else if (m >= 2048 && n >= 2048) launch<T, 8, 8, 16>(a, b, c, m, n, k);
    else if (m >= 2048 && n >= 512) launch<T, 8, 6, 16>(a, b, c, m, n, k);
    else if (n >= 2048 && m >= 512) launch<T, 6, 8, 16>(a, b, c, m, n, k);
    else if (m >= 2048) launch<T, 8, 4, 16>(a, b, c, m, n, k);
    else if (n >= 2048) launch<T, 4, 8, 16>(a, b, c, m, n, k);
    else if (m >= 512 && n >= 512) launch<T, 6, 6, 16>(a, b, c, m, n, k);
    else launch<T, 4, 4, 16>(a, b, c, m, n, k);
}

template void multiply(const float*, const float*, float*, int, int, int);
template void multiply(const double*, const double*, double*, int, int, int);
template void multiply(const _Float16*, const _Float16*, _Float16*, int, int, int);
