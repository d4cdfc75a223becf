#include <rocprim/rocprim.hpp>

#include "device_buffer.hpp"

void prefix_sums(const DeviceBuffer<int>& in, DeviceBuffer<int>& out) {
    size_t bytes = 0;
    HIP_CHECK(rocprim::inclusive_scan(nullptr, bytes, in.data(), out.data(), in.size(), rocprim::plus<int>()));
    DeviceBuffer<char> scratch(bytes);
    HIP_CHECK(rocprim::inclusive_scan(scratch.data(), bytes, in.data(), out.data(), in.size(), rocprim::plus<int>()));
}
