# CXX=hipcc meson setup build -Dcpp_args=--offload-arch=gfx90a
project('scale', 'cpp', default_options: ['buildtype=release'])

# Meson has no HIP language and does not know the suffix, so the file gets one that hipcc takes for HIP.
kernels = import('fs').copyfile('scale.hip', 'scale.cpp')
executable('scale', 'main.cpp', link_with: static_library('scale_kernels', kernels))
