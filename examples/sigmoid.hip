// A sigmoid on half-precision values. expf comes from the device libraries.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(hipError_t status, const char* what) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "sigmoid: %s: %s\n", what, hipGetErrorString(status));
    std::exit(1);
}

__global__ void sigmoid(__half* values) {
    __half& value = values[blockIdx.x * blockDim.x + threadIdx.x];
    value = __float2half(1.0f / (1.0f + expf(-__half2float(value))));
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("sigmoid: no GPU found, so the kernel was not run");
        return 0;
    }

    constexpr int n = 1024, block = 256;
    constexpr size_t bytes = n * sizeof(__half);
    const auto input = [](int i) { return (i - n / 2) / 64.0f; };
    std::vector<__half> values(n);
    for (int i = 0; i < n; ++i) values[i] = __float2half(input(i));

    __half* device_values;
    check(hipMalloc(&device_values, bytes), "allocating the values");
    check(hipMemcpy(device_values, values.data(), bytes, hipMemcpyHostToDevice), "copying the values");
    sigmoid<<<n / block, block>>>(device_values);
    check(hipGetLastError(), "launching the kernel");
    check(hipMemcpy(values.data(), device_values, bytes, hipMemcpyDeviceToHost), "reading the values");
    check(hipFree(device_values), "freeing the values");

    int wrong = 0;
    for (int i = 0; i < n; ++i) wrong += std::fabs(__half2float(values[i]) - 1 / (1 + std::exp(-input(i)))) > 1e-3f;
    std::printf("sigmoid: %d of %d results wrong\n", wrong, n);
    return wrong != 0;
}
