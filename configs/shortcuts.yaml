# Where the shortcuts are known to keep clang's output.

# The flags of a `clang -cc1` job, by role. An allow-list: a job with a flag that is not here runs the
# plain way and is not cached. A name ending in a space takes the next word as its value; one ending in
# `*` is a prefix; `-f[no-]x` stands for both forms.
cc1:
  action: [-emit-obj, -emit-llvm-bc, -emit-llvm, -S, -fsyntax-only]
  output: ["-o "]
  dependency: ["-dependency-file ", "-MT ", -MP, -sys-header-deps]
  search: [
    "-I ", "-iquote ", "-isystem ", "-cxx-isystem ", "-idirafter ", "-internal-isystem ",
    "-internal-externc-isystem "]
  include: ["-include "]
  macro: ["-D ", "-U ", -D*, -U*]
  # Names the unit or its folder, and so has no part in a header shared between units.
  unit: [
    "-main-file-name ", -cuid=*, -fdebug-compilation-dir=*, -fcoverage-compilation-dir=*, "-dumpdir "]
  prefix_map: [-fmacro-prefix-map=*, -fdebug-prefix-map=*, -fcoverage-prefix-map=*]
  target: ["-target-cpu ", "-target-feature "]
  library: ["-mlink-builtin-bitcode ", "-mlink-bitcode-file "]
  fat_binary: ["-fcuda-include-gpubinary "]
  warning: [-W*, -w, -pedantic, -pedantic-errors]
  display: [
    "-ferror-limit ", "-f[no-]color-diagnostics", "-f[no-]caret-diagnostics", -fmessage-length=*,
    -fansi-escape-codes, -fno-show-column, -fno-diagnostics-show-option, -fno-diagnostics-fixit-info,
    -fdiagnostics-show-template-tree, -ftemplate-backtrace-limit=*, -fmacro-backtrace-limit=*,
    -fconstexpr-backtrace-limit=*, -fno-spell-checking, -fno-elide-type, -fno-diagnostics-show-line-numbers]
  # Read by the front end alone. The back end warns about some of these, so it is not given them.
  language: [
    -std=*, --gpu-max-threads-per-block=*, -fgpu-default-stream=*, -fclang-abi-compat=*, -fgnuc-version=*,
    "-fbracket-depth ", -ftemplate-depth=*, -fconstexpr-depth=*, -fconstexpr-steps=*,
    -fdeprecated-macro, -fskip-odr-check-in-gmf, -fno-rtti, -fno-implicit-modules, "-f[no-]char8_t",
    "-f[no-]sized-deallocation", "-f[no-]gnu-keywords", -fno-operator-names, -fms-extensions, -fdeclspec,
    -fno-signed-char, -flax-vector-conversions=*, -fgpu-approx-transcendentals, -fgpu-allow-device-init,
    -fgpu-exclude-wrong-side-overloads, -fno-cuda-host-device-constexpr, -fhip-kernel-arg-name,
    "-source-date-epoch ", -nostdinc++, -nostdsysteminc, -nobuiltininc, "-isysroot ", -fwrapv, -fwrapv-pointer,
    "-c-isystem ", "-objc-isystem ", "-objcxx-isystem ", -complex-range=*, -fcomplex-arithmetic=*,
    -fatomic-remote-memory, -fatomic-fine-grained-memory, -fatomic-ignore-denormal-mode,
    -fexperimental-library, -fcoroutines, -faligned-allocation, -fno-access-control, -nogpulib, --no-offloadlib,
    -fshort-enums, -fstrict-flex-arrays=*, -ftrivial-auto-var-init=*]
  # Reaches the back end whole when the compile is done in two steps.
  code: [
    -cc1, "-triple ", "-aux-triple ", "-aux-target-cpu ", "-aux-target-feature ", "-tune-cpu ", "-resource-dir ",
    -O0, -O1, -O2, -O3, -Os, -Oz, -Og, -O, -disable-free, "-[no-]clear-ast-before-backend",
    -disable-llvm-verifier, -discard-value-names, -emit-llvm-uselists, "-mrelocation-model ", "-pic-level ",
    -pic-is-pie, -fhalf-no-semantic-interposition, -mframe-pointer=*, -fmath-errno, -fno-rounding-math,
    -mconstructor-aliases, -funwind-tables=*, -fcuda-is-device, -fno-threadsafe-statics,
    -fcuda-allow-variadic-functions, -fvisibility=*, -fvisibility-inlines-hidden,
    -fapply-global-visibility-to-externs, -debugger-tuning=*, -fno-autolink, -fhip-new-launch-api,
    -fcxx-exceptions, -fexceptions, -vectorize-loops, -vectorize-slp, -faddrsig, -fdwarf2-cfi-asm, -fgpu-rdc,
    -mcode-object-version=*, -ffp-contract=on, -ffp-contract=off, -ffp-contract=fast-honor-pragmas,
    -fdenormal-fp-math-f32=*, -fdenormal-fp-math=*, -munsafe-fp-atomics, "-f[no-]offload-uniform-block",
    -fno-hip-fp32-correctly-rounded-divide-sqrt, "-f[no-]unroll-loops", -fno-loop-interchange, -pthread,
    -relaxed-aliasing, -ffunction-sections, -fdata-sections, "-stack-protector ",
    "-stack-protector-buffer-size ", -fstack-clash-protection, -fcf-protection=*, -fno-plt, -mrelax-all,
    -mprintf-kind=*, -fno-inline, -fno-inline-functions, -finline-functions, -fno-delete-null-pointer-checks,
    -debug-info-kind=*, -dwarf-version=*, -gkey-instructions, -gno-column-info, -fno-verbose-asm,
    -mprefer-vector-width=*, "-mllvm ", -fno-use-init-array, -mskip-rax-setup, -fno-common, -Qn,
    -fmerge-all-constants, -fno-jump-tables, -fstrict-enums, -ftls-model=*, -fno-elide-constructors,
    -fno-optimize-sibling-calls, -ggnu-pubnames]
  # Lost on the way to a separate back end, so each target is compiled in one job.
  fused: [
    -ffp-contract=fast, -ffast-math, -ffinite-math-only, -menable-no-infs, -menable-no-nans, -fapprox-func,
    -funsafe-math-optimizations, -fno-signed-zeros, -mreassociate, -freciprocal-math, -frounding-math,
    -ffp-exception-behavior=*, -fno-builtin*, -mno-amdgpu-ieee, -Ofast, -R*, -fembed-bitcode=marker,
    -disable-llvm-passes, "-mthread-model ", -fwarn-stack-size=*]
  # Can be cached as one job, but no other shortcut is known to keep its output.
  whole: [
    -fopenmp, -fopenmp-simd, -fopenmp-version=*, -fsanitize=*, -fsanitize-recover=*, -fsanitize-trap=*,
    -fsanitize-merge=*, -fsanitize-address-*, -fno-sanitize-*, -fno-assume-sane-operator-new, -mcmodel=*,
    -mlarge-data-threshold=*, -foffload-implicit-host-device-templates, -fgpu-defer-diag, -debug-info-macro,
    -fno-eliminate-unused-debug-types, -femit-all-decls, -fkeep-static-consts, --compress-debug-sections=*,
    -ffreestanding, -fdiagnostics-absolute-paths, -fdiagnostics-show-note-include-stack,
    "-fdiagnostics-format ", -Wunused-macros, -Weverything, -Wsystem-headers, -fdebug-types-section,
    -cl-*, -finclude-default-header, -fdeclare-opencl-builtins, -debug-info-kind=unused-types,
    -fdelayed-template-parsing, "-ftabstop ", -fdebug-info-for-profiling, -gsimple-template-names=*,
    -debug-forward-template-params]
  # Names a file that is read: as `whole`, with the file's contents in the key.
  reads_file: [-fsanitize-system-ignorelist=*, -fsanitize-ignorelist=*]

# Headers that may be precompiled. Each is the same with and without (tests/reuse/test_headers.py);
# a name ending in `/` covers a library.
precompiled_headers: [
  algorithm, any, array, atomic, bit, bitset, cassert, cctype, cerrno, cfenv, cfloat, charconv, chrono,
  cinttypes, climits, clocale, cmath, complex, concepts, condition_variable, csignal, cstdarg, cstddef,
  cstdint, cstdio, cstdlib, cstring, ctime, cwchar, deque, exception, filesystem, forward_list, fstream,
  functional, future, initializer_list, iomanip, ios, iosfwd, iostream, istream, iterator, limits, list,
  locale, map, memory, mutex, new, numbers, numeric, optional, ostream, queue, random, ratio, regex, set,
  shared_mutex, span, sstream, stack, stdexcept, streambuf, string, string_view, system_error, thread, tuple,
  type_traits, typeindex, typeinfo, unordered_map, unordered_set, utility, valarray, variant, vector,
  assert.h, ctype.h, errno.h, fcntl.h, float.h, getopt.h, inttypes.h, limits.h, math.h, pthread.h, signal.h,
  stdarg.h, stdbool.h, stddef.h, stdint.h, stdio.h, stdlib.h, string.h, time.h, unistd.h, sys/stat.h,
  sys/time.h, sys/types.h,
  hip/hip_runtime.h, hip/hip_runtime_api.h, hip/hip_fp16.h, hip/hip_bf16.h, hip/hip_bfloat16.h,
  hip/hip_fp8.h, hip/hip_complex.h, hip/hip_cooperative_groups.h, hip/hip_vector_types.h, hip/hip_ext.h,
  hip/hip_math_constants.h, hip/hip_version.h, hip/hip_common.h, hip/hiprtc.h,
  rocprim/, hipcub/, thrust/]

# Likewise, and found only by run-time compilation (tests/rtc/test_rtc.py).
precompiled_prelude: amdgpu_driver_rtc.h

# Whether each is defined in a HIP compile on Linux. No header above changes that, so a condition on these
# ahead of a file's includes can be followed (tests/reuse/test_conditions.py checks each against clang).
platform_macros: {
  __clang__: true, __cplusplus: true, __HIP__: true, __HIPCC__: true,
  _WIN32: false, _WIN64: false, _MSC_VER: false, __MINGW32__: false, __CYGWIN__: false, __APPLE__: false,
  __NVCC__: false, __CUDACC__: false, __HIP_PLATFORM_NVIDIA__: false, __HIP_PLATFORM_NVCC__: false}
