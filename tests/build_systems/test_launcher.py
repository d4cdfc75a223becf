"""`amdgpu-driver COMPILER ...`."""

import os
import shlex

import pytest
from building import code_objects, job_lines
from compiling import DRIVER, assert_same, clang, driver, run

FLAGS = ["-nogpuinc", "-O2", "--offload-arch=gfx90a", "-cuid=k", "-c"]


def test_the_named_clang_is_the_one_that_compiles(toolchain, work):
    wrapper = work / "my-clang++"
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(toolchain.clang)} -Dk=renamed "$@"\n')
    wrapper.chmod(0o755)
    driver(wrapper, *FLAGS, "k.hip", "-o", "ours.o")
    clang(toolchain, "-Dk=renamed", *FLAGS, "k.hip", "-o", "clang.o")
    assert_same(toolchain, "ours.o", "clang.o", FLAGS)
    assert b"renamed" in code_objects(toolchain, "ours.o")["gfx90a"]


@pytest.mark.parametrize(
    "words", [["--version"], ["-###", "-c", "c.c"], ["-###", "-c", "k.cpp"], ["-c", "no.c"]]
)
def test_other_work_is_the_compilers_own(toolchain, work, words):
    for compiler in (toolchain.clang, "c++"):
        flags = [*words, "-pipe"]  # or GCC names a new temporary file each time
        ours, theirs = driver(compiler, *flags, check=False), run(compiler, *flags, check=False)
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            theirs.returncode,
            theirs.stdout,
            theirs.stderr,
        )


def test_in_front_of_hipcc_we_are_the_hipcc_of_its_root(work, shims):
    jobs = job_lines(driver(shims / "bin/hipcc", "-###", "--offload-arch=gfx90a", "-c", "k.cpp"))
    assert all(word in jobs[0] for word in ('"-O3"', '"-x" "hip"', f'"{shims}/include"'))


def test_in_front_of_ourselves(toolchain, work, shims):
    for compiler in (DRIVER, shims / "bin/amdclang++"):
        driver(compiler, *FLAGS, "k.hip")
        assert set(code_objects(toolchain, "k.o")) == {"gfx90a"}
        os.unlink("k.o")


@pytest.mark.parametrize("compiler", ["/nowhere/clang++", "/nowhere/hipcc", "/nowhere/g++"])
def test_a_missing_compiler_is_named(work, compiler):
    result = driver(compiler, *FLAGS, "k.hip", check=False)
    assert (result.returncode, f"'{compiler}'" in result.stderr) == (1, True)


def test_an_input_is_never_run(work):
    (work / "tool").write_text("#!/bin/sh\ntouch ran\n")
    (work / "tool").chmod(0o755)
    assert driver("./tool", "-o", "out", check=False).returncode == 1
    assert not (work / "ran").exists()
