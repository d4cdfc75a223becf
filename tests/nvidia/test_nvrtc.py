"""Run-time compilation for NVIDIA, through the real NVRTC."""

import io
import re
import sys

import pytest
from compiling import EXAMPLES, run
from elftools.elf.elffile import ELFFile

from amdgpu_driver import rtc

pytestmark = pytest.mark.usefixtures("cuda")
TEXT = """
#include <hip/hip_runtime.h>
#include <stdint.h>
#include "lib/tile.h"
template <class T> __global__ void turn(T *restrict x, uint8_t n) {
    __shared__ T tile[TILE];
    int unused;
    tile[threadIdx.x] = n ? __half2float(half(x[n])) : INFINITY;
    __syncthreads();
    x[threadIdx.x] = tile[counter];
}
"""
HEADERS = {"lib/tile.h": "__device__ int counter;"}


def test_names_and_resources_are_those_in_the_cubin():
    arguments = (TEXT, ["sm_80"], ["-O3", "-Wall", "-D", "TILE=96"], HEADERS, ["turn<float>", "&counter"])
    program = rtc.compile(*arguments)
    cubin = ELFFile(io.BytesIO(program.code))
    assert list(program.lowered_names.values()) == ["_Z4turnIfEvPT_h", "counter"]
    assert all(map(cubin.get_section_by_name(".symtab").get_symbol_by_name, program.lowered_names.values()))
    (kernel,) = program.kernels
    assert (kernel.name, kernel.target) == ("void turn<float>(float*, unsigned char)", "sm_80")
    assert kernel.lds == cubin.get_section_by_name(f".nv.shared.{kernel.symbol}")["sh_size"] == 96 * 4
    # The top byte of a code section's sh_info is its kernel's register count.
    assert kernel.vgprs == cubin.get_section_by_name(f".text.{kernel.symbol}")["sh_info"] >> 24
    assert [(d.file, d.line, d.level) for d in program.diagnostics] == [("kernel.hip", 7, "warning")]
    assert "ptxas" not in program.log
    assert rtc.compile(*arguments) == program._replace(is_from_cache=True) != program


def test_several_targets_make_a_fat_binary():
    text, targets = "__global__ void k(int *x) { *x = 1; }", ["sm_80", "sm_90"]
    program = rtc.compile(text, targets)
    assert program.code[:4] == (0xBA55ED50).to_bytes(4, "little")
    assert all(rtc.compile(text, [target]).code in program.code for target in targets)
    assert [kernel.target for kernel in program.kernels] == targets


def test_a_program_that_may_read_the_users_files_is_not_cached(tmp_path):
    text = '#include "n.h"\n__global__ void k(int *x) { *x = N; }'
    codes = set()
    for value in (1, 2):
        (tmp_path / "n.h").write_text(f"#define N {value}\n")
        codes.add(rtc.compile(text, ["sm_80"], ["-I", str(tmp_path)]).code)
    assert len(codes) == 2


@pytest.mark.parametrize("target", ["sm_60", "sm_90", "gfx90a"])
def test_one_text_with_warp_functions_serves_both_makes_however_it_was_saved(target):
    text = """#include "n.h"
    __global__ void k(float *x) {
        float v = x[hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x];
        v += __shfl(v, 0) + __shfl_up(v, 1) + __shfl_down(v, N, 16) + __shfl_xor(v, 1);
        *x = v + __ballot(v > 0) + __any(v > 1) + __all(v > 2);
    }"""
    clean = rtc.compile(text, [target], headers={"n.h": "#define N 2"})
    assert [kernel.name for kernel in clean.kernels] == ["k(float*)"]
    assert rtc.compile(f"\ufeff{text}\0", [target], headers={"n.h": "\ufeff#define N 2"}).code == clean.code
    with pytest.raises(rtc.CompileError, match="UTF-16"):
        rtc.compile(text.encode("utf-16-le").decode(), [target])


def test_errors_are_the_same_exception():
    with pytest.raises(rtc.CompileError) as raised:
        rtc.compile("\n__global__ void k() { nothing; }", ["sm_80"])
    assert raised.value.diagnostics == [("kernel.hip", 2, None, "error", 'identifier "nothing" is undefined')]
    with pytest.raises(rtc.CompileError, match="unrecognized option -fno-such-flag"):
        rtc.compile("", ["sm_80"], ["-fno-such-flag"])
    with pytest.raises(rtc.CompileError, match="-O2 --use_fast_math"):
        rtc.compile("", ["sm_80"], ["-O2 --use_fast_math"])


def test_the_example_compiles():
    drawn = run(sys.executable, EXAMPLES / "mandelbrot.py", "--compile-for", "sm_90").stdout
    assert re.fullmatch(r"mandelbrot on sm_90: \d+ registers\n", drawn)
