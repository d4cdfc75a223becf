#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/sequence.h>
#include <thrust/transform_reduce.h>

#include <cmath>
#include <iostream>

struct Square {
    __host__ __device__ float operator()(float x) const { return x * x; }
};

int main() {
    thrust::device_vector<float> values(1000);
    thrust::sequence(values.begin(), values.end());
    const float squares = thrust::transform_reduce(values.begin(), values.end(), Square(), 0.0f, thrust::plus<float>());
    std::cout << "norm " << std::sqrt(squares) << '\n';
}
