#include <hip/hip_runtime.h>

#include <functional>
#include <map>
#include <string>
#include <type_traits>

template <typename F, typename T, typename... Inputs>
__global__ void transform(F f, int n, T* out, const Inputs*... inputs) {
    static_assert(std::is_arithmetic_v<T>);
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = f(inputs[i]...);
}

using Operation = std::function<void(int, float*, const float*, const float*)>;

template <typename F>
Operation binary(F f) {
    return [f](int n, float* out, const float* a, const float* b) {
        transform<<<(n + 255) / 256, 256>>>(f, n, out, a, b);
    };
}

std::map<std::string, Operation> operations() {
    return {
        {"add", binary([] __device__(float a, float b) { return a + b; })},
        {"divide", binary([] __device__(float a, float b) { return a / b; })},
        {"power", binary([] __device__(float a, float b) { return powf(a, b); })},
    };
}
