// A device function for kernels in other files.
#include <hip/hip_runtime.h>

__device__ float polynomial(float x) { return (3 * x + 2) * x + 1; }
