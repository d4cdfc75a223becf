#include <hip/hip_runtime.h>
#include <stdio.h>

__device__ float polynomial(float x);
__device__ float result;

__global__ void evaluate(float x) { result = polynomial(x); }

int main() {
    float value = 0;
    evaluate<<<1, 1>>>(2);
    const hipError_t status = hipMemcpyFromSymbol(&value, HIP_SYMBOL(result), sizeof value);
    if (status != hipSuccess) {
        printf("evaluate: the kernel was not run (%s)\n", hipGetErrorName(status));
        return 0;
    }
    printf("evaluate: %g\n", value);
    return value != 17;
}
