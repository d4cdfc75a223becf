// Sums an array with warp shuffles. warpSize is 64 on CDNA and 32 on RDNA, so the code differs by target.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

static void check(hipError_t status, const char* what) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "reduction: %s: %s\n", what, hipGetErrorString(status));
    std::exit(1);
}

__global__ void sum(const int* values, int* total, int n) {
    int partial = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) partial += values[i];
    for (int step = warpSize / 2; step > 0; step /= 2) partial += __shfl_down(partial, step);
    if (threadIdx.x % warpSize == 0) atomicAdd(total, partial);
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("reduction: no GPU found, so the kernel was not run");
        return 0;
    }

    constexpr int n = 50000;
    std::vector<int> values(n);
    std::iota(values.begin(), values.end(), 0);

    int *device_values, *device_total, total = 0;
    check(hipMalloc(&device_values, n * sizeof(int)), "allocating the values");
    check(hipMalloc(&device_total, sizeof(int)), "allocating the total");
    check(hipMemcpy(device_values, values.data(), n * sizeof(int), hipMemcpyHostToDevice), "copying the values");
    check(hipMemset(device_total, 0, sizeof(int)), "clearing the total");
    sum<<<32, 256>>>(device_values, device_total, n);
    check(hipGetLastError(), "launching the kernel");
    check(hipMemcpy(&total, device_total, sizeof(int), hipMemcpyDeviceToHost), "reading the total");
    check(hipFree(device_values), "freeing the values");
    check(hipFree(device_total), "freeing the total");

    const int expected = std::accumulate(values.begin(), values.end(), 0);
    std::printf("reduction: got %d, expected %d\n", total, expected);
    return total != expected;
}
