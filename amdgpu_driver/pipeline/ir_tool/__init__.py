"""The jobs that hold LLVM IR in llvmlite. They run as a program, since LLVM aborts on a fatal error."""
