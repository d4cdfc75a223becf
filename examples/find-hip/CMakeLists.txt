# The style of ROCm's own libraries: HIP is compiled as C++, through the hip package's targets.
# cmake -B build -DCMAKE_CXX_COMPILER=hipcc -DCMAKE_PREFIX_PATH="$(hipconfig -R)" -DGPU_TARGETS=gfx90a
cmake_minimum_required(VERSION 3.21)
project(find_hip LANGUAGES CXX)
find_package(hip REQUIRED)

add_executable(saxpy ../saxpy.hip)
set_source_files_properties(../saxpy.hip PROPERTIES LANGUAGE CXX)
target_link_libraries(saxpy PRIVATE hip::device)

add_executable(count_gpus count_gpus.cpp)
target_link_libraries(count_gpus PRIVATE hip::host)
