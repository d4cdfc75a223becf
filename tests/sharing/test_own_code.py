"""Ways in which a project's own text can differ by target. HIP's headers are left out, for speed."""

import pytest
from compiling import BARE
from sharing.reference import ANY, FAILS, THOROUGH, Case, check

# The odd one out comes last, where it would be served by another's front end if it went unnoticed.
TARGETS = "gfx1100,gfx1101,gfx90a"
TOGETHER = "gfx1100 gfx1101 gfx90a"
BY_FAMILY = "gfx1100 gfx1101 | gfx90a"
APART = "gfx1100 | gfx1101 | gfx90a"
FLAGS = ("--cuda-device-only", "-nogpuinc", "-nogpulib", "-O1", "-c")

STORE = "__global__ void k(int *x) { *x = VALUE; }\n"
LOOP = "__global__ void k(int *x, int n) {\n%s\nfor (int i = 0; i < n; i++) x[i] += x[i + n];\n}\n"
PASTE = "#define PASTE(a, b) a##b\n#define QUOTE_(a) #a\n#define QUOTE(a) QUOTE_(a)\n"


def case(text, expected, flags="", targets=TARGETS, files=()):
    return Case(BARE + text, expected, flags, targets, files)


def either(on_gfx90a, otherwise=""):
    return f"#ifdef __gfx90a__\n{on_gfx90a}\n#else\n{otherwise}\n#endif\n"


def kernel(body):
    return f"__global__ void k(int *x) {{\n{body}\n}}\n"


VALUES = either("#define VALUE 2", "#define VALUE 4")
PLAIN = kernel("*x = 1;")

MACROS = {
    "none": case(PLAIN, TOGETHER),
    "ifdef": case(VALUES + STORE, BY_FAMILY),
    "one processor": case(kernel("#if defined(__gfx1101__)\n*x = 1;\n#endif"), "gfx1100 gfx90a | gfx1101"),
    "elif after a skipped branch": case(kernel("#if 0\n#elif __GFX9__\n*x = 1;\n#endif"), BY_FAMILY),
    "elifdef": case(kernel("#if 0\n#elifdef __gfx90a__\n*x = 1;\n#endif"), BY_FAMILY, "-std=c++23"),
    "in dead code, a comment or a string": case(
        kernel('#if 0\n*x = __gfx90a__;\n#endif\n*x = sizeof "__gfx90a__"; // __gfx90a__'), TOGETHER
    ),
    "tested to no effect": case(VALUES + PLAIN, TOGETHER),
    "a second difference behind the first": case(
        kernel("#ifndef __gfx1100__\n#ifdef __GFX9__\n*x = 1;\n#endif\n#endif"), BY_FAMILY
    ),
    "pasted": case(PASTE + kernel("#if PASTE(__gfx, 90a__)\n*x = 1;\n#endif"), BY_FAMILY),
    "pasted under defined": case(
        "#define IS(a) defined(__##a##__)\n" + kernel("#if IS(gfx90a)\n*x = 1;\n#endif"), BY_FAMILY, "-w"
    ),
    "stringized": case(PASTE + kernel("*x = sizeof QUOTE(__GFX9__);"), BY_FAMILY),
    "spliced": case(kernel("#ifdef __gfx\\\n90a__\n*x = 1;\n#endif"), BY_FAMILY),
    "after carriage returns": case(kernel("\r\r\n\r#ifdef __gfx90a__\r*x = 1;\r#endif"), BY_FAMILY),
    "the processor's name": case(kernel("*x = __amdgcn_processor__[6];"), APART),
    "wave size": case(kernel("*x = __AMDGCN_WAVEFRONT_SIZE;"), BY_FAMILY),
    "line number": case(kernel(either("#line 100") + "*x = __builtin_LINE();"), BY_FAMILY),
    "counter": case(either("#if __COUNTER__\n#endif") + kernel("*x = __COUNTER__;"), BY_FAMILY),
    "column": case(
        either("#define A\n#define B __builtin_COLUMN()", "#define A __builtin_COLUMN()\n#define B")
        + "#define SAME(a) a\n"
        + kernel("*x = SAME(A B);"),
        ANY,
    ),
    "column in the line table": case(
        either("#define A\n#define B *x = 1;", "#define A *x = 1;\n#define B") + kernel("  A B"), ANY, "-g"
    ),
    "in generated code with a #line": case('#line 1 "<generated>"\n' + VALUES + STORE, BY_FAMILY),
    "after a line marker in a raw string": case(
        'const char *text = R"(\n# 1 "<built-in>"\n)";\n' + VALUES + STORE, BY_FAMILY
    ),
    "in a system header": case(
        "#include <tuning.h>\n" + STORE, BY_FAMILY, "-isystem lib", files=(("lib/tuning.h", VALUES),)
    ),
    "in a project's own hip folder": case(
        '#include "src/hip/k.h"\n', BY_FAMILY, files=(("src/hip/k.h", VALUES + STORE),)
    ),
    "in a forced include": case(STORE, BY_FAMILY, "-include tuning.h", files=(("tuning.h", VALUES),)),
    "in a header with an odd name": case(
        "#include <a:1:2: é\\.h>\n" + STORE, BY_FAMILY, "-I.", files=(("a:1:2: é\\.h", VALUES),)
    ),
    "choosing a header": case(
        either('#define FILE "a.h"', '#define FILE "b.h"') + "#include FILE\n" + STORE,
        BY_FAMILY,
        files=(("a.h", "#define VALUE 1\n"), ("b.h", "#define VALUE 2\n")),
    ),
    "in a -D value": case(kernel("#if OLD\n*x = 1;\n#endif"), BY_FAMILY, "-DOLD=__GFX9__"),
    "pasted in a -D value": case(kernel("#if IS(GFX9)\n*x = 1;\n#endif"), BY_FAMILY, "-DIS(a)=__##a##__"),
    "-Xarch -D": case(
        "#ifndef VALUE\n#define VALUE 1\n#endif\n" + STORE, BY_FAMILY, "-Xarch_gfx90a -DVALUE=2"
    ),
    "-Xarch -D that is not used": case(PLAIN, ANY, "-Xarch_gfx90a -DVALUE=2"),
    "-Xarch -D of a keyword": case(PLAIN.replace("int", "char"), BY_FAMILY, "-Xarch_gfx90a -Dchar=short"),
    "-Xarch -O": case(LOOP % "", BY_FAMILY, "-Xarch_gfx90a -O3"),
}

PRAGMAS = {
    "unroll by a macro": case(VALUES + LOOP % "#pragma unroll VALUE", BY_FAMILY),
    "unroll by the wave size": case(LOOP % "#pragma unroll __AMDGCN_WAVEFRONT_SIZE / 16", BY_FAMILY),
    "unroll by a pasted name": case(PASTE + VALUES + LOOP % "#pragma unroll PASTE(VAL, UE)", APART),
    "unroll by a pasted wave size": case(
        PASTE + LOOP % "#pragma unroll PASTE(__AMDGCN_WAVE, FRONT_SIZE) / 16", APART
    ),
    "unroll by a pasted -Xarch -D": case(
        PASTE + LOOP % "#pragma unroll PASTE(VAL, UE)",
        APART,
        "-Xarch_gfx1100 -DVALUE=4 -Xarch_gfx1101 -DVALUE=4 -Xarch_gfx90a -DVALUE=2",
    ),
    "unroll by a macro that only one target has": case(
        "enum { VALUE = 4 };\n" + either("#define VALUE 2") + LOOP % "#pragma unroll VALUE", BY_FAMILY
    ),
    "unroll by a popped macro": case(
        '#define VALUE 2\n#pragma push_macro("VALUE")\n#undef VALUE\n#define VALUE 4\n'
        + either('#pragma pop_macro("VALUE")')
        + LOOP % "#pragma unroll VALUE",
        APART,
    ),
    "unroll by __has_builtin": case(
        LOOP % "#pragma unroll 2 + __has_builtin(__builtin_amdgcn_s_memtime)", APART
    ),
    "unroll by __has_builtin in a macro": case(
        "#define N 2 + __has_builtin(__builtin_amdgcn_s_memtime)\n" + LOOP % "#pragma unroll N", APART
    ),
    "unroll by the counter": case(
        either("#if __COUNTER__\n#endif") + LOOP % "#pragma unroll 2 + __COUNTER__", APART
    ),
    "_Pragma": case(VALUES + LOOP % '_Pragma("clang loop unroll_count(VALUE)")', BY_FAMILY),
    "pack": case(
        VALUES + "#pragma pack(VALUE)\nstruct S { char c; int i; };\n" + kernel("*x = sizeof(S);"), BY_FAMILY
    ),
    "the same unroll everywhere": case(VALUES + "#define N 4\n" + LOOP % "#pragma unroll N", TOGETHER),
}

DOT = '__attribute__((target("dot1-insts")))'
CALL_DOT = "__device__ int f(int x) { return __builtin_amdgcn_sdot4(x, x, x, false); }\n"
TYPES = """
__global__ void k(_Float16 *h, __bf16 *b, float *f, double *d, long *l) {
  h[0] = h[1] * h[2] + h[3]; b[0] = b[1] * b[2] + b[3];
  __hip_atomic_fetch_add(f, 1.f, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  __hip_atomic_fetch_max(d, 1., __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_SYSTEM);
  __atomic_fetch_add(h, h[4], __ATOMIC_ACQ_REL);
  __atomic_fetch_nand(l, __builtin_amdgcn_wavefrontsize() + __builtin_amdgcn_read_exec(), __ATOMIC_RELAXED);
}
"""

FEATURES = {
    "types, atomics and builtins that all have": case(TYPES, TOGETHER),
    "unsafe atomics": case(TYPES, TOGETHER, "-munsafe-fp-atomics"),
    "-g": case(TYPES, TOGETHER, "-g"),
    "-O0": case(TYPES, TOGETHER, "-O0 -g"),
    "generic targets": case(
        TYPES,
        "gfx10-3-generic gfx11-generic gfx9-generic",
        targets="gfx9-generic,gfx10-3-generic,gfx11-generic",
    ),
    "a generic target's macro": case(
        kernel("#ifdef __gfx11_generic__\n*x = 1;\n#endif"),
        "gfx10-3-generic gfx9-generic | gfx11-generic",
        targets="gfx9-generic,gfx10-3-generic,gfx11-generic",
    ),
    "xnack": case(TYPES, "gfx90a:xnack+ gfx90a:xnack- gfx942", targets="gfx90a:xnack+,gfx90a:xnack-,gfx942"),
    "xnack's macro": case(
        kernel("#if __amdgcn_feature_xnack__\n*x = 1;\n#endif"),
        "gfx90a:xnack+ | gfx90a:xnack- gfx942",
        targets="gfx90a:xnack+,gfx90a:xnack-,gfx942",
    ),
    "denormals flushed for an old target": case(
        TYPES, "gfx803 | gfx900 gfx906", targets="gfx803,gfx900,gfx906"
    ),
    "wave64 everywhere": case(kernel("*x = __builtin_amdgcn_ballot_w64(*x);"), TOGETHER, "-mwavefrontsize64"),
    "CU mode": case(kernel("*x = __AMDGCN_CUMODE__;"), BY_FAMILY),
    "CU mode everywhere": case(kernel("*x = __AMDGCN_CUMODE__;"), TOGETHER, "-mcumode"),
    "__has_builtin": case(kernel("*x = __has_builtin(__builtin_amdgcn_s_memtime);"), BY_FAMILY),
    "__has_builtin of a pasted name": case(
        "#define HAS(a) __has_builtin(__builtin_amdgcn_##a)\n" + kernel("*x = HAS(s_memtime);"), BY_FAMILY
    ),
    "a builtin that one lacks": case(kernel("*x = __builtin_amdgcn_permlane64(*x);"), FAILS),
    "a wave32 builtin": case(kernel("*x = __builtin_amdgcn_ballot_w32(*x);"), FAILS),
    "a builtin for a feature that IR does not name": case(
        kernel("__builtin_amdgcn_ds_gws_init(1, 2);"), FAILS, targets="gfx1100,gfx1201"
    ),
    "a builtin whose argument one refuses": case(
        "#define AS(n) __attribute__((address_space(n)))\n"
        "inline __device__ void f(AS(1) void *g, AS(3) void *l) {\n"
        "  __builtin_amdgcn_global_load_lds(g, l, 16, 0, 0);\n}\n",
        FAILS,
        targets="gfx9-4-generic,gfx942,gfx950",
    ),
    "clusters": case(
        "__attribute__((cluster_dims(2))) __global__ void k();", FAILS, targets="gfx1250,gfx90a"
    ),
    "assembly": case(kernel('asm("v_mov_b32 %0, 1" : "=v"(*x));'), TOGETHER),
    "assembly that one lacks": case(kernel('asm("v_permlane64_b32 %0, %0" : "+v"(*x));'), FAILS),
    "a target attribute": case(DOT + CALL_DOT + kernel("*x = f(*x);"), ANY, targets="gfx1030,gfx906,gfx90a"),
    "a target attribute that the leader does not need": case(
        DOT + "__attribute__((noinline)) __device__ int f(int x) { return x * x; }\n" + kernel("*x = f(*x);"),
        "gfx1030 | gfx900",
        targets="gfx1030,gfx900",
    ),
    "a target attribute from a macro in a pragma": case(
        '#define FEATURE "dot1-insts"\n'
        "#pragma clang attribute push(__attribute__((target(FEATURE))), apply_to = function)\n"
        "__attribute__((always_inline)) __device__ int f(int x) { return x * x; }\n"
        "#pragma clang attribute pop\n" + kernel("*x = f(*x);"),
        FAILS,
        targets="gfx1030,gfx900",
    ),
}

UNUSED = kernel("int unused;")

MESSAGES = {
    "a warning for all": case(UNUSED, TOGETHER, "-Wall"),
    "a warning for one": case(kernel(either("int unused;")), BY_FAMILY, "-Wall"),
    "-Xarch -W": case(UNUSED, BY_FAMILY, "-Xarch_gfx90a -Wall"),
    "a warning silenced for some": case(
        either("", '#pragma clang diagnostic ignored "-Wunused"') + UNUSED, BY_FAMILY, "-Wall"
    ),
    "a warning that quotes each target's macro": case(
        either("#define VALUE 1.5", "#define VALUE 1.5") + STORE, ANY
    ),
    "a warning that a macro silences for some": case(
        either("", "#define n n") + kernel("int n = *x; *x = n == n;"), ANY, "-Wall"
    ),
    "#warning": case(either("#warning slow") + PLAIN, BY_FAMILY),
    "#pragma message": case(VALUES + PASTE + "#pragma message(QUOTE(VALUE))\n" + PLAIN, BY_FAMILY),
    "-Wundef": case("#if __GFX11__\n#endif\n" + PLAIN, BY_FAMILY, "-Wundef"),
    "an unused macro": case(
        "#define SPARE 1\n" + either("", "#if SPARE\n#endif") + PLAIN, FAILS, "-Werror=unused-macros"
    ),
    "a redefined macro": case("#define __gfx90a__ 2\n" + PLAIN, BY_FAMILY),
    "a macro redefined by -Xarch": case(PLAIN, BY_FAMILY, "-DTILE=32 -Xarch_gfx90a -DTILE=64"),
    "a target's macro redefined by -D": case(PLAIN, BY_FAMILY, "-D__gfx90a__=2"),
    "#error": case(either("#error unsupported") + PLAIN, FAILS),
    "a missing header": case(either('#include "absent.h"') + PLAIN, FAILS),
    "static_assert": case("static_assert(__AMDGCN_WAVEFRONT_SIZE == 32);\n" + PLAIN, FAILS),
    "static_assert with -fsyntax-only": case(
        "static_assert(__AMDGCN_WAVEFRONT_SIZE == 32);\n" + PLAIN, FAILS, "-fsyntax-only"
    ),
    "a name that the project poisons for one": case(either("#pragma GCC poison x") + PLAIN, FAILS),
    "a warning from the back end": case(
        '__attribute__((warning("slow"), noinline)) __device__ void f() { asm volatile(""); }\n'
        + kernel("f();"),
        TOGETHER,
    ),
    "an error from the back end": case(
        "__attribute__((shared)) int big[30000];\n" + kernel("big[x[1]] = 1; *x = big[*x];"),
        FAILS,
        targets="gfx950,gfx9-4-generic",
    ),
    "an error from the linker": case("__device__ void absent();\n" + kernel("absent();"), FAILS),
}

CASES = MACROS | PRAGMAS | FEATURES | MESSAGES


@pytest.mark.parametrize("name", CASES)
def test_every_target_gets_what_clang_gives_it(toolchain, tmp_path, used_cache, name):
    reference, _ = check(toolchain, tmp_path, CASES[name], FLAGS, used_cache)
    if THOROUGH:
        reference.check()  # on an empty cache


@pytest.mark.parametrize(("name", "cause"), [("ifdef", "__gfx90a__"), ("-Xarch -O", "flags")])
def test_an_empty_cache_gives_the_same_groups_and_explains_them(toolchain, tmp_path, name, cause):
    _, explanation = check(toolchain, tmp_path, CASES[name], FLAGS)
    assert cause in explanation.partition("split by")[2]


def test_a_file_that_only_one_target_embeds_is_watched(toolchain, tmp_path, used_cache):
    text = either('#define FILE "a.bin"', '#define FILE "b.bin"') + kernel("*x =\n#embed FILE\n;")
    for contents in "01":
        files = (("a.bin", contents), ("b.bin", "0"))
        check(toolchain, tmp_path, case(text, ANY, "-w", files=files), FLAGS, used_cache)
