"""Every flag that configs/shortcuts.yaml lets through a two-step compile must leave it exact."""

import pytest
from compiling import BARE, driver
from sharing.reference import Reference, groups, write

from amdgpu_driver import datafiles

# A little of everything that a flag acts on, and calls into the device libraries, which the back end links.
SOURCE = (
    BARE
    + """
extern "C" __device__ float __ocml_sin_f32(float), __ocml_sqrt_f32(float);
extern "C" __device__ double __ocml_pow_f64(double, double);
extern "C" __device__ unsigned long __ockl_get_local_id(unsigned);
extern "C" __device__ int printf(const char *, ...);
enum Colour { red, green };
struct Shape { char tag; Colour colour; __device__ virtual int area() const { return tag + colour; } };
__device__ inline int pick(int n) {
  switch (n) { case 0: return 7; case 1: return 9; case 5: return 3; }
  return n;
}
__attribute__((noinline)) __device__ float mix(float a, float b) {
#pragma clang fp contract(off)
  return a * b + a / b;
}
__device__ int table[4] = {1, 2, 3, 4};
__global__ void k(float *x, double *d, _Complex float *z, Shape *shape, int n) {
  __attribute__((shared)) float tile[64];
  int lane = __ockl_get_local_id(0), local[9];
  for (int i = 0; i < n; i++) tile[i % 64] = x[i] * x[lane] + __ocml_sqrt_f32(x[n]), local[i % 9] = i;
  Shape own;
  x[0] = __ocml_sin_f32(tile[lane]) + mix(x[1], x[2]) + pick(local[n]);
  x[1] = (n ? shape : &own)->area() + table[n];
  *d = __ocml_pow_f64(d[1], d[2]) + (n + 1 > n) + (shape != nullptr);
  *z = z[1] + z[2];
  __hip_atomic_fetch_add(x, 1.f, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#ifdef PRINTS
  printf("%d\\n", n);
#endif
}
"""
)

# Each is given with -Xclang, after the driver's flags.
BATCHES = {
    "-O3": """-std=c++20 --gpu-max-threads-per-block=256 -fgpu-default-stream=per-thread
        -fclang-abi-compat=17 -fbracket-depth 999 -ftemplate-depth=99 -fconstexpr-depth=99
        -fconstexpr-steps=999 -fno-rtti -fchar8_t -fno-implicit-modules -fsized-deallocation -fgnu-keywords
        -fno-operator-names -fdeclspec -fno-signed-char -flax-vector-conversions=none
        -fgpu-approx-transcendentals -fgpu-allow-device-init -fhip-kernel-arg-name
        -fgpu-exclude-wrong-side-overloads -fno-cuda-host-device-constexpr -source-date-epoch 1 -nostdinc++
        -nostdsysteminc -nobuiltininc -isysroot / -fwrapv -fwrapv-pointer -c-isystem . -objc-isystem .
        -objcxx-isystem . -complex-range=basic -fatomic-remote-memory -fatomic-fine-grained-memory
        -fcoroutines -fatomic-ignore-denormal-mode -fexperimental-library -faligned-allocation
        -fno-access-control -fshort-enums -fstrict-flex-arrays=3 -ftrivial-auto-var-init=zero
        -ffp-contract=on""",
    "-O2 -mcode-object-version=5": """-ffp-contract=off -fdenormal-fp-math-f32=preserve-sign,preserve-sign
        -fdenormal-fp-math=preserve-sign,preserve-sign -fno-offload-uniform-block -fno-unroll-loops -pthread
        -fno-hip-fp32-correctly-rounded-divide-sqrt -relaxed-aliasing -ffunction-sections -fdata-sections
        -fno-plt -fno-delete-null-pointer-checks -mprefer-vector-width=128 -fno-use-init-array -fno-common
        -Qn -fmath-errno -fmerge-all-constants -fno-jump-tables -fstrict-enums -ftls-model=local-exec
        -fno-elide-constructors -fno-optimize-sibling-calls -fvisibility-inlines-hidden
        -fno-loop-interchange -munsafe-fp-atomics -mllvm -amdgpu-kernarg-preload-count=4
        -fno-inline-functions -mskip-rax-setup -fno-verbose-asm""",
    "-Os -g": """-ffp-contract=fast-honor-pragmas -funroll-loops -finline-functions -gno-column-info
        -funwind-tables=2 -stack-protector-buffer-size 4 -fstack-clash-protection -fno-char8_t
        -fms-extensions -fno-sized-deallocation -fno-gnu-keywords -gkey-instructions -foffload-uniform-block
        -fcomplex-arithmetic=improved""",
    "-O0 -gdwarf-4": "-mrelax-all -ggnu-pubnames -no-clear-ast-before-backend",
    "-O1 -DPRINTS -mprintf-kind=buffered": "-fno-inline -emit-llvm-uselists",
    "-Oz -gline-tables-only": "-O -Og -Oz -stack-protector 0",
}
# No device job of this clang can have these. Host and -fgpu-rdc passes are never split.
NEVER_SPLIT = {"-fgpu-rdc", "-pic-is-pie", "-tune-cpu ", "-aux-target-feature ", "-fcf-protection=*"}
OLDER_SPELLINGS = {"-nogpulib"}
COMMON = ("--cuda-device-only", "-nogpuinc", "--offload-arch=gfx1100,gfx942", "-c", "k.hip")


def flags_of(batch):
    return [*COMMON, *batch.split(), *(f"-Xclang={word}" for word in BATCHES[batch].split())]


@pytest.mark.parametrize("batch", BATCHES)
def test_two_steps_give_clangs_code(toolchain, tmp_path, used_cache, batch):
    write(tmp_path, {"k.hip": SOURCE})
    reference = Reference(toolchain, tmp_path, *flags_of(batch))
    assert reference.result.returncode == 0, reference.result.stderr
    explanation = reference.check(env=used_cache)
    assert groups(explanation) == "gfx1100 gfx942"
    assert "in one job" not in explanation
    assert "of its own" not in explanation


def test_the_batches_cover_the_table(toolchain, tmp_path):
    write(tmp_path, {"k.hip": ""})
    commands = [*map(flags_of, BATCHES), [*COMMON, "-nogpulib"]]
    words = {w.strip('"') for flags in commands for w in driver("-###", *flags, cwd=tmp_path).stderr.split()}
    roles = datafiles.load("configs/shortcuts.yaml")["cc1"]

    def is_covered(spelling):
        if spelling.endswith("*"):
            return any(word.startswith(spelling[:-1]) for word in words)
        return {spelling.strip().replace("[no-]", form) for form in ("", "no-")} <= words

    missing = {spelling for spelling in roles["code"] + roles["language"] if not is_covered(spelling)}
    assert missing - NEVER_SPLIT - OLDER_SPELLINGS == set()


@pytest.mark.parametrize(
    "flag", ["-ffp-contract=fast", "-ffast-math", "-fno-builtin", "-Wframe-larger-than=8"]
)
def test_a_flag_that_a_second_step_would_lose_keeps_the_compile_whole(toolchain, tmp_path, used_cache, flag):
    write(tmp_path, {"k.hip": SOURCE})
    flags = ["--cuda-device-only", "-nogpuinc", "--offload-arch=gfx90a", "-O2", flag, "-c", "k.hip"]
    assert "compiled in one job" in Reference(toolchain, tmp_path, *flags).check(env=used_cache)


UNROLLS = """
__global__ void k(int *x) {
#pragma unroll
  while (*x) asm volatile("s_barrier" ::: "memory");
}
"""
BACK_END_CASES = {
    "a warning": (UNROLLS, ""),
    "a warning turned off": (UNROLLS, "-Wno-pass-failed"),
    "a warning made an error": (UNROLLS, "-Wno-everything -Werror=pass-failed"),
    "a warning turned on by a pragma": (
        '#pragma clang diagnostic error "-Wpass-failed"' + UNROLLS,
        "-Wno-pass-failed",
    ),
    # Reading bitcode upgrades retired intrinsics, which clang's own back end never sees done.
    "a retired intrinsic": (
        '__device__ int inc(int *, int, int, int, bool) asm("llvm.amdgcn.atomic.inc.i32.p0");\n'
        "__global__ void k(int *x) { *x = inc(x, 1, 0, 0, false); }\n",
        "",
    ),
    "an intrinsic by its name": (
        '__device__ int first(int) asm("llvm.amdgcn.readfirstlane");\n'
        "__global__ void k(int *x) { *x = first(x[__builtin_amdgcn_workitem_id_x()]); }\n",
        "",
    ),
}


@pytest.mark.parametrize("name", BACK_END_CASES)
def test_the_back_end_says_and_does_what_clangs_does(toolchain, tmp_path, used_cache, name):
    text, flags = BACK_END_CASES[name]
    write(tmp_path, {"k.hip": BARE + text})
    common = ["--cuda-device-only", "-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-O2", "-c", "k.hip"]
    reference = Reference(toolchain, tmp_path, *common, *flags.split())
    assert ("pass-failed" in reference.result.stderr) == (UNROLLS in text and name != "a warning turned off")
    reference.check(env=used_cache)


def test_an_embedded_command_line_holds_none_of_the_drivers_own_flags(toolchain, tmp_path):
    write(tmp_path, {"k.hip": BARE + "__global__ void k() {}"})
    driver(*COMMON, "-nogpulib", "-Xclang=-fembed-bitcode=marker", "-o", "k.out", cwd=tmp_path)
    output = (tmp_path / "k.out").read_bytes()
    assert b"-fcuda-is-device" in output
    assert b"-dependency-file" not in output
