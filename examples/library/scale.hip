#include <hip/hip_runtime.h>

#include "scale.h"

#ifdef __HIP_DEVICE_COMPILE__
#include "gain.h"
#endif

__global__ void scale_kernel(float* values, unsigned count) {
#ifdef __HIP_DEVICE_COMPILE__
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= GAIN;
#endif
}

const char* scale(float* values, unsigned count) {
    const size_t bytes = count * sizeof(float);
    float* on_device = nullptr;
    hipError_t status = hipMalloc(&on_device, bytes);
    if (status == hipSuccess) status = hipMemcpy(on_device, values, bytes, hipMemcpyHostToDevice);
    if (status == hipSuccess) {
        scale_kernel<<<(count + 255) / 256, 256>>>(on_device, count);
        status = hipGetLastError();
    }
    if (status == hipSuccess) status = hipMemcpy(values, on_device, bytes, hipMemcpyDeviceToHost);
    (void)hipFree(on_device);
    return status == hipSuccess ? nullptr : hipGetErrorName(status);
}
