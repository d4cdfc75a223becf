// What a kernel compiled by amdgpu_driver.rtc can use without including anything.
#ifndef AMDGPU_DRIVER_RTC_H
#define AMDGPU_DRIVER_RTC_H

#if defined(__CUDACC_RTC__)
#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIP_DEVICE_COMPILE__ 1
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif
// From sm_70, CUDA has only the forms that name their lanes.
#if __CUDA_ARCH__ >= 700
#define __ballot(predicate) __ballot_sync(__activemask(), predicate)
#define __any(predicate) __any_sync(__activemask(), predicate)
#define __all(predicate) __all_sync(__activemask(), predicate)
#define AMDGPU_DRIVER_SHUFFLE(name) \
    template <class T> __device__ T name(T value, int lane, int width = 32) { \
        return name##_sync(0xffffffff, value, lane, width); \
    }
AMDGPU_DRIVER_SHUFFLE(__shfl)
AMDGPU_DRIVER_SHUFFLE(__shfl_up)
AMDGPU_DRIVER_SHUFFLE(__shfl_down)
AMDGPU_DRIVER_SHUFFLE(__shfl_xor)
#undef AMDGPU_DRIVER_SHUFFLE
#endif
#elif defined(__HIPCC_RTC__)
#include <hiprtc_runtime.h>
#if defined(NDEBUG) && !defined(assert)
#define assert(condition) ((void)0)
#elif !defined(assert)
#define assert(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
#else
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#ifndef __SPIRV__
#include <hip/hip_cooperative_groups.h>
#endif
#include <hip/hip_math_constants.h>
#include <stdint.h>
#endif

// The run-time compilers' own headers have no C library behind them.
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
#ifndef hipThreadIdx_x
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
#endif

#ifndef NULL
#define NULL nullptr
#endif
#ifndef INFINITY
#define INFINITY __builtin_huge_valf()
#endif
#ifndef NAN
#define NAN __builtin_nanf("0")
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

// C99's spellings.
#define restrict __restrict__
#ifndef _Bool
#define _Bool bool
#endif

#endif
