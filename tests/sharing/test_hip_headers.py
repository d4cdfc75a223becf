"""What differs by target inside HIP's headers must split a unit's targets if, and only if, it is used."""

import pytest
from caching import driver_after
from compiling import DRIVER, clang, driver, run
from sharing.reference import ANY, FAILS, THOROUGH, Case, check, groups, write

# The leader has wave32; the other has wave64, its own fp8, its own clock and no textures.
TARGETS = "gfx1100,gfx942"
TOGETHER, APART = "gfx1100 gfx942", "gfx1100 | gfx942"
FLAGS = ("--cuda-device-only", "-O1", "-c")
RUNTIME = "#include <hip/hip_runtime.h>\n"
EXTRAS = RUNTIME + "".join(
    f"#include <hip/hip_{name}.h>\n" for name in ("fp16", "bf16", "cooperative_groups")
)


def kernel(body):
    return f"__global__ void k(float *x, int n) {{\n{body}\n}}\n"


def case(text, expected, flags="", start=RUNTIME, **rest):
    return Case(start + text, expected, flags, **{"targets": TARGETS, **rest})


SUM = "for (int i = 0; i < n; i++) x[i] += x[i + n];"
PLAIN = kernel("x[threadIdx.x] = sinf(x[blockIdx.x]); __syncthreads();")

CASES = {
    "nothing that differs": case(
        "int lanes(hipDeviceProp_t *p, hipDeviceProp_t q) { return p->warpSize + q.warpSize; } // clock()\n"
        + kernel(
            'x[0] = __hadd(__half(x[1]), __half(x[2])); x[1] = __hip_bfloat16(x[3]); printf("warpSize");'
        ),
        TOGETHER,
        start=EXTRAS,
    ),
    "warpSize in a template argument": case(
        "template <int N> struct Row { char cells[N]; };\n" + kernel("*x = sizeof(Row<warpSize>);"), APART
    ),
    "warpSize in a static_assert": case("static_assert(warpSize == 32);\n", FAILS),
    "warpSize in a default argument": case(kernel("*x = __shfl_down(*x, 1);"), APART),
    "warpSize in a system header": case(
        "#include <lanes.h>\n" + kernel("*x = lanes;"),
        APART,
        "-isystem lib",
        files=(("lib/lanes.h", "constexpr int lanes = warpSize;\n"),),
    ),
    "warpSize behind a macro in a pragma": case(
        "#define STEP warpSize / 16\n" + kernel(f"#pragma unroll STEP\n{SUM}"), APART
    ),
    "warpSize after a line that ends in a dot": case(
        kernel("*x =\n#pragma region Lanes.\nwarpSize;\n#pragma endregion"), APART
    ),
    "a function that asks __has_builtin": case(kernel("*x = clock();"), APART),
    "a function reached by its symbol": case(
        '__device__ unsigned place() asm("_Z6__smidv");\n' + kernel("*x = place();"), APART
    ),
    "an atomic": case(
        kernel("unsafeAtomicAdd((double *)x, 1.);"), "gfx1100 | gfx90a", targets="gfx1100,gfx90a"
    ),
    "a texture": case("__device__ float f(hipTextureObject_t t) { return tex1D<float>(t, 0); }\n", FAILS),
    "a macro of HIP's in a pragma": case(kernel(f"#pragma unroll HW_ID_SE_ID_SIZE\n{SUM}"), APART),
    "a macro that only the other has": case("int XCC_ID;\n", FAILS),
    "a macro that breaks only the other's branch": case(PLAIN, FAILS, start="#define xcc_id 3\n" + RUNTIME),
    "a pragma that breaks only the other's branch": case(
        PLAIN, FAILS, start="#pragma GCC poison xcc_id\n" + RUNTIME
    ),
    "wave64 on a wave32 processor": case(PLAIN, FAILS, "-mwavefrontsize64"),
    "fp16 atomics": case(kernel("unsafeAtomicAdd((__half2 *)x, __half2(1.f, 2.f));"), APART, start=EXTRAS),
    "fp8": case(
        kernel("*x = float(__hip_fp8_e4m3_fnuz(x[1]));"), APART, start="#include <hip/hip_fp8.h>\n" + RUNTIME
    ),
    "a member of a class that is never named": case(
        kernel("*x = cooperative_groups::coalesced_threads().size();"), APART, start=EXTRAS
    ),
    "a type after an arrow": case(
        "__device__ auto all() -> lane_mask { return -1; }\n" + kernel("*x = all();"), APART, start=EXTRAS
    ),
    "a type after a lambda's arrow": case(
        kernel(
            '#pragma clang diagnostic ignored "-Wc++23-extensions"\n*x = [&]->lane_mask { return -1; }();'
        ),
        APART,
        start=EXTRAS,
    ),
    "a typedef that only one agrees with": case("int i;\ntypedef unsigned lane_mask;\n", FAILS, start=EXTRAS),
    "rocPRIM's wave size": case(
        "#include <rocprim/intrinsics/thread.hpp>\n"
        + kernel("*x = rocprim::lane_id() % rocprim::arch::wavefront::min_size();"),
        APART,
    ),
    "a declaration that breaks only the other's branch": case(
        PLAIN, FAILS, start='extern "C" int __builtin_amdgcn_s_memtime;\n' + RUNTIME
    ),
    "-O0": case(PLAIN, ANY, "-O0"),
    "-g": case(PLAIN, ANY, "-g"),
}
ALSO_COLD = ("a macro of HIP's in a pragma",)
ONLY_IF_THOROUGH = (
    *(
        "warpSize in a static_assert",
        "warpSize in a system header",
        "warpSize after a line that ends in a dot",
    ),
    *("an atomic", "fp8", "fp16 atomics", "a macro that only the other has", "wave64 on a wave32 processor"),
    *(
        "a pragma that breaks only the other's branch",
        "a type after an arrow",
        "a function that asks __has_builtin",
    ),
    *("warpSize in a default argument", "a member of a class that is never named"),
    *("rocPRIM's wave size", "a declaration that breaks only the other's branch", "-O0", "-g"),
)


@pytest.fixture(scope="module")
def warm_cache(toolchain, tmp_path_factory):
    """Holds the survey of HIP's headers, the proofs that their branches compile, and precompiled headers."""
    folder = tmp_path_factory.mktemp("warm")
    env = {"AMDGPU_DRIVER_CACHE_DIR": str(folder / "cache")}
    for number, start in enumerate([RUNTIME, EXTRAS, EXTRAS]):
        write(folder, {"k.hip": f"{start}int i{number};\n"})
        result = driver(*FLAGS, f"--offload-arch={TARGETS}", "--explain", "k.hip", cwd=folder, env=env)
    assert groups(result.stderr) == TOGETHER, "without this, no case below could go wrong"
    return env


@pytest.mark.parametrize("name", [name for name in CASES if THOROUGH or name not in ONLY_IF_THOROUGH])
def test_every_target_gets_what_clang_gives_it(toolchain, tmp_path, warm_cache, name):
    reference, _ = check(toolchain, tmp_path, CASES[name], FLAGS, warm_cache)
    if THOROUGH or name in ALSO_COLD:
        explanation = reference.check()
        assert reference.result.returncode or " | " in groups(explanation), "no branch is proven yet"


def test_targets_that_preprocess_alike_share_from_the_first_compile(toolchain, tmp_path):
    wave_sum = kernel("for (int step = warpSize / 2; step; step /= 2) *x += __shfl_down(*x, step);")
    check(toolchain, tmp_path, case(wave_sum, "gfx1100 gfx1101", targets="gfx1100,gfx1101"), FLAGS)


@pytest.mark.parametrize("is_finished", [True, False])
def test_a_proof_that_another_driver_has_claimed_is_put_off_and_never_waited_for(
    toolchain, tmp_path, is_finished
):
    write(tmp_path, {"k.hip": RUNTIME + PLAIN, "other.hip": RUNTIME})
    flags = [*FLAGS, f"--offload-arch={TARGETS}"]
    other = [DRIVER, *flags, "other.hip"] if is_finished else ["true"]
    # The other driver does its work just as this one finds the claim taken.
    preamble = f"""
import subprocess
from amdgpu_driver.reuse.store import Store
Store.claim = lambda store, key: subprocess.check_call({other!r}) or None
"""
    words = ["-cuid=test", *flags, "k.hip"]
    result = run(*driver_after(preamble), *words, "-o", "ours.out", "--explain", cwd=tmp_path)
    assert ("[gfx942]: shares a front end after all" in result.stderr) == is_finished
    clang(toolchain, *words, "-o", "clang.out", cwd=tmp_path)
    assert (tmp_path / "ours.out").read_bytes() == (tmp_path / "clang.out").read_bytes()
