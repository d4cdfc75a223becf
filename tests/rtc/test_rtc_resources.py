"""rtc shares the command line's limits, servers and clean-up."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from caching import cache_folder, counts
from compiling import BARE

from amdgpu_driver import rtc

KERNEL = BARE + "__global__ void k(int *x) { *x = 3; }"
ENDLESS = "constexpr int f(int s) { while (s >= 0) s = (s + 1) % 7; return s; }\nconstexpr int x = f(0);"

pytestmark = pytest.mark.usefixtures("toolchain")


def test_a_machine_with_an_empty_cache_gets_the_code_from_the_shared_one(tmp_path, monkeypatch):
    monkeypatch.setenv("AMDGPU_DRIVER_SHARED_CACHE", str(tmp_path))
    monkeypatch.setenv("AMDGPU_DRIVER_SHARED_CACHE_WRITE", "1")
    first = rtc.compile(KERNEL, ["gfx90a"], ["-nogpuinc"])
    shutil.rmtree(cache_folder())
    assert rtc.compile(KERNEL, ["gfx90a"], ["-nogpuinc"]).code == first.code
    assert (counts()["device pass hits"], counts()["device pass misses"]) == (1, 0)


@pytest.mark.parametrize("limit", [1, 3])
def test_the_job_limit_holds_and_an_interrupt_leaves_nothing(limit, tmp_path):
    script = (
        "import signal, sys; from amdgpu_driver import rtc\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "targets = ['gfx900', 'gfx906', 'gfx908', 'gfx90a']\n"
        "try: rtc.compile(sys.argv[1], targets, ['-nogpuinc', '-fconstexpr-steps=2000000000'])\n"
        "except KeyboardInterrupt: print('interrupted', flush=True); sys.stdin.read()"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path), "AMDGPU_DRIVER_JOBS": str(limit)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", script, ENDLESS], env=environment, **pipes) as caller:
        while len(spinning := working_children(caller)) < limit:
            assert caller.poll() is None
            time.sleep(0.05)
        running = [child for child in caller.children() if child.status() == psutil.STATUS_RUNNING]
        caller.send_signal(signal.SIGINT)
        assert caller.stdout.readline() == b"interrupted\n"
        assert set(running) <= set(spinning) and len(spinning) == limit
        assert (caller.children(), os.listdir(tmp_path)) == ([], [])


def test_an_ignored_sigchld_is_named():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with pytest.raises(rtc.CompileError, match="SIGCHLD is ignored"):
            rtc.compile(KERNEL, ["gfx90a"], ["-nogpuinc"])
    finally:
        signal.signal(signal.SIGCHLD, before)


def working_children(caller):
    try:
        return [child for child in caller.children() if child.cpu_times().user > 0.3]
    except psutil.NoSuchProcess:
        return []
