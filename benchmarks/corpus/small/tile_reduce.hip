#include <hip/hip_runtime.h>
#include <hip/hip_cooperative_groups.h>

namespace cg = cooperative_groups;

template <unsigned Size>
__global__ void tile_sums(const unsigned* values, unsigned* sums) {
    const cg::thread_block block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<Size>(block);
    const unsigned i = block.group_index().x * block.size() + block.thread_rank();
    unsigned sum = values[i];
    for (unsigned step = Size / 2; step > 0; step /= 2) sum += tile.shfl_down(sum, step);
    if (tile.thread_rank() == 0) sums[i / Size] = sum;
}

hipError_t sum_tiles(const unsigned* values, unsigned* sums, unsigned blocks) {
    void* arguments[] = {&values, &sums};
    return hipLaunchCooperativeKernel(tile_sums<16>, dim3(blocks), dim3(256), arguments, 0, nullptr);
}
