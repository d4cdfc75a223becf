# What the driver knows about flags. Any other flag reaches clang untouched and in order.

driver:
  # Flags whose value is the next word, which must not be mistaken for a flag or an input.
  separate: [
    -o, -x, -A, -B, -D, -F, -G, -I, -L, -T, -U, -e, -l, -u, -z, -MF, -MJ, -MQ, -MT,
    -Xanalyzer, -Xassembler, -Xclang, -Xclangas, -Xcuda-fatbinary, -Xcuda-ptxas, -Xlinker, -Xpreprocessor,
    -arch, -ccc-gcc-name, -ccc-install-dir, -cxx-isystem, -dependency-dot, -dependency-file, -dumpdir,
    -fdebug-compilation-dir, -fmodules-user-build-path, -framework, -ftrapv-handler, -gen-cdb-fragment-path,
    -idirafter, -iframework, -imacros, -imultilib, -include, -include-pch, -iprefix, -iquote, -isysroot,
    -isystem, -isystem-after, -ivfsoverlay, -iwithprefix, -iwithprefixbefore, -iwithsysroot, -meabi, -mllvm,
    -mmlir, -module-dependency-dir, -mthread-model, -resource-dir, -rpath, -serialize-diagnostics, -specs,
    -stdlib++-isystem, -target, -vfsoverlay, -working-directory,
    --config, --define-macro, --for-linker, --force-link, --imacros, --include, --include-directory,
    --language, --library-directory, --no-system-header-prefix, --output, --param, --prefix,
    --print-file-name, --print-prog-name, --rtlib, --serialize-diagnostics, --std, --stdlib, --sysroot,
    --system-header-prefix, --undefine-macro,
    -Xcompiler, -Xfatbin, -Xnvlink, -Xptxas, -ccbin, -gencode,  # nvcc's
    --offload-arch, --no-offload-arch, --trace]
  separate_prefixes: [-Xarch_, -Xoffload-linker, -Xoffload-compiler, -Xopenmp-target]
  # Flags whose value may follow without a space or an equals sign.
  joined: [-MF, -MJ, -MQ, -MT, -D, -U, -L, -l, -o, -x]
  not_joined: [-object, -offload, -openmp]
  aliases:
    --output: -o
    --language: -x
    --define-macro: -D
    --undefine-macro: -U
    --library-directory: -L
    --compile: -c
    --assemble: -S
    --preprocess: -E
    --dependencies: -M
    --user-dependencies: -MM
    --verbose: -v
    --cuda-gpu-arch: --offload-arch
    --no-cuda-gpu-arch: --no-offload-arch
    --cuda-device-only: --offload-device-only
    --cuda-host-only: --offload-host-only
    --hip-device-lib-path: --rocm-device-lib-path
    -parallel-jobs: --offload-jobs
    -nocudainc: -nogpuinc
    --no-offload-inc: -nogpuinc
    -nocudalib: -nogpulib
    --no-offloadlib: -nogpulib
    -fcuda-rdc: -fgpu-rdc
    -fno-cuda-rdc: -fno-gpu-rdc
    --save-temps: -save-temps
  # hipcc's spellings, which clang refuses.
  respelt:
    --genco: --offload-device-only
    --amdgpu-target: --offload-arch
    --amdhsa-code-object-version: -mcode-object-version
  # Read by this driver, and never passed on.
  own: [
    --explain, --verify, --trace, --runtime, --spirv-bundle-id, --offload-jobs, --offload-arch, --no-offload-arch]
  # With one of these clang does not link.
  stops_before_link: [-c, -S, -E, -M, -MM, -fsyntax-only, --precompile, --analyze]
  # Where clang++ would guess otherwise: it reads .cu as CUDA, and .c as C++.
  languages: {.cu: hip, .c: c}
  # Libraries that come with the HIP runtime, and are found beside it.
  runtime_libraries: [amdhip64, hiprtc, amd_comgr, hsa-runtime64]
  # Questions that clang answers without compiling.
  probe_prefixes: [-print-, --print-, -dumpversion, -dumpmachine, --version, --help, -help, --autocomplete]
  # Work that clang's own driver process does, or that needs its new offload driver.
  clang_whole_prefixes: [
    --offload-new-driver, -foffload-lto, -foffload-via-llvm, -fopenmp-targets, --offload=, --offload-targets,
    -ccc-print-, -MJ, -gen-cdb-fragment-path, -gen-reproducer, -working-directory, -fproc-stat-report,
    -fdriver-only, --serialize-diagnostics, -serialize-diagnostics]

hipcc:
  languages: {.cu: hip, .cuh: hip, .c: c}
  cxx_suffixes: [.cpp, .cxx, .cc, .C]  # HIP too, unless HIP_COMPILE_CXX_AS_HIP=0
  swallowed_prefixes: [--hipcc, -use-staticlib, -use-sharedlib]
  # Answered with no compile.
  questions: [--short-version, --cxxflags, --ldflags]

# The file names of the programs that we can be put in front of, as patterns.
launcher:
  hipcc: 'hipcc(\.bin|\.pl)?'
  clang: '(.*[-_])?(amd)?clang(\+\+)?([-_][\w.-]*\d|[-_]\w+(\.sh)?|\.sh)?'
  ours: amdgpu-driver
  # These run as they were called.
  others: '(.*-)?(gcc|g\+\+|cc|c\+\+|gfortran)(-[\d.]+)?|nvcc|nvc\+\+|icp?x|mpi(cc|cxx|c\+\+)|CC|s?ccache|distcc'
