# Inputs that hold device code only, and the runtimes that the output can be for.

# The first is the default. As in IREE, `amdgpu` alone means the HSA runtime without HIP.
runtimes:
  hip: [rocm, amdgpu-hip, amdgpu-rocm]
  hsa: [amdgpu, amdgpu-hsa]

# Languages, by the names that -x takes.
suffixes: {.ll: ir, .bc: ir, .mlir: mlir, .s: assembler, .S: assembler-with-cpp, .cl: cl}

# mlir-opt's passes. CHIP stands for the processor.
mlir:
  first: [gpu-launch-sink-index-computations, gpu-kernel-outlining, convert-linalg-to-loops,
          convert-vector-to-scf, memref-expand, expand-strided-metadata, lower-affine, convert-scf-to-cf]
  # In each gpu.module. The conversion runs again for what the vector transfers become.
  amd: [&rocdl "convert-gpu-to-rocdl{chipset=CHIP runtime=HIP}", convert-vector-to-llvm, *rocdl,
        reconcile-unrealized-casts]
  nvidia: [convert-gpu-to-nvvm, convert-vector-to-llvm, convert-gpu-to-nvvm, reconcile-unrealized-casts]
  # gpu.alloc and gpu.memcpy can be lowered only in their asynchronous form.
  streams: ["func.func(gpu-async-region)"]
  host: [convert-vector-to-llvm, gpu-to-llvm, convert-math-to-llvm, convert-math-to-libm, convert-to-llvm,
         reconcile-unrealized-casts]
