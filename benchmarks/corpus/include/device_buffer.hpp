// The kind of support header that most HIP projects put in front of every file.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

#include <hip/hip_runtime.h>

#define HIP_CHECK(call)                                                                          \
    do {                                                                                         \
        const hipError_t status = (call);                                                        \
        if (status != hipSuccess)                                                                \
            throw std::runtime_error(std::string(#call ": ") + hipGetErrorString(status));       \
    } while (0)

constexpr unsigned blocks_for(std::size_t items, unsigned block) { return (items + block - 1) / block; }

template <typename T>
class DeviceBuffer {
public:
    explicit DeviceBuffer(std::size_t size) : size_(size) { HIP_CHECK(hipMalloc(&data_, size * sizeof(T))); }
    explicit DeviceBuffer(const std::vector<T>& values) : DeviceBuffer(values.size()) {
        HIP_CHECK(hipMemcpy(data_, values.data(), size_ * sizeof(T), hipMemcpyHostToDevice));
    }
    DeviceBuffer(const DeviceBuffer&) = delete;
    ~DeviceBuffer() { (void)hipFree(data_); }

    T* data() const { return data_; }
    std::size_t size() const { return size_; }
    std::vector<T> download() const {
        std::vector<T> values(size_);
        HIP_CHECK(hipMemcpy(values.data(), data_, size_ * sizeof(T), hipMemcpyDeviceToHost));
        return values;
    }

private:
    T* data_ = nullptr;
    std::size_t size_;
};
