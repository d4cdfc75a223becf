# How clang's flags are put to NVIDIA's compilers. A key is a flag as typed, or its name without a value.

# For nvcc and NVRTC alike.
device:
  -ffast-math: [--use_fast_math]
  -Ofast: [--use_fast_math]
  -ffp-contract=off: [--fmad=false]
  -fgpu-flush-denormals-to-zero: [--ftz=true]
  -fcuda-flush-denormals-to-zero: [--ftz=true]
  -fno-hip-fp32-correctly-rounded-divide-sqrt: [--prec-div=false, --prec-sqrt=false]
  -gline-tables-only: [--generate-line-info]
  -w: [-w]

# For nvcc, in addition. Any other flag reaches nvcc as it is, which hands on to the host compiler those
# that it does not know.
nvcc:
  -ffast-math: [-Xcompiler=-ffast-math]
  -Ofast: [-Xcompiler=-Ofast]
  -Os: [-Xcompiler=-Os]
  -Oz: [-Xcompiler=-Os]
  -Og: [-Xcompiler=-Og]
  -O: [-O1]
  -ffp-contract=off: [-Xcompiler=-ffp-contract=off]
  -ffp-contract=fast-honor-pragmas: []
  -Werror: [--Werror=all-warnings, -Xcompiler=-Werror]
  -fgpu-rdc: [-rdc=true]
  -fno-gpu-rdc: [-rdc=false]
  -fgpu-default-stream=per-thread: [--default-stream=per-thread]
  -fgpu-default-stream=legacy: [--default-stream=legacy]
  -Rpass-analysis=kernel-resource-usage: [--resource-usage]
  --offload-compress: [-Xfatbin=-compress-all]

# What clang allows in HIP without being asked.
like_clang: [--expt-relaxed-constexpr, --extended-lambda]

# These mean something only to clang or to an AMD GPU. A name that ends in * is a prefix.
ignored: [
  -Xarch_gfx*, -Xarch_amdgcnspirv, -mllvm, -mcumode, -mno-cumode, -mwavefrontsize64, -mno-wavefrontsize64,
  -munsafe-fp-atomics, -mno-unsafe-fp-atomics, -mcode-object-version, -mprintf-kind, -mamdgpu-*, -mno-amdgpu-*,
  -fatomic-*, -fno-atomic-*, -fhip-*, -fno-hip-new-launch-api, -fno-gpu-flush-denormals-to-zero,
  -foffload-uniform-block, -fno-offload-uniform-block, -fgpu-approx-transcendentals, --gpu-max-threads-per-block,
  -cuid, -fuse-cuid, --hip-*, --rocm-*, --cuda-path, --no-offload-*, --offload-new-driver, --driver-mode,
  --offload-compression-level, -nogpulib, -nogpuinc, -fcolor-diagnostics, -fno-color-diagnostics, -ferror-limit,
  -Qunused-arguments, -Wno-unused-command-line-argument, --rtlib, -rtlib, --unwindlib, -unwindlib,
  --start-no-unused-arguments, --end-no-unused-arguments]

# NVRTC has no host side and always optimises.
ignored_by_nvrtc: [-O, -O0, -O1, -O2, -O3, -Os, -Oz, -Og, -W*, -g, -c, -fPIC, -fpic, -ffp-contract, --offload-device-only]

# nvcc has nothing that does the same.
refused: [
  -emit-llvm, -fsyntax-only, --offload-host-only, -Xclang, -Xarch_device, --emit-static-lib, --precompile,
  --analyze]

# A compile is cached only if its flags are all here: none reads or writes a file that the cache does not
# know of. `separate` take the next word as their value, and `patterns` are regular expressions.
cached:
  nvcc:
    separate: [-ccbin, --compiler-bindir, -Xcompiler, --compiler-options, -gencode, -MF, -MT, -L, -l, -maxrregcount]
    patterns: [
      --forward-unknown-to-host-compiler, --expt-relaxed-constexpr, '--(expt-)?extended-lambda', --ptx, --fatbin,
      '-(ccbin|-compiler-bindir|Xcompiler|-compiler-options|gencode)=.*', '-MM?D', -G, --device-debug,
      '--?use_fast_math', '--?(fmad|ftz|prec-div|prec-sqrt|rdc)=\w+', --generate-line-info, -lineinfo,
      '--default-stream=[\w-]+', '--Werror=[\w,-]+', --resource-usage, '--?maxrregcount=\d+',
      '--?diag-suppress=[\w,]+', '--?allow-unsupported-compiler', -Xfatbin=-compress-all,
      '-(Xptxas|-ptxas-options)=(-v|-O\d)', '-[lL].+', -shared]
  host:
    separate: [-D, -U, -I, -isystem, -iquote, -include, -x, -o, -Xlinker]
    patterns: [
      '-[DU].+', '-I(?![-=$]).+', '-i(system|quote)(?![=$]).+', -c, -E, -w, '-O\w*', '-g(gdb)?\d?', '-gdwarf(-\d)?',
      '-std=[\w+]+', '-W(?![ap],|.*missing-include-dirs).+', '-pedantic(-errors)?', -pthread, -pipe,
      '-m(?!.*native)[\w=.+-]+', '-f(no-)?(PIC|pic|PIE|pie|plt|semantic-interposition|exceptions|rtti|openmp)',
      '-f(no-)?(fast-math|math-errno|finite-math-only|strict-aliasing|wrapv|permissive|(un)?signed-char)',
      '-f(no-)?(omit-frame-pointer|unroll-loops|(function|data)-sections|stack-protector[\w-]*|inline)',
      '-f(visibility[\w=-]+|fp-contract=\w+|cf-protection(=\w+)?|stack-clash-protection|sanitize=[\w,-]+)',
      '-f(file|debug|macro)-prefix-map=.*', '-fdiagnostics-color(=\w+)?', '-fmax-errors=\d+']
