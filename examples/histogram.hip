// Counts letters into a __device__ array, through a __constant__ table that the host fills.
#include <hip/hip_runtime.h>

#include <cctype>
#include <cstdio>
#include <cstdlib>

static void check(hipError_t status, const char* what) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "histogram: %s: %s\n", what, hipGetErrorString(status));
    std::exit(1);
}

constexpr int bins = 27;  // a to z, then everything else

__constant__ unsigned char bin_of[256];
__device__ unsigned counts[bins];

__global__ void count(const unsigned char* text, unsigned length) {
    for (unsigned i = threadIdx.x; i < length; i += blockDim.x) atomicAdd(&counts[bin_of[text[i]]], 1u);
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("histogram: no GPU found, so the kernel was not run");
        return 0;
    }

    const unsigned char text[] = "The quick brown fox jumps over the lazy dog";
    unsigned char table[256], *device_text;
    unsigned expected[bins] = {}, found[bins];
    for (int c = 0; c < 256; ++c) table[c] = std::isalpha(c) ? std::tolower(c) - 'a' : bins - 1;
    for (unsigned char c : text) ++expected[table[c]];

    check(hipMemcpyToSymbol(HIP_SYMBOL(bin_of), table, sizeof table), "copying the table");
    check(hipMalloc(&device_text, sizeof text), "allocating the text");
    check(hipMemcpy(device_text, text, sizeof text, hipMemcpyHostToDevice), "copying the text");
    count<<<1, 64>>>(device_text, sizeof text);
    check(hipGetLastError(), "launching the kernel");
    check(hipMemcpyFromSymbol(found, HIP_SYMBOL(counts), sizeof found), "reading the counts");
    check(hipFree(device_text), "freeing the text");

    int wrong = 0;
    for (int bin = 0; bin < bins; ++bin) wrong += found[bin] != expected[bin];
    std::printf("histogram: %d of %d bins wrong\n", wrong, bins);
    return wrong != 0;
}
