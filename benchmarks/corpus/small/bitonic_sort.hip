#include <algorithm>
#include <iostream>
#include <random>

#include "device_buffer.hpp"

__global__ void compare_exchange(unsigned* keys, unsigned run, unsigned distance) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ distance;
    if (partner < i) return;
    const unsigned low = min(keys[i], keys[partner]), high = max(keys[i], keys[partner]);
    const bool ascending = (i & run) == 0;
    keys[i] = ascending ? low : high;
    keys[partner] = ascending ? high : low;
}

int main() {
    std::vector<unsigned> keys(1 << 16);
    std::generate(keys.begin(), keys.end(), std::mt19937(7));
    DeviceBuffer<unsigned> device(keys);
    for (unsigned run = 2; run <= keys.size(); run *= 2)
        for (unsigned distance = run / 2; distance > 0; distance /= 2)
            compare_exchange<<<keys.size() / 256, 256>>>(device.data(), run, distance);
    keys = device.download();
    const bool sorted = std::is_sorted(keys.begin(), keys.end());
    std::cout << (sorted ? "sorted\n" : "not sorted\n");
    return !sorted;
}
