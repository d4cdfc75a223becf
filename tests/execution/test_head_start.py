"""A tool that is started before its job is known does what one started for the job does."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest
from compiling import BARE, driver

from amdgpu_driver import process
from amdgpu_driver.execution.head_start import HeadStart


@pytest.fixture
def head_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with HeadStart(str(tmp_path), 2) as started:
        yield started


@pytest.fixture
def cc1(toolchain):
    return [os.path.realpath(toolchain.clang), "-cc1"]


@pytest.mark.parametrize("text", ['"a  b"', "'\\\\'", "#x $HOME", "é\udcff", "tab\there", "one\ntwo", "@k.c"])
def test_every_word_arrives_as_it_was(head_start, cc1, text):
    Path("k.c").write_text("TEXT\n#warning said\n")
    argv = [*cc1, "-E", f"-DTEXT={text}", "k.c"]
    head_start.give(cc1)
    assert head_start.take(argv).finish()[:3] == process.run(argv)[:3]


def test_only_a_job_of_the_same_program_and_mode_takes_it(head_start, cc1):
    head_start.give(cc1)
    for argv in ([cc1[0], "-cc1as"], [cc1[0], "--version"], ["other", "-cc1"], [*cc1, "-I", ""]):
        assert head_start.take(argv) is None
    assert head_start.take([*cc1, "-version"]).finish().status == 0
    assert head_start.take([*cc1, "-version"]) is None


def test_one_that_no_job_took_is_ended(head_start, cc1):
    before = set(psutil.Process().children())
    head_start.give(cc1)
    (waiting,) = set(psutil.Process().children()) - before
    head_start.close()
    assert not waiting.is_running()


def test_a_forked_copy_of_the_caller_does_not_hold_it_back(head_start, cc1):
    head_start.give(cc1)
    reader, writer = os.pipe()
    if (copy := os.fork()) == 0:
        os.read(reader, 1)
        os._exit(0)
    try:
        assert head_start.take([*cc1, "-version"]).finish().status == 0
    finally:
        os.write(writer, b".")
        os.waitpid(copy, 0)


def test_a_failed_compile_leaves_no_linker_waiting(tmp_path):
    (tmp_path / "k.hip").write_text(BARE + "error")
    flags = ["-nogpuinc", "--offload-arch=gfx90a", "--offload-device-only", "-ffast-math", "-c", "k.hip"]
    marked = {"AMDGPU_DRIVER_JOBS": "4", "STARTED_FOR": str(tmp_path)}
    assert driver(*flags, cwd=tmp_path, env=marked, check=False, stdin=subprocess.DEVNULL).returncode == 1
    environments = (each.info["environ"] or {} for each in psutil.process_iter(["environ"]))
    assert str(tmp_path) not in [environment.get("STARTED_FOR") for environment in environments]
