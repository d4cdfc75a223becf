// y = a * x + y on the GPU, checked against the CPU.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(hipError_t status, const char* what) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "saxpy: %s: %s\n", what, hipGetErrorString(status));
    std::exit(1);
}

__global__ void saxpy(float a, const float* x, float* y, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("saxpy: no GPU found, so the kernel was not run");
        return 0;
    }

    constexpr unsigned n = 1 << 20, block = 256;
    constexpr size_t bytes = n * sizeof(float);
    std::vector<float> x(n), y(n, 1.0f);
    for (unsigned i = 0; i < n; ++i) x[i] = i % 1024;

    float *device_x, *device_y;
    check(hipMalloc(&device_x, bytes), "allocating x");
    check(hipMalloc(&device_y, bytes), "allocating y");
    check(hipMemcpy(device_x, x.data(), bytes, hipMemcpyHostToDevice), "copying x");
    check(hipMemcpy(device_y, y.data(), bytes, hipMemcpyHostToDevice), "copying y");
    saxpy<<<n / block, block>>>(2.0f, device_x, device_y, n);
    check(hipGetLastError(), "launching the kernel");
    check(hipMemcpy(y.data(), device_y, bytes, hipMemcpyDeviceToHost), "reading y");
    check(hipFree(device_x), "freeing x");
    check(hipFree(device_y), "freeing y");

    unsigned wrong = 0;
    for (unsigned i = 0; i < n; ++i) wrong += y[i] != 2.0f * x[i] + 1.0f;
    std::printf("saxpy: %u of %u results wrong\n", wrong, n);
    return wrong != 0;
}
