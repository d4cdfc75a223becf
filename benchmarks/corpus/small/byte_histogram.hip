#include <hip/hip_runtime.h>

#include <array>
#include <cstdint>
#include <optional>

using Histogram = std::array<unsigned, 256>;

__global__ void count_bytes(const uint8_t* bytes, size_t n, unsigned* bins) {
    __shared__ unsigned local[256];
    local[threadIdx.x] = 0;
    __syncthreads();
    for (size_t i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) atomicAdd(&local[bytes[i]], 1u);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}

std::optional<Histogram> histogram(const uint8_t* bytes, size_t n, unsigned* scratch) {
    Histogram bins;
    if (hipMemset(scratch, 0, sizeof bins) != hipSuccess) return std::nullopt;
    count_bytes<<<120, 256>>>(bytes, n, scratch);
    if (hipMemcpy(bins.data(), scratch, sizeof bins, hipMemcpyDeviceToHost) != hipSuccess) return std::nullopt;
    return bins;
}
