#include "device_buffer.hpp"

#include <algorithm>
#include <iostream>

template <int Tile>
__global__ void matmul(const float* a, const float* b, float* c, int side) {
    __shared__ float left[Tile][Tile], right[Tile][Tile];
    const int row = blockIdx.y * Tile + threadIdx.y, column = blockIdx.x * Tile + threadIdx.x;
    float sum = 0;
    for (int start = 0; start < side; start += Tile) {
        left[threadIdx.y][threadIdx.x] = a[row * side + start + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * side + column];
        __syncthreads();
        for (int k = 0; k < Tile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    c[row * side + column] = sum;
}

int main() {
    constexpr int side = 256, tile = 16;
    DeviceBuffer<float> a(std::vector<float>(side * side, 1)), b(std::vector<float>(side * side, 2)), c(side * side);
    matmul<tile><<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(a.data(), b.data(), c.data(), side);
    const auto product = c.download();
    const auto wrong = std::count_if(product.begin(), product.end(), [](float x) { return x != 2 * side; });
    std::cout << wrong << " wrong" << std::endl;
    return wrong != 0;
}
