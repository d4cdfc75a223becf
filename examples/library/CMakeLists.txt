# cmake -B build -DCMAKE_HIP_COMPILER=amdgpu-driver -DCMAKE_HIP_ARCHITECTURES="gfx90a;gfx1100"
cmake_minimum_required(VERSION 3.21)
project(scale LANGUAGES CXX HIP)

add_library(scale_kernels scale.hip)
add_executable(scale main.cpp)
target_link_libraries(scale PRIVATE scale_kernels)
