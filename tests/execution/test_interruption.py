"""After an error or a signal there is no partial output, temporary file or running child."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from compiling import BARE, DRIVER, driver

FLAGS = ["-nogpuinc", "--offload-arch=gfx90a,gfx1100", "-fconstexpr-steps=2000000000", "-c", "-o", "k.o"]
ENDLESS = (
    "constexpr int spin(int s) { while (s >= 0) s = (s + 1) % 7; return s; }\nconstexpr int x = spin(0);"
)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    Path("k.hip").write_text(BARE + "__global__ void k() {}\n")
    Path("endless.hip").write_text(ENDLESS)
    return tmp_path / "tmp"


def children(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in read(task).split()]


def read(path):
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def start_endless():
    """Returns once a front end is spinning."""
    # A suite that runs in the background or under nohup ignores these, and so would the driver.
    command = ["env", "--default-signal=INT,HUP", DRIVER, *FLAGS, "endless.hip"]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while process.poll() is None:
        if spinning := [
            pid for pid in children(process.pid) if "-dependency-file" in read(f"/proc/{pid}/cmdline")
        ]:
            return process, spinning
        time.sleep(0.02)
    raise AssertionError(process.stderr.read())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(temporary, number):
    process, spinning = start_endless()
    process.send_signal(number)
    assert process.communicate()[1] == ""
    assert process.returncode == -number
    assert not any(os.path.exists(f"/proc/{pid}") for pid in spinning)
    assert sorted(os.listdir()) == ["endless.hip", "k.hip"]
    assert os.listdir(temporary) == []


@pytest.mark.parametrize("source", ["__global__ void k() {}", "error"])
def test_success_and_failure_leave_no_temporary_file(temporary, source):
    Path("k.hip").write_text(BARE + source)
    assert driver(*FLAGS, "k.hip", check=False).returncode == (source == "error")
    assert os.listdir(temporary) == []


def test_the_next_run_sweeps_up_after_a_killed_one_but_not_after_a_live_one(temporary):
    process, _ = start_endless()
    (folder,) = temporary.iterdir()
    (folder / "partial.o").touch()
    driver(*FLAGS, "k.hip", "-DFIRST")
    assert folder.exists()
    process.send_signal(signal.SIGSTOP)
    orphans = children(process.pid)
    for pid in (process.pid, *orphans):
        os.kill(pid, signal.SIGKILL)
    process.communicate()
    driver(*FLAGS, "k.hip", "-DSECOND")
    assert os.listdir(temporary) == []


def test_a_parent_that_ignores_sigchld_does_no_harm(temporary):
    subprocess.run(["env", "--ignore-signal=CHLD", DRIVER, *FLAGS, "k.hip"], check=True)
    assert Path("k.o").exists()
