#include "device_buffer.hpp"

#include <utility>

__global__ void diffuse(const double* now, double* next, int width, int height, double rate) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    const int at = y * width + x;
    next[at] = now[at] + rate * (now[at - 1] + now[at + 1] + now[at - width] + now[at + width] - 4 * now[at]);
}

std::vector<double> simulate(const std::vector<double>& start, int width, int steps) {
    const int height = start.size() / width;
    DeviceBuffer<double> first(start), second(start);
    auto *now = &first, *next = &second;
    const dim3 grid(blocks_for(width, 16), blocks_for(height, 16));
    for (int step = 0; step < steps; ++step) {
        diffuse<<<grid, dim3(16, 16)>>>(now->data(), next->data(), width, height, 0.2);
        std::swap(now, next);
    }
    return now->download();
}
