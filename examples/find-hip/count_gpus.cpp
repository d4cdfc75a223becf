// Host code that calls the runtime and has no kernel.
#include <hip/hip_runtime_api.h>
#include <stdio.h>

int main() {
    int count = 0;
    printf("GPUs: %d\n", hipGetDeviceCount(&count) == hipSuccess ? count : 0);
}
