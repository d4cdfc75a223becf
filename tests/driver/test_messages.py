"""Warnings, errors and the exit status are clang's."""

import os
import pty
import subprocess

from compiling import BARE, DRIVER, clang, driver

FLAGS = ["-nogpuinc", "-O2", "-Wall", "--offload-arch=gfx1100,gfx1101,gfx90a", "-c", "k.hip"]


def write(folder, text):
    (folder / "k.hip").write_text(BARE + text)


def test_an_error_is_clangs_and_leaves_no_object(toolchain, folder):
    write(folder, "__global__ void k() { missing(); }\n")
    theirs = clang(toolchain, *FLAGS, check=False)
    (folder / "k.o").write_text("from an earlier build")
    ours = driver(*FLAGS, check=False)
    assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr)
    assert not (folder / "k.o").exists()


def test_an_error_for_one_target_fails_the_build(toolchain, folder):
    write(folder, "#ifdef __gfx90a__\n#error not here\n#endif\n")
    ours, theirs = driver(*FLAGS, check=False), clang(toolchain, *FLAGS, check=False)
    assert (ours.returncode, ours.stderr) == (1, theirs.stderr)


def test_a_device_link_error_is_reported(folder):
    write(folder, "__device__ void elsewhere();\n__global__ void k() { elsewhere(); }\n")
    result = driver(*FLAGS, check=False)
    assert result.returncode == 1
    assert "undefined hidden symbol: elsewhere()" in result.stderr
    assert "amdgcn-link command failed" in result.stderr


def test_a_warning_for_all_targets_is_printed_once_and_names_them(toolchain, folder):
    write(folder, "__global__ void k() { int idle; }\n#ifdef __gfx90a__\n#warning only here\n#endif\n")
    text = driver(*FLAGS).stderr
    assert text.count("unused variable 'idle'") == 1
    assert "1 warning generated when compiling for gfx1100, gfx1101, gfx90a, host.\n" in text
    assert "1 warning generated when compiling for gfx90a.\n" in text
    theirs = {line for line in clang(toolchain, *FLAGS).stderr.splitlines() if "generated" not in line}
    assert {line for line in text.splitlines() if "generated" not in line} == theirs


def test_a_back_end_warning_keeps_its_place_in_the_source(toolchain, folder):
    write(folder, "__global__ void k(int* x) {\n#pragma clang loop unroll(full)\nwhile (*x) *x++ = 1;\n}\n")
    flags = [*FLAGS[:3], "--offload-arch=gfx90a", *FLAGS[4:]]
    expected = clang(toolchain, *flags).stderr
    assert "loop not unrolled" in expected
    assert driver(*flags, "-Wno-pass-failed").stderr == ""
    assert driver(*flags).stderr == expected


def test_remarks_are_printed_for_each_target(toolchain, folder):
    flags = [*FLAGS, "-Rpass-analysis=kernel-resource-usage"]
    assert driver(*flags).stderr == clang(toolchain, *flags).stderr != ""


def test_a_terminal_gets_colour_and_a_pipe_does_not(folder):
    write(folder, "__global__ void k() { int idle; }\n")
    reader, terminal = pty.openpty()
    subprocess.run([DRIVER, *FLAGS], stderr=terminal, env={**os.environ, "TERM": "xterm"}, check=True)
    shown = os.read(reader, 65536)
    assert b"\x1b[" in shown
    assert shown.count(b"unused variable") == 1
    assert "\x1b[" not in driver(*FLAGS).stderr
