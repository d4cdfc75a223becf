"""Conditions and pragmas ahead of the includes: followed only as clang follows them."""

import re

import pytest
from compiling import clang, compile_like_clang, driver

from amdgpu_driver import datafiles

FLAGS = ["-nogpuinc", "-O1", "--offload-device-only", "--offload-arch=gfx90a", "-c", "k.hip"]
A, B = "#include <stdint.h>\n", "#include <limits.h>\n"
# The code shows which headers were really read.
PROBE = """
__attribute__((global)) void k(int* x) {
#ifdef INT8_MAX
  x[0] = 1;
#endif
#ifdef CHAR_BIT
  x[1] = 2;
#endif
}
"""
CASES = {
    "another platform": (
        f"#if defined(_WIN32) && defined __NVCC__\n#pragma odd\n{B}#endif\n{A}",
        "",
        "<stdint.h>",
    ),
    "else": (
        f"#ifdef _MSC_VER\n{A}#elif !defined(__clang__) || 0\n{A}#else // us\n{B}#endif\n",
        "",
        "<limits.h>",
    ),
    "nested in a dead branch": (f"#if 0\n#ifdef __gfx90a__\n#else\n{A}#endif\n#endif\n{B}", "", "<limits.h>"),
    "only the first true branch": (f"#if 1\n{A}#elif 1\n{B}#else\n{B}#endif\n", "", "<stdint.h>"),
    "a -D flag": (f"#ifdef USE_A\n{A}#else\n{B}#endif\n", "-DUSE_A", "<stdint.h>"),
    "a -U flag": (f"#ifdef USE_A\n{A}#else\n{B}#endif\n", "-DUSE_A -UUSE_A", "<limits.h>"),
    "a platform macro in a flag": (f"#ifdef __NVCC__\n{A}#else\n{B}#endif\n", "-D__NVCC__", "<stdint.h>"),
    "the project's macro": (f"#define MINE\n#ifndef MINE\n{B}#endif\n{A}", "", "<stdint.h>"),
    "an ignored warning": (f'#pragma clang diagnostic ignored "-W#warnings"\n{A}', "", "<stdint.h>"),
    "a macro that the header defines": (f"{A}#ifndef INT8_MAX\n{B}#endif\n", "", None),
    "a macro that a later header defines": (f"#ifndef CHAR_BIT\n{A}#endif\n{B}", "", None),
    "the target": (f"{A}#ifndef __gfx90a__\n{B}#endif\n", "", "<stdint.h>"),
    "a predefined plain name": (f"{A}#ifndef FP_FAST_FMA\n{B}#endif\n", "", "<stdint.h>"),
    "a value": (f"{A}#if __cplusplus < 5\n{B}#endif\n", "", "<stdint.h>"),
    "code in a dead branch": (f"{A}#if 0\n/*\n#endif\n*/ x\n{B}#endif\n", "", "<stdint.h>"),
    "a pushed state": (f"{A}#pragma clang diagnostic push\n{B}", "", "<stdint.h>"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_header_holds_only_what_clang_would_have_read(toolchain, tmp_path, name):
    start, flags, expected = CASES[name]
    (tmp_path / "k.hip").write_text(start)
    driver(*FLAGS, *flags.split(), "-o", "first.out", cwd=tmp_path)
    (tmp_path / "k.hip").write_text(start + PROBE)
    explanation = compile_like_clang(toolchain, *FLAGS, *flags.split(), cwd=tmp_path).stderr
    used = re.findall(r"precompiled header used: (.*)", explanation)
    assert used == [expected] if expected else "<limits.h>" not in "".join(used), explanation


def test_the_platform_macros_are_as_listed_and_no_header_touches_them(toolchain, tmp_path):
    table = datafiles.load("configs/shortcuts.yaml")
    libraries = ["rocprim/rocprim.hpp", "hipcub/hipcub.hpp", "thrust/device_vector.h"]
    headers = [name for name in table["precompiled_headers"] if not name.endswith("/")] + libraries
    (tmp_path / "k.hip").write_text("".join(f"#include <{name}>\n" for name in headers))
    text = clang(toolchain, "-std=c++20", "-E", "-dD", "k.hip", cwd=tmp_path).stdout
    for name, is_defined in table["platform_macros"].items():
        assert set(re.findall(rf"#(define|undef) {name}\b", text)) == {*["define"] * is_defined}, name
