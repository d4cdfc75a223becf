"""Run-time compilation for AMD, held against clang, hipRTC and comgr."""

import io
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from compiling import BARE, CHECKOUT, EXAMPLES, clang, run
from elftools.elf.elffile import ELFFile
from formats import comgr

from amdgpu_driver import rtc
from amdgpu_driver.reuse import ledger
from amdgpu_driver.reuse.store import Store

GFX = ["gfx90a"]
SCALE = """
namespace maths {
template <class T, int N> __global__ void scale(T *x) {
    __shared__ T tile[N];
    tile[threadIdx.x] = sinf(x[threadIdx.x]);
    __syncthreads();
    x[threadIdx.x] = tile[N - 1 - threadIdx.x];
}
__device__ int counter;
}
"""
C99 = """
static inline __device__ uint8_t clamp(int16_t v) { return v > 255 ? 255 : v; }
typedef struct { float low, high; } range;
extern "C" __global__ void fill(float *restrict out, const int64_t *restrict in, size_t n) {
    const _Bool is_first = threadIdx.x == 0 && in != NULL;
    const range r = (range){.high = n, .low = -INFINITY};
    assert(n > 0);
    out[threadIdx.x] = is_first ? NAN : fmaxf(r.low, r.high * M_PI) + clamp(in[0]) + __half2float(half(1));
}
"""


@pytest.fixture(autouse=True)
def _installed(toolchain):
    pass


def bare(text, targets=GFX, options=(), **more):
    return rtc.compile(BARE + text, targets, ["-nogpuinc", *options], **more)


def count(name):
    return ledger.read(Store(os.environ["AMDGPU_DRIVER_CACHE_DIR"]).folder).get(name, 0)


def test_the_code_is_what_clang_writes_and_what_comgr_finds(toolchain, tmp_path):
    text = "__global__ void k(int *x) { *x += 3; }"
    (tmp_path / "kernel.hip").write_text(BARE + text)
    flags = ["-nogpuinc", "-O3", "-cuid=rtc", "--offload-device-only", "--offload-arch=gfx1100,gfx942"]
    clang(toolchain, *flags, "-c", "kernel.hip", "-o", "clang.out", cwd=tmp_path)
    program = bare(text, ["MI300X", "gfx1100"])
    assert program.targets == ("gfx942", "gfx1100")
    assert program.code == (tmp_path / "clang.out").read_bytes()
    found = comgr.pick(toolchain.root, [(tmp_path / "clang.out", t) for t in (*program.targets, "gfx90a")])
    assert [code[:4] for code in found] == [b"\x7fELF", b"\x7fELF", b""]


def test_names_are_hiprtcs_and_resources_are_the_compilers_own(toolchain):
    expressions = ["maths::scale<float, 64>", "&maths::counter"]
    program = rtc.compile(SCALE, GFX, ["-Rpass-analysis=kernel-resource-usage"], name_expressions=expressions)
    # In a child, since comgr brings an LLVM of its own.
    script = "import sys, json; from benchmarks.hiprtc import HipRtc; a = sys.argv; "
    script += "print(json.dumps(HipRtc(a[1]).compile(a[2], 'gfx90a', a[3:])[1]))"
    theirs = run(sys.executable, "-c", script, toolchain.runtime, SCALE, *expressions, cwd=CHECKOUT).stdout
    assert program.lowered_names == dict(zip(expressions, json.loads(theirs), strict=True))

    (kernel,) = program.kernels
    remarks = dict(re.findall(r"remark: +([\w ]+?)(?: \[[\w/]+\])?: (\d+)", program.log))
    assert (kernel.name, kernel.lds) == ("void maths::scale<float, 64>(float*)", 256)
    assert (kernel.vgprs, kernel.occupancy) == (int(remarks["VGPRs"]), int(remarks["Occupancy"]))


def test_named_variables_are_exported_even_if_no_kernel_uses_them(toolchain, tmp_path):
    text = "static __device__ int own; template <class T> __device__ T each;"
    program = bare(text, name_expressions=["own", "each<float>"])
    (tmp_path / "bundle").write_bytes(program.code)
    (code,) = comgr.pick(toolchain.root, [(tmp_path / "bundle", "gfx90a")])
    exported = {each.name for each in ELFFile(io.BytesIO(code)).get_section_by_name(".dynsym").iter_symbols()}
    assert set(program.lowered_names.values()) == {"_ZL3own", "_Z4eachIfE"} <= exported


@pytest.mark.parametrize("includes", ["", "#include <math.h>\n#include <type_traits>\n"])
def test_c99_text_compiles_the_same_with_and_without_the_precompiled_prelude(includes, monkeypatch):
    monkeypatch.setenv("AMDGPU_DRIVER_DISABLE", "cache")
    plain, while_building, reused = (rtc.compile(includes + C99, GFX) for _ in range(3))
    assert count("header hits") == 1
    assert plain == while_building == reused
    assert (plain.log, [kernel.symbol for kernel in plain.kernels]) == ("", ["fill"])


def test_one_prelude_serves_every_macro_but_those_that_it_names(monkeypatch):
    text = "__global__ void k(int *x) { __shared__ volatile int t[MY_TILE]; assert(*x); *x = t[*x]; }"
    sizes = [rtc.compile(text, GFX, [f"-DMY_TILE={n}"]).kernels[0].lds for n in (8, 16, 32)]
    assert (sizes, count("header hits")) == ([32, 64, 128], 1)

    with_assert, without = (rtc.compile(text, GFX, ["-DMY_TILE=8", *more]) for more in ([], ["-DNDEBUG"]))
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE", "0")
    assert with_assert.code != without.code == rtc.compile(text, GFX, ["-DMY_TILE=8", "-DNDEBUG"]).code


def test_spirv_is_valid_and_has_lowered_names(toolchain, oracles, tmp_path):
    text, name = "template <class T> __global__ void k(T *x) { *x = sinf(*x); }", "k<float>"
    program = rtc.compile(text, ["amdgcnspirv"], name_expressions=[name])
    assert [kernel.symbol for kernel in program.kernels] == [program.lowered_names[name]] == ["_Z1kIfEvPT_"]
    (tmp_path / "bundle").write_bytes(program.code)
    (tmp_path / "module").write_bytes(*comgr.pick(toolchain.root, [(tmp_path / "bundle", "amdgcnspirv")]))
    run(oracles / "spirv-val", tmp_path / "module")
    assert rtc.compile(text, ["amdgcnspirv"], name_expressions=[name]).is_from_cache


def test_every_argument_is_in_the_key():
    text = '#include "lib/n.h"\ntemplate <int> __global__ void k(int *x) { int unused; *x = N; }'
    usual = {"options": ["-Wall"], "headers": {"lib/n.h": "#define N 1"}, "name_expressions": ["k<1>"]}
    first = bare(text, **usual)
    assert bare(text, **usual) == first._replace(is_from_cache=True) != first
    assert [(d.file, d.line, d.level) for d in first.diagnostics] == [("kernel.hip", 7, "warning")]
    changes = (
        {"targets": ["gfx1100"]},
        {"options": ["-O0"]},
        {"headers": {"lib/n.h": "#define N 2"}},
        {"name_expressions": ["k<2>"]},
    )
    others = [bare(text, **usual | change) for change in changes] + [bare(text.replace("N;", "5;"), **usual)]
    assert len({program.code for program in (first, *others)}) == 6


def test_headers_on_disk_are_watched(tmp_path):
    near, far = tmp_path / "near", tmp_path / "far"
    near.mkdir()
    far.mkdir()
    text = '#include "n.h"\n#if __has_include("more.h")\n#include "more.h"\n#endif\n'
    text += "__global__ void k(int *x) { *x = N; }"
    codes = set()
    for path, value in ((far / "n.h", 1), (far / "n.h", 2), (near / "n.h", 3), (far / "more.h", 4)):
        path.write_text(f"#undef N\n#define N {value}\n")
        # A file written within the same tick of the clock rightly keeps the first result out of the cache.
        programs = [bare(text, options=[f"-I{near}", f"-I{far}"]) for _ in range(3)]
        assert (programs[0].is_from_cache, programs[2].is_from_cache) == (False, True)
        codes.add(programs[2].code)
    assert len(codes) == 4


@pytest.mark.parametrize(
    "given",
    [
        {"headers": {"a/n.h": '#include "../b.h"', "b.h": ""}},
        {"headers": {"a/n.h": ""}, "options": ["-Rpass-analysis=kernel-resource-usage"]},
    ],
)
def test_these_are_cached_too(given):
    first, second = (bare('#include "a/n.h"\n__global__ void k() {}', **given) for _ in range(2))
    assert second == first._replace(is_from_cache=True)


def test_a_macro_that_is_given_twice_draws_its_warning_with_the_precompiled_prelude_too():
    for number in range(3):
        options = [f"-DMY_TILE={number}", "-DMY_TILE=9", "-Wmacro-redefined"]
        assert "'MY_TILE' macro redefined" in rtc.compile("", GFX, options).log


def test_text_that_reads_the_clock_is_not_cached():
    text = "__attribute__((used)) __device__ char built[] = __TIME__;"
    assert not any(bare(text).is_from_cache for _ in range(2))


def test_no_temporary_name_reaches_the_code_and_the_current_folder_is_not_searched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE", "0")
    Path("n.h").write_text("#error the wrong header")
    given = {"options": ["-g"], "headers": {"n.h": "__attribute__((used)) __device__ char f[] = __FILE__;"}}
    first, second = (bare('#include "n.h"', **given) for _ in range(2))
    assert first == second
    assert b"n.h\0" in first.code


def test_a_damaged_or_unwritable_cache_costs_only_time(tmp_path, monkeypatch):
    text = "__global__ void k(float *x) { *x = expf(*x); }"
    good = rtc.compile(text, GFX)
    for path in Path(os.environ["AMDGPU_DRIVER_CACHE_DIR"]).rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:-7])
    assert rtc.compile(text, GFX) == good
    (tmp_path / "file").touch()
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE_DIR", str(tmp_path / "file/cache"))
    assert rtc.compile(text, GFX) == good


def test_threads_get_their_own_results():
    def symbol(number):
        return rtc.compile(f'extern "C" __global__ void k{number}() {{}}', GFX).kernels[0].symbol

    numbers = [0, 1, 2, 0, 1, 2, 3, 3]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(symbol, numbers)) == [f"k{number}" for number in numbers]


def test_an_error_has_its_place(capfd):
    with pytest.raises(rtc.CompileError) as raised:
        rtc.compile('#include "a/b.h"', GFX, headers={"a/b.h": "\n__global__ void k() { nothing; }"})
    assert raised.value.diagnostics == [("a/b.h", 2, 23, "error", "use of undeclared identifier 'nothing'")]
    assert raised.value.log.startswith("In file included from kernel.hip:1:")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"targets": ["gfx90x"]}, "did you mean gfx90"),
        ({"targets": ["gfx90a", "sm_90"]}, "cannot share an object"),
        ({"options": ["-fno-such-flag"]}, "unknown argument: '-fno-such-flag'"),
        ({"options": ["-o", "file"]}, "does not take -o"),
        ({"options": ["--verify"]}, "for the command line only"),
        ({"options": ["other.hip"]}, "'other.hip' is not a flag"),
        ({"options": ["-DA=\0"]}, "NUL"),
        ({"headers": {"../a.h": ""}}, "plain relative path"),
        ({"headers": {"/a.h": ""}}, "plain relative path"),
        ({"headers": {"a": "", "a/b.h": ""}}, "is taken"),
        ({"name_expressions": [" "]}, "must be one name"),
        ({"name_expressions": ["missing"]}, "undeclared identifier 'missing'"),
        ({"name_expressions": ["on_host"]}, "name_expressions:"),
        ({"name_expressions": ["k<__AMDGCN_WAVEFRONT_SIZE>"], "targets": ["gfx90a", "gfx1100"]}, "different"),
        ({"name_expressions": ["k<1>"], "options": ["-DCALL=undefined()"]}, "undefined hidden symbol"),
    ],
)
def test_bad_input_raises_the_one_exception(given, message):
    text = "int on_host; __device__ void undefined();\n#ifndef CALL\n#define CALL\n#endif\n"
    with pytest.raises(rtc.CompileError, match=re.escape(message)):
        bare(text + "template <int> __global__ void k() { CALL; }", **given)


@pytest.mark.parametrize(
    "arguments", [(b"text", GFX), ("", "gfx90a"), ("", GFX, "-O2"), ("", GFX, [2]), ("", GFX, [], ["a.h"])]
)
def test_wrong_types_are_type_errors(arguments):
    with pytest.raises(TypeError, match="must be a"):
        rtc.compile(*arguments)


def test_the_targets_setting_is_the_default(monkeypatch):
    monkeypatch.setenv("AMDGPU_DRIVER_TARGETS", "rx7900xtx")
    assert bare("", []).targets == ("gfx1100",)


def test_the_example_and_the_benchmark_run():
    drawn = run(sys.executable, EXAMPLES / "mandelbrot.py", "--compile-for", "mi300x").stdout
    assert re.fullmatch(r"mandelbrot on gfx942: \d+ registers\n", drawn)
    timed = run(sys.executable, "-m", "benchmarks.rtc", "--repeat", "1", cwd=CHECKOUT).stdout
    assert len(re.findall(r"(?m)^(?: *[\d.]+ ){6}", timed)) == 6
