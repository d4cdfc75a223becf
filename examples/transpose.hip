// Transposes a matrix through a tile of shared memory, with a kernel template.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

static void check(hipError_t status, const char* what) {
    if (status == hipSuccess) return;
    std::fprintf(stderr, "transpose: %s: %s\n", what, hipGetErrorString(status));
    std::exit(1);
}

template <typename T, int Tile>
__global__ void __launch_bounds__(Tile * Tile) transpose(const T* in, T* out, int side) {
    __shared__ T tile[Tile][Tile + 1];  // The spare column avoids bank conflicts.
    const int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(blockIdx.y * Tile + y) * side + blockIdx.x * Tile + x];
    __syncthreads();
    out[(blockIdx.x * Tile + y) * side + blockIdx.y * Tile + x] = tile[x][y];
}

int main() {
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || devices == 0) {
        std::puts("transpose: no GPU found, so the kernel was not run");
        return 0;
    }

    constexpr int side = 512, tile = 16;
    constexpr size_t bytes = side * side * sizeof(float);
    std::vector<float> in(side * side), out(side * side);
    std::iota(in.begin(), in.end(), 0.0f);

    float *device_in, *device_out;
    check(hipMalloc(&device_in, bytes), "allocating the input");
    check(hipMalloc(&device_out, bytes), "allocating the output");
    check(hipMemcpy(device_in, in.data(), bytes, hipMemcpyHostToDevice), "copying the input");
    transpose<float, tile><<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(device_in, device_out, side);
    check(hipGetLastError(), "launching the kernel");
    check(hipMemcpy(out.data(), device_out, bytes, hipMemcpyDeviceToHost), "reading the output");
    check(hipFree(device_in), "freeing the input");
    check(hipFree(device_out), "freeing the output");

    int wrong = 0;
    for (int row = 0; row < side; ++row)
        for (int column = 0; column < side; ++column) wrong += out[column * side + row] != in[row * side + column];
    std::printf("transpose: %d of %d results wrong\n", wrong, side * side);
    return wrong != 0;
}
