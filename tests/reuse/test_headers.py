"""Precompiled headers must never show: whatever a file does, its result is that of clang, which has none."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest
from compiling import BARE, clang, driver
from sharing.reference import THOROUGH, Reference, write

from amdgpu_driver import datafiles

ONE_TARGET = ("--offload-arch=gfx90a", "-O1", "-c")
# C's headers are enough to show which includes are taken, and a pass with them takes milliseconds.
LIGHT = (*ONE_TARGET, "--cuda-device-only", "-nogpuinc", "-nogpulib")
INTEGERS, BOTH, NEITHER = "<stdint.h>", "<stdint.h> <assert.h>", ""
FIRST, SECOND = "#include <stdint.h>\n", "#include <assert.h>\n"
# What it stores tells whether each header was read, and whether NDEBUG was set by then.
PROBE = """
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
__attribute__((global)) void k(unsigned long *x) {
  x[0] = sizeof TEXT(INT8_MAX) + 100 * sizeof TEXT(assert(1));
  x[1] = sizeof TEXT(__ASSERT_FUNCTION) + __COUNTER__ + sizeof __BASE_FILE__;
}
"""


def used(explanation):
    """The includes in the precompiled header that every pass used."""
    assert "compiled again without" not in explanation, explanation
    found = set(re.findall(r"precompiled header used: (.*)", explanation))
    assert len(found) + ("no precompiled header" in explanation) == 1, explanation
    return found.pop() if found else NEITHER


def ask_for(folder, text, flags, env=None):
    """A header is built when a second compile wants it, so this is the first."""
    write(folder, {"first.hip": text})
    return driver(*flags, "first.hip", "-o", "first.o", "--explain", cwd=folder, env=env).stderr


def cache_with(folder, starts, flags):
    env = {"AMDGPU_DRIVER_CACHE_DIR": str(folder / "cache")}
    for start in starts:
        for number in range(2):
            explanation = ask_for(folder, f"{start}int i{number};", flags, env)
        assert used(explanation) == " ".join(re.findall("<.*>", start))
    return env


@pytest.fixture(scope="module")
def light_cache(toolchain, tmp_path_factory):
    return cache_with(tmp_path_factory.mktemp("light"), [FIRST, FIRST + SECOND], LIGHT)


class Start(NamedTuple):
    text: str
    precompiled: str | None  # None where any will do
    files: tuple = ()
    flags: str = ""
    needs_own_header: bool = False


def through(header, precompiled):
    return Start('#include "a.h"\n', precompiled, (("a.h", header),))


def guarded(name, text):
    return f"#ifndef {name}\n#define {name}\n{text}#endif\n"


STARTS = {
    "plain": Start(FIRST + SECOND, BOTH),
    "comments": Start(f"/* a\n*/ {FIRST}// b\n#  include<assert.h> /* c\n*/ // d\n", BOTH),
    "quoted names": Start('#include "stdint.h"\n#include "assert.h"\n', BOTH),
    "a byte order mark and CRLF": Start("\ufeff" + (FIRST + SECOND).replace("\n", "\r\n"), BOTH),
    "carriage returns alone": Start(("// a\n" + FIRST + SECOND).replace("\n", "\r"), BOTH),
    "an include in a comment": Start(f"{FIRST}/*\n{SECOND}*/\n", INTEGERS),
    "a comment that a splice continues": Start(f"{FIRST}// a \\ \n{SECOND}", INTEGERS),
    "a comment that an odd splice continues": Start(f"{FIRST}// a \\\f\n\r{SECOND}", INTEGERS),
    "a comment that a splice ends": Start(f"{FIRST}/* a *\\\n/\n#define NDEBUG\n/* */\n{SECOND}", INTEGERS),
    "a comment that a trigraph continues": Start(
        f"{FIRST}// a ??/\n{SECOND}", None, flags="-std=c++14", needs_own_header=True
    ),
    "a comment after a digit separator": Start(f"{FIRST}#define N 1'000 /* it's\n{SECOND}*/\n", INTEGERS),
    "a comment's start in a raw string": Start(
        f'{FIRST}#define MY_TEXT R"(" /* )"\n#define NDEBUG\n/* */\n{SECOND}', INTEGERS
    ),
    "an include in a macro's body": Start(f"{FIRST}#define MY_TEXT \\\n{SECOND}", INTEGERS),
    "a macro that the headers do not know": Start(f'#define MY_TILE 32 // "\n{FIRST}{SECOND}', BOTH),
    "a macro that one of them tests": Start(f"{FIRST}#define NDEBUG\n{SECOND}", INTEGERS),
    "that macro with a splice in its name": Start(f"{FIRST}#define NDEB\\\nUG\n{SECOND}", INTEGERS),
    "that macro after the include": Start(f"{FIRST}{SECOND}#define NDEBUG\n{SECOND}", BOTH),
    "that macro as a flag": Start(FIRST + SECOND, BOTH, flags="-DNDEBUG", needs_own_header=True),
    "a macro that a flag leads to": Start(
        f"#define MY_NAME my_byte\n{FIRST}my_byte byte;\n",
        NEITHER,
        flags="-Dint_fast8_t=MY_NAME",
        needs_own_header=True,
    ),
    "an #undef": Start(f"#undef _GNU_SOURCE\n{FIRST}{SECOND}", NEITHER),
    "a header's guard defined first": Start(f"#define _STDINT_H\n{FIRST}{SECOND}", NEITHER),
    "a pragma": Start(f"{FIRST}#pragma pack(1)\n{SECOND}", INTEGERS),
    "push_macro": Start(
        f'#pragma push_macro("assert")\n{FIRST}{SECOND}#pragma pop_macro("assert")\n', NEITHER
    ),
    "an open visibility": Start(
        f"#pragma GCC visibility push(default)\n{FIRST}#pragma GCC visibility pop\n", NEITHER
    ),
    "a declaration": Start(f"{FIRST}int i;\n{SECOND}", INTEGERS),
    "a condition": Start(f"{FIRST}#if 0\n{SECOND}#endif\n", INTEGERS),
    "a header with #pragma once": Start(
        f'#include "a.h"\n#include "a.h"\n{SECOND}', BOTH, (("a.h", "#pragma once\n" + FIRST),)
    ),
    "a header with a guard": through(guarded("MY_A_H", FIRST + SECOND), BOTH),
    "a header that sets a macro": through(f"{FIRST}#define NDEBUG\n{SECOND}", INTEGERS),
    "a guard that is set already": through(f"{FIRST}#define MY_A_H\n" + guarded("MY_A_H", SECOND), INTEGERS),
    "a guard that a toolchain header sets": through(FIRST + guarded("_FEATURES_H", SECOND), INTEGERS),
    "a guard that a flag sets": through(FIRST + guarded("MY_A_H", SECOND), INTEGERS)._replace(
        flags="-DMY_A_H(x)=", needs_own_header=True
    ),
    "a guard that the compiler sets": through(FIRST + guarded("__HIP__", SECOND), INTEGERS),
    "a forced include": Start(SECOND, BOTH, (("a.h", FIRST),), "-include a.h"),
    "a forced include with a macro": Start(
        SECOND, INTEGERS, (("a.h", FIRST + "#define NDEBUG\n"),), "-include a.h"
    ),
    "a header of the same name beside the source": Start(
        f'{FIRST}#include "assert.h"\n', INTEGERS, (("assert.h", "#define assert(x) 1\n"),)
    ),
    "a header of the same name in an -I folder": Start(
        FIRST + SECOND, INTEGERS, (("inc/assert.h", "#include_next <assert.h>\n#undef assert\n"),), "-Iinc"
    ),
    "a header that shadows one further in": Start(
        FIRST + SECOND,
        NEITHER,
        (("inc/features.h", "#include_next <features.h>\n#define NDEBUG\n"),),
        "-Iinc",
    ),
    "a system folder that shadows one further in": Start(
        FIRST + SECOND,
        NEITHER,
        (("inc/sys/cdefs.h", "#include_next <sys/cdefs.h>\n#define NDEBUG\n"),),
        "-isystem inc",
    ),
    "an -I folder that shadows nothing": Start(FIRST + SECOND, BOTH, (("inc/other.h", ""),), "-Iinc"),
    "a warning in a project's header": through(f"{FIRST}{SECOND}#warning old\n", BOTH),
}


@pytest.mark.parametrize("name", STARTS)
def test_only_what_the_project_cannot_reach_is_precompiled(toolchain, tmp_path, light_cache, name):
    start = STARTS[name]
    flags = [*LIGHT, *start.flags.split()]
    write(tmp_path, {"k.hip": start.text + PROBE, **dict(start.files)})
    if start.needs_own_header:
        ask_for(tmp_path, start.text, flags, light_cache)
    reference = Reference(toolchain, tmp_path, *flags, "k.hip")
    assert reference.result.returncode == 0, reference.result.stderr
    explanation = reference.check(env=light_cache)
    assert start.precompiled in (None, used(explanation)), explanation


def test_a_header_with_two_names_is_read_once(toolchain, tmp_path, light_cache):
    files = {"a/once.h": '#pragma once\n#include "next.h"\n', "a/next.h": FIRST, "b/next.h": SECOND}
    write(tmp_path, {**files, "k.hip": '#include "a/once.h"\n#include "b/once.h"\n' + PROBE})
    os.link(tmp_path / "a/once.h", tmp_path / "b/once.h")
    assert used(Reference(toolchain, tmp_path, *LIGHT, "k.hip").check(env=light_cache)) == INTEGERS


@pytest.mark.parametrize(
    "code",
    ["typedef float uint8_t;", "#define INT8_MAX 1", "int i = INT64_MAX;"],
    ids=["error", "note", "macro"],
)
def test_messages_that_point_into_the_headers_are_clangs(toolchain, tmp_path, light_cache, code):
    write(tmp_path, {"a.h": FIRST + SECOND, "k.hip": f'#include "a.h"\n{code}\n'})
    reference = Reference(toolchain, tmp_path, *LIGHT, "k.hip")
    assert "/usr/include" in reference.result.stderr or "stdint.h" in reference.result.stderr
    assert "precompiled header used" in reference.check(env=light_cache)


def test_a_header_that_starts_to_shadow_is_noticed(toolchain, tmp_path, light_cache):
    write(tmp_path, {"k.hip": FIRST + SECOND + PROBE, "inc/other.h": ""})
    assert used(Reference(toolchain, tmp_path, *LIGHT, "-Iinc", "k.hip").check(env=light_cache)) == BOTH
    write(tmp_path, {"inc/features.h": "#include_next <features.h>\n#define NDEBUG\n"})
    assert used(Reference(toolchain, tmp_path, *LIGHT, "-Iinc", "k.hip").check(env=light_cache)) == NEITHER


def own_system_header(folder, text):
    """Flags for a folder that clang counts as the toolchain's, as it does /usr/include."""
    write(folder, {"system/stdint.h": text})
    return [*LIGHT, "-Xclang", "-internal-isystem", "-Xclang", str(folder / "system"), "-nostdinc"]


def test_an_edit_that_keeps_a_toolchain_headers_size_and_date_is_noticed(toolchain, tmp_path):
    flags = own_system_header(tmp_path, "#pragma once\nenum { value = 1 };\n")
    header = tmp_path / "system/stdint.h"
    write(tmp_path, {"k.hip": FIRST + BARE + "__global__ void k(int *x) { *x = value; }\n"})
    ask_for(tmp_path, FIRST, flags)
    assert used(Reference(toolchain, tmp_path, *flags, "k.hip").check()) == INTEGERS
    before = header.stat()
    header.write_text("#pragma once\nenum { value = 2 };\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    Reference(toolchain, tmp_path, *flags, "k.hip").check()


def test_a_toolchain_headers_warning_is_printed_every_time(toolchain, tmp_path):
    flags = own_system_header(tmp_path, "#pragma once\n#warning old\n")
    for number in range(3):
        write(tmp_path, {"k.hip": f"{FIRST}int i{number};"})
        reference = Reference(toolchain, tmp_path, *flags, "k.hip")
        assert "warning: old" in reference.result.stderr
        assert used(reference.check()) == NEITHER


def test_a_longer_header_is_built_on_a_shorter_one(toolchain, tmp_path):
    env = cache_with(tmp_path, [FIRST], LIGHT)
    write(tmp_path, {"k.hip": FIRST + SECOND + PROBE})
    assert used(ask_for(tmp_path, FIRST + SECOND, LIGHT, env)) == INTEGERS
    assert used(Reference(toolchain, tmp_path, *LIGHT, "k.hip").check(env=env)) == BOTH
    shorter, longer = sorted(precompiled_files(tmp_path / "cache"), key=lambda path: path.stat().st_ino)
    assert shorter.name.encode() in longer.read_bytes() or longer.name.encode() in shorter.read_bytes()


def precompiled_files(cache):
    return [path for path in cache.rglob("*") if path.is_file() and path.read_bytes().startswith(b"CPCH")]


DAMAGE = {
    "removed": lambda data: None,
    "cut short": lambda data: data[: len(data) // 2],
    "zeroed in the middle": lambda data: data[:4096] + bytes(len(data) - 8192) + data[-4096:],
    # Still a valid file, so clang has no complaint.
    "with one name changed": lambda data: data.replace(b"__ASSERT_FUNCTION", b"__ASSERT_FUNCTIOM"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_header_changes_nothing(toolchain, tmp_path, kind):
    env = cache_with(tmp_path, [FIRST + SECOND], LIGHT)
    (path,) = precompiled_files(tmp_path / "cache")
    whole = path.read_bytes()
    damaged = DAMAGE[kind](whole)
    assert damaged != whole
    path.unlink()
    if damaged:
        path.write_bytes(damaged)
    write(tmp_path, {"k.hip": FIRST + SECOND + PROBE})
    Reference(toolchain, tmp_path, *LIGHT, "k.hip").check(env=env)
    assert used(ask_for(tmp_path, FIRST + SECOND + "int later;", LIGHT, env)) == BOTH, "it is built again"


def test_drivers_that_want_one_header_at_once_all_get_clangs_result(toolchain, tmp_path):
    ask_for(tmp_path, FIRST + SECOND, LIGHT)
    references = []
    for number in range(4):
        write(tmp_path, {f"{number}/k.hip": FIRST + SECOND + PROBE})
        references.append(Reference(toolchain, tmp_path / str(number), *LIGHT, "k.hip"))
    with ThreadPoolExecutor(len(references)) as pool:
        assert BOTH in list(map(used, pool.map(Reference.check, references)))
    assert len(precompiled_files(Path(os.environ["AMDGPU_DRIVER_CACHE_DIR"]))) == 1


# From here on HIP's own headers are read, by the host pass too.

RUNTIME = "#include <hip/hip_runtime.h>\n"


@pytest.fixture(scope="module")
def hip_cache(toolchain, tmp_path_factory):
    return cache_with(tmp_path_factory.mktemp("hip"), [RUNTIME], ONE_TARGET)


# Each of these goes wrong, silently, if the project's header is precompiled along with HIP's.
HAZARDS = {
    "project.h": f"""#pragma once
{RUNTIME}
static __constant__ int scale;
inline hipError_t set_scale(int s) {{ return hipMemcpyToSymbol(HIP_SYMBOL(scale), &s, sizeof s); }}
template <class T> static __device__ T offset;
inline void *offset_address() {{ return &offset<int>; }}
inline __device__ int bias;
inline void *bias_address() {{ return &bias; }}
static auto first = [] __device__ () {{ return 1; }};
template <class F> __global__ void apply(F f, int *x) {{ *x = f(); }}
struct Tag {{}};
__device__ inline int pick(...) {{ return 1; }}
template <class T> __device__ int late(T t) {{ return pick(t); }}
__device__ inline int call_late() {{ return late(Tag()); }}
struct Incomplete;
template <class T> int size() {{ return sizeof(T); }}
inline int call_size() {{ return size<Incomplete>(); }}
static __device__ char base[] = __BASE_FILE__;
#define WIDTH 1
#pragma push_macro("WIDTH")
#undef WIDTH
#define WIDTH 2
#pragma GCC visibility push(default)
""",
    "k.hip": """#include "project.h"
#pragma GCC visibility pop
#pragma pop_macro("WIDTH")
struct Incomplete { int i; };
__device__ inline int pick(Tag) { return 2; }
static auto second = [] __device__ () { return 2; };
__global__ void k(int *x) { *x = scale + offset<int> + bias + call_late() + base[*x] + WIDTH + __COUNTER__; }
hipError_t run(int *x) {
  apply<<<1, 1>>>(first, x);
  apply<<<1, 1>>>(second, x);
  return set_scale(call_size());
}
""",
}


def test_the_known_hazards_do_not_arise_as_project_code_is_never_precompiled(toolchain, tmp_path, hip_cache):
    write(tmp_path, HAZARDS)
    reference = Reference(toolchain, tmp_path, *ONE_TARGET, "k.hip")
    assert reference.result.returncode == 0, reference.result.stderr
    assert used(reference.check(env=hip_cache)) == "<hip/hip_runtime.h>"


@pytest.mark.parametrize(
    "flags", ["-g", *["-O0 -g", "-fgpu-rdc", "-ffast-math", "--cuda-device-only -S -emit-llvm"] * THOROUGH]
)
def test_other_kinds_of_output_are_clangs_too(toolchain, tmp_path, flags):
    flags = [*ONE_TARGET, "-nogpuinc", "-nogpulib", *flags.split()]
    start = "#include <stdio.h>\n#include <stdlib.h>\n#include <type_traits>\n#include <utility>\n"
    code = "__global__ void k(std::pair<div_t, FILE> *x) { x->first = std::move(x[1].first); }\n"
    write(
        tmp_path, {"k.hip": start + BARE + code + "int next() { return getchar() + atoi(getenv(__FILE__)); }"}
    )
    ask_for(tmp_path, start, flags)
    assert "<utility>" in used(Reference(toolchain, tmp_path, *flags, "k.hip").check())


def test_a_deferred_error_in_a_projects_header_is_still_an_error(toolchain, tmp_path, hip_cache):
    header = RUNTIME + "int on_host();\ninline __host__ __device__ int f() { return on_host(); }\n"
    write(tmp_path, {"a.h": header, "k.hip": '#include "a.h"\n__global__ void k(int *x) { *x = f(); }\n'})
    reference = Reference(toolchain, tmp_path, *ONE_TARGET, "k.hip")
    assert "reference to __host__ function" in reference.result.stderr
    assert "precompiled header used" in reference.check(env=hip_cache)


def test_a_macro_for_a_name_that_a_header_pastes_together_counts(toolchain, tmp_path, hip_cache):
    renamed = f"#define make_char3 hips_make_char3\n{RUNTIME}#undef make_char3\n"
    own = "__device__ char3 make_char3(int, int, int) { return {}; }\n"
    call = "__global__ void k(char3 *x, signed char c) { *x = make_char3(c, c, c); }\n"
    write(tmp_path, {"k.hip": renamed + own + call})
    reference = Reference(toolchain, tmp_path, *ONE_TARGET, "--cuda-device-only", "k.hip")
    assert reference.result.returncode == 0, reference.result.stderr
    reference.check(env=hip_cache)


def listed_files(folder, name):
    return {
        os.path.realpath(folder / word) for word in (folder / name).read_text().split()[1:] if word != "\\"
    }


@pytest.mark.parametrize("flag", ["-MD", "-MMD"])
def test_the_dependency_file_lists_what_clangs_passes_read(toolchain, tmp_path, hip_cache, flag):
    sides = '#ifdef __HIP_DEVICE_COMPILE__\n#include "gain.h"\n#else\n#include <host.h>\n#endif\n'
    headers = {"a.h": RUNTIME, "gain.h": "", "inc/host.h": "", "lib/library.h": ""}
    write(tmp_path, {"k.hip": f'#include "a.h"\n#include <library.h>\n{sides}// {flag}', **headers})
    flags = [*ONE_TARGET, "-Iinc", "-isystem", tmp_path / "lib", "k.hip"]
    ours = driver(*flags, flag, "-MF", "ours.d", "--explain", cwd=tmp_path, env=hip_cache)
    assert used(ours.stderr) == "<hip/hip_runtime.h>"
    # clang's driver would not hand the flag on to a device pass.
    words = ["-dependency-file", "side.d", "-MT", "k.o", *["-sys-header-deps"] * (flag == "-MD")]
    listing, union = [f"-Xclang={word}" for word in words], set()
    for side in ("--cuda-host-only", "--cuda-device-only"):
        clang(toolchain, *flags, side, "-E", "-o", os.devnull, *listing, cwd=tmp_path)
        union |= listed_files(tmp_path, "side.d")
    assert str(tmp_path.resolve() / "gain.h") in union
    assert listed_files(tmp_path, "ours.d") == union


# CI takes a corner of each library.
LIBRARIES = {
    "rocprim/": ["rocprim/block/block_reduce.hpp", *["rocprim/rocprim.hpp"] * THOROUGH],
    "hipcub/": ["hipcub/warp/warp_reduce.hpp", *["hipcub/hipcub.hpp"] * THOROUGH],
    "thrust/": ["thrust/complex.h", *["thrust/device_vector.h", "thrust/sort.h"] * THOROUGH],
}
USES_OF_THEM = """
// A lambda at namespace scope is numbered after those in the headers, in the kernel's name.
template <class F> __global__ void apply(F f, float *x) { *x = f(*x); }
static auto wave = [] __device__ (float x) { assert(x); return std::sin(x) + __COUNTER__; };
void launch(float *x) { apply<<<1, 1>>>(wave, x); }

void host(std::vector<std::string> &v) { std::cout << v.at(errno) << std::chrono::seconds(INT_MAX).count(); }
__global__ void k(float *x, thrust::complex<float> *z, hipFloatComplex *c, std::array<int, 4> *a) {
  x[0] = float(__hadd(__half(x[1]), __half(x[2]))) + float(__hip_bfloat16(x[3])) + float(hip_bfloat16(x[4]));
  x[1] = float(__hip_fp8_e4m3_fnuz(x[5])) + hipCabsf(*c) + abs(*z) + HIP_PI_F + std::min(1, (*a)[1]);
  cooperative_groups::this_thread_block().sync();
  rocprim::block_reduce<float, 128>().reduce(x[6], x[7]);
  __shared__ hipcub::WarpReduce<float>::TempStorage storage;
  x[8] = hipcub::WarpReduce<float>(storage).Sum(x[9]);
}
"""


@pytest.mark.parametrize("flags", ["-std=c++17", *["-std=c++20 -O3 -g", "-std=c++23 -O0"] * THOROUGH])
def test_every_listed_header_is_the_same_precompiled(toolchain, tmp_path, flags):
    listed = datafiles.load("configs/shortcuts.yaml")["precompiled_headers"]
    names = dict.fromkeys(
        each for name in ["hip/hip_runtime.h", *listed] for each in LIBRARIES.get(name, [name])
    )
    start, flags = "".join(f"#include <{name}>\n" for name in names), [*ONE_TARGET, *flags.split()]
    write(tmp_path, {"k.hip": start + USES_OF_THEM})
    ask_for(tmp_path, start, flags)
    reference = Reference(toolchain, tmp_path, *flags, "k.hip")
    assert reference.result.returncode == 0, reference.result.stderr
    assert used(reference.check()) == " ".join(f"<{name}>" for name in names)
