#include <cmath>
#include <hip/hip_runtime.h>

struct Option {
    double spot, strike, years;
};

__host__ __device__ inline double normal_cdf(double x) { return 0.5 * std::erfc(-x * M_SQRT1_2); }

__host__ __device__ double call_price(Option option, double rate, double volatility) {
    const double spread = volatility * std::sqrt(option.years);
    const double d1 = (std::log(option.spot / option.strike) + rate * option.years) / spread + spread / 2;
    return option.spot * normal_cdf(d1) - option.strike * std::exp(-rate * option.years) * normal_cdf(d1 - spread);
}

__global__ void price(const Option* options, double* prices, int n, double rate, double volatility) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) prices[i] = call_price(options[i], rate, volatility);
}

void price_all(const Option* options, double* prices, int n) {
    price<<<(n + 127) / 128, 128>>>(options, prices, n, 0.02, 0.3);
}
