#include <chrono>
#include <iomanip>
#include <iostream>
#include <memory>

#include <hip/hip_runtime.h>

__global__ void accelerate(const float4* bodies, float3* velocities, int n, float dt) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 self = bodies[i];
    float3 pull = make_float3(0, 0, 0);
    for (int j = 0; j < n; ++j) {
        const float3 d = make_float3(bodies[j].x - self.x, bodies[j].y - self.y, bodies[j].z - self.z);
        const float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + 1e-6f);
        pull += d * (bodies[j].w * inverse * inverse * inverse);
    }
    velocities[i] += pull * dt;
}

template <typename T>
auto managed(int n) {
    T* data = nullptr;
    if (hipMallocManaged(&data, n * sizeof(T)) != hipSuccess) throw std::bad_alloc();
    return std::unique_ptr<T[], decltype(&hipFree)>(data, hipFree);
}

int main() {
    constexpr int n = 4096;
    const auto bodies = managed<float4>(n);
    const auto velocities = managed<float3>(n);
    for (int i = 0; i < n; ++i) {
        bodies[i] = make_float4(i % 16, i / 16 % 16, i / 256, 1);
        velocities[i] = make_float3(0, 0, 0);
    }
    const auto start = std::chrono::steady_clock::now();
    accelerate<<<n / 256, 256>>>(bodies.get(), velocities.get(), n, 0.01f);
    if (hipDeviceSynchronize() != hipSuccess) return 1;
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    std::cout << std::fixed << std::setprecision(2) << took.count() << " ms\n";
}
