#include <hip/hip_runtime.h>
#include <hipcub/hipcub.hpp>

constexpr int threads = 128, items = 4;

__global__ void __launch_bounds__(threads) sort_tiles(unsigned* keys) {
    using Sort = hipcub::BlockRadixSort<unsigned, threads, items>;
    __shared__ Sort::TempStorage storage;
    unsigned* tile = keys + blockIdx.x * threads * items;
    unsigned mine[items];
    hipcub::LoadDirectBlocked(threadIdx.x, tile, mine);
    Sort(storage).Sort(mine);
    hipcub::StoreDirectBlocked(threadIdx.x, tile, mine);
}

void sort_each_tile(unsigned* keys, int tiles) { sort_tiles<<<tiles, threads>>>(keys); }
