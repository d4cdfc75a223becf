// The mgpu* functions that MLIR's host code calls, over HIP or, with -DNVIDIA, the CUDA driver API.
//
// The two differ only in their names, and the library is opened when the program starts, so building
// needs neither one's headers. kernels.code holds the kernels of every gpu.module.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef NVIDIA
#define PICK(hip, cuda) cuda
#else
#define PICK(hip, cuda) hip
#endif

#define LIBRARY PICK("libamdhip64.so", "libcuda.so.1")
// Every function returns a status, and takes only integers and pointers.
#define TRY(name, ...) call(find(name), (uintptr_t[11]){__VA_ARGS__})
#define CALL(hip, cuda, ...) check(PICK(#hip, #cuda), TRY(PICK(#hip, #cuda), __VA_ARGS__))

// Every handle and address is passed on untouched, so one type serves for all.
typedef uintptr_t word;

// Tools such as `amdgpu-driver inspect` look for a bundle in .hip_fatbin.
__attribute__((aligned(4096), section(PICK(".hip_fatbin", ".rodata")))) static const unsigned char code[] = {
#embed <kernels.code>
    , 0};  // PTX is read as a string

static void *library;
static word module;

static void *find(const char *name) {
  if (!library) library = dlopen(LIBRARY, RTLD_NOW);
  void *function = library ? dlsym(library, name) : NULL;
  if (!function) {
    fprintf(stderr, "error: this program needs " PICK("the HIP runtime", "NVIDIA's driver") ": %s\n", dlerror());
    exit(1);
  }
  return function;
}

// The caller removes the arguments, so a function ignores those that it does not take.
static int call(void *function, const word *a) {
  typedef int Function(word, word, word, word, word, word, word, word, word, word, word);
  return ((Function *)function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

static void check(const char *name, int status) {
  if (!status) return;
  const char *text = "unknown error";
#ifdef NVIDIA
  TRY("cuGetErrorString", status, (word)&text);
#else
  text = ((const char *(*)(int))find("hipGetErrorString"))(status);
#endif
  fprintf(stderr, "error: %s failed: %s (%d)\n", name, text, status);
  exit(1);
}

// Called by each function that can be a program's first, so that host code alone needs no GPU.
static void start(void) {
  if (module) return;
  CALL(hipInit, cuInit, 0);
#ifdef NVIDIA
  int device;
  word context;
  CALL(, cuDeviceGet, (word)&device, 0);
  CALL(, cuDevicePrimaryCtxRetain, (word)&context, device);
  CALL(, cuCtxSetCurrent, context);
#endif
  CALL(hipModuleLoadData, cuModuleLoadData, (word)&module, (word)code);
}

// The driver has put each gpu.module's name where its code would be.
const char *mgpuModuleLoad(const char *name, size_t size) { return name; }
void mgpuModuleUnload(const char *name) {}

word mgpuModuleGetFunction(const char *module_name, const char *name) {
  start();
  word function;
  char qualified[snprintf(NULL, 0, "%s__%s", module_name, name) + 1];
  sprintf(qualified, "%s__%s", module_name, name);
  if (TRY(PICK("hipModuleGetFunction", "cuModuleGetFunction"), (word)&function, module, (word)qualified))
    CALL(hipModuleGetFunction, cuModuleGetFunction, (word)&function, module, (word)name);
  return function;
}

void mgpuLaunchKernel(word function, word grid_x, word grid_y, word grid_z, word block_x, word block_y,
                      word block_z, int32_t shared_bytes, word stream, word arguments, word extra) {
#ifdef NVIDIA
  enum { MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };  // more than 48 KiB must be asked for
  if (shared_bytes) CALL(, cuFuncSetAttribute, function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
#endif
  CALL(hipModuleLaunchKernel, cuLaunchKernel, function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
       shared_bytes, stream, arguments, extra);
}

word mgpuStreamCreate(void) {
  enum { NON_BLOCKING = 1 };
  start();
  word stream;
  CALL(hipStreamCreateWithFlags, cuStreamCreate, (word)&stream, NON_BLOCKING);
  return stream;
}

void mgpuStreamDestroy(word stream) { CALL(hipStreamDestroy, cuStreamDestroy_v2, stream); }
void mgpuStreamSynchronize(word stream) { CALL(hipStreamSynchronize, cuStreamSynchronize, stream); }
void mgpuStreamWaitEvent(word stream, word event) { CALL(hipStreamWaitEvent, cuStreamWaitEvent, stream, event, 0); }

word mgpuEventCreate(void) {
  enum { DISABLE_TIMING = 2 };
  start();
  word event;
  CALL(hipEventCreateWithFlags, cuEventCreate, (word)&event, DISABLE_TIMING);
  return event;
}

void mgpuEventDestroy(word event) { CALL(hipEventDestroy, cuEventDestroy_v2, event); }
void mgpuEventSynchronize(word event) { CALL(hipEventSynchronize, cuEventSynchronize, event); }
void mgpuEventRecord(word event, word stream) { CALL(hipEventRecord, cuEventRecord, event, stream); }

word mgpuMemAlloc(word size, word stream, uint8_t is_host_shared) {
  enum { ATTACH_GLOBAL = 1 };
  start();
  word address = 0;
  if (size && is_host_shared)
    CALL(hipMallocManaged, cuMemAllocManaged, (word)&address, size, ATTACH_GLOBAL);
  else if (size)
    CALL(hipMalloc, cuMemAlloc_v2, (word)&address, size);
  return address;
}

void mgpuMemFree(word address, word stream) {
  if (stream) mgpuStreamSynchronize(stream);
  CALL(hipFree, cuMemFree_v2, address);
}

void mgpuMemcpy(word to, word from, word size, word stream) {
#ifdef NVIDIA
  CALL(, cuMemcpyAsync, to, from, size, stream);
#else
  enum { DIRECTION_FROM_ADDRESSES = 4 };
  CALL(hipMemcpyAsync, , to, from, size, DIRECTION_FROM_ADDRESSES, stream);
#endif
}

void mgpuMemset16(word to, uint16_t value, word count, word stream) {
  CALL(hipMemsetD16Async, cuMemsetD16Async, to, value, count, stream);
}

void mgpuMemset32(word to, uint32_t value, word count, word stream) {
  CALL(hipMemsetD32Async, cuMemsetD32Async, to, value, count, stream);
}

// A ranked memref: `shape` holds its sizes, then its strides.
typedef struct {
  word allocated, aligned;
  int64_t offset, shape[];
} MemRef;

void mgpuMemHostRegisterMemRef(int64_t rank, const MemRef *memref, int64_t element_size) {
  start();
  int64_t last = 0;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (!memref->shape[axis]) return;
    last += (memref->shape[axis] - 1) * memref->shape[rank + axis];
  }
  word first = memref->aligned + memref->offset * element_size;
  CALL(hipHostRegister, cuMemHostRegister_v2, first, (last + 1) * element_size, 0);
}

void mgpuMemHostUnregisterMemRef(int64_t rank, const MemRef *memref, int64_t element_size) {
  CALL(hipHostUnregister, cuMemHostUnregister, memref->aligned + memref->offset * element_size);
}

// On AMD GPUs registered memory may have another address, for which MLIR's programs ask by these names.
typedef struct {
  word allocated, aligned;
  int64_t offset, size, stride;
} MemRef1d;

MemRef1d mgpuMemGetDeviceMemRef1dFloat(word allocated, word aligned, int64_t offset, int64_t size, int64_t stride) {
  word address;
  CALL(hipHostGetDevicePointer, cuMemHostGetDevicePointer_v2, (word)&address, aligned, 0);
  return (MemRef1d){address, address, offset, size, stride};
}

__attribute__((alias("mgpuMemGetDeviceMemRef1dFloat")))
MemRef1d mgpuMemGetDeviceMemRef1dInt32(word, word, int64_t, int64_t, int64_t);
