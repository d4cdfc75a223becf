# Where installs of HIP keep their parts. A name that ends in * stands for every match, newest first.

oldest: {clang: 19, hip: 6}

# Variables that name one part, in order of precedence.
variables:
  root: [ROCM_PATH]
  hip: [HIP_PATH]
  clang: [HIP_CLANG_PATH]
  device_libraries: [HIP_DEVICE_LIB_PATH, DEVICE_LIB_PATH]

# Roots to try when none is named. The first complete one wins.
roots:
  - {name: the active conda environment, variable: CONDA_PREFIX}
  - {name: TheRock's wheel, package: _rocm_sdk_core}
  - {name: around the hipcc on PATH, program: hipcc}
  - {name: AMD's packages, path: /opt/rocm}
  - {name: TheRock's packages, path: /opt/rocm/core-*}
  - {name: AMD's versioned packages, path: /opt/rocm-*}
  - {name: built from source, path: /usr/local}
  - {name: the distribution's packages, path: /usr}

# {llvm} is the folder above the compiler's, and {resources} its resource folder.
parts:
  clang:
    - "{root}/bin"  # conda-forge, the portable toolchain
    - "{root}/lib/llvm/bin"  # ROCm 6.2 on, TheRock, Arch
    - "{root}/llvm/bin"  # older ROCm
    - "{root}/lib64/rocm/llvm/bin"  # Fedora
    - "{root}/lib/llvm-*/bin"  # Debian, Ubuntu
  device_libraries:
    - "{root}/amdgcn/bitcode"  # ROCm, Arch
    - "{root}/lib/llvm/amdgcn/bitcode"  # TheRock
    - "{root}/lib/amdgcn/bitcode"  # conda-forge
    - "{resources}/lib/amdgcn/bitcode"
    - "{resources}/amdgcn/bitcode"  # Fedora, Debian 13, Ubuntu
    - "{llvm}/amdgcn/bitcode"  # Spack
    - "{root}/lib/{machine}-linux-gnu/amdgcn/bitcode"  # Debian 12
  runtime:
    - "{root}/lib"
    - "{root}/lib64"
    - "{root}/lib/{machine}-linux-gnu"

# Where clang reads HIP's version.
version_files: [share/hip/version, bin/.hipVersion]

system:
  # clang searches the include folder of each before HIP's.
  prefixes: [/usr/local, /usr]
  # With none of these, the portable toolchain brings its own C and C++ libraries.
  cxx_headers:
    - /usr/include/c++/*
    - /opt/rh/gcc-toolset-*/root/usr/include/c++/*
    - /usr/lib/gcc/x86_64-pc-linux-gnu/*/include/g++-v*
  # Folders whose listings are GCC's versions.
  gcc: [/usr/lib/gcc/*, /usr/lib64/gcc/*]

nvidia:
  # Tried after the portable CUDA, CUDA_HOME and the nvcc on PATH. {site} is Python's site-packages.
  cuda_roots: [/usr/local/cuda, /usr/local/cuda-*, /opt/cuda, "{site}/nvidia/cu*"]
  # Where a root keeps include/ and its libraries: NVIDIA's packages and wheels, then conda-forge's.
  cuda_prefixes: ["{root}", "{root}/targets/*"]
  nvrtc: ["{prefix}/lib64/libnvrtc.so.*", "{prefix}/lib/libnvrtc.so.*", "{prefix}/lib/{machine}-linux-gnu/libnvrtc.so.*"]
  hip_roots: [/opt/rocm, /opt/rocm-*]
  # CUDA 13 dropped fields and changed functions that earlier HIP headers name.
  oldest_hip_for_cuda: {"13": 7}
