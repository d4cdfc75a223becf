"""Plans for inputs that hold GPU code and no HIP: LLVM IR, MLIR, AMDGPU assembly and OpenCL C.

per target:  (MLIR -> IR) -> (check IR) -> clang's own jobs for amdgcn-amd-amdhsa, which end in lld
then:        bundle -> (for an MLIR program: host code, runtime, link)
"""
