#include <hip/hip_runtime.h>
#include <hip/hip_complex.h>

#include <fstream>
#include <string>
#include <vector>

__global__ void escape_times(unsigned char* pixels, int side) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    const hipFloatComplex c = make_hipFloatComplex(3.0f * x / side - 2, 3.0f * y / side - 1.5f);
    hipFloatComplex z = c;
    int steps = 0;
    for (; steps < 255 && hipCabsf(z) < 2; ++steps) z = hipCaddf(hipCmulf(z, z), c);
    pixels[y * side + x] = steps;
}

int main(int argc, char** argv) {
    const int side = 16 * (argc > 1 ? std::stoi(argv[1]) : 64);
    std::vector<char> image(side * side);
    unsigned char* pixels;
    if (hipMalloc(&pixels, image.size()) != hipSuccess) return 1;
    escape_times<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(pixels, side);
    if (hipMemcpy(image.data(), pixels, image.size(), hipMemcpyDeviceToHost) != hipSuccess) return 1;
    std::ofstream file("mandelbrot.pgm", std::ios::binary);
    file << "P5 " << side << ' ' << side << " 255\n";
    return !file.write(image.data(), image.size());
}
