"""Jobs run side by side, and within every limit."""

import json
import os
import threading

import pytest
from compiling import BARE, DRIVER, driver, run

from amdgpu_driver.execution import jobserver, machine
from amdgpu_driver.execution.executor import Executor

FLAGS = ["-nogpuinc", "-O2", "--offload-arch=gfx900,gfx906,gfx908,gfx90a,gfx1030,gfx1100", "-c", "k.hip"]
PLAIN = {"AMDGPU_DRIVER_CACHE": "0"}


@pytest.fixture(autouse=True)
def _source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.hip").write_text(BARE + "__global__ void k(int* x) { *x = 7; }\n")


def run_sleepers(executor, count):
    """How many ran at once. Each leaves a file while it runs, and counts the others'."""
    script = 'touch "running.$$"; sleep 0.15; ls running.* | wc -l; rm "running.$$"'
    seen = []
    threads = [
        threading.Thread(target=lambda: seen.append(int(executor.run(["sh", "-c", script], "").stdout)))
        for _ in range(count)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return max(seen)


@pytest.mark.parametrize("limit", [1, 3])
def test_the_job_limit_is_used_and_kept(limit):
    assert run_sleepers(Executor(limit), limit + 2) == limit


def test_low_memory_leaves_one_job(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 100 * 1024**2)
    assert run_sleepers(Executor(4), 3) == 1


@pytest.mark.parametrize("style", ["pipe", "fifo"])
def test_tokens_are_taken_from_make_and_given_back(tmp_path, style):
    if style == "fifo":
        os.mkfifo(tmp_path / "tokens")
        reader = writer = os.open(tmp_path / "tokens", os.O_RDWR)
        flags = f"-j3 --jobserver-auth=fifo:{tmp_path}/tokens"
    else:
        reader, writer = os.pipe()
        flags = f"-j3 --jobserver-auth={reader},{writer}"
    os.write(writer, b"ab")
    assert run_sleepers(Executor(8, jobserver.connect(flags)), 5) == 3
    assert os.get_blocking(reader)
    assert sorted(os.read(reader, 10)) == sorted(b"ab")


def test_a_token_that_comes_late_is_used():
    reader, writer = os.pipe()
    executor = Executor(2, jobserver.connect(f"--jobserver-auth={reader},{writer}"))
    waiter = threading.Thread(
        target=executor.run, args=(["sh", "-c", "touch up; until [ -e go ]; do sleep .01; done"], "")
    )
    waiter.start()
    while not os.path.exists("up"):
        waiter.join(0.01)
    threading.Timer(0.1, os.write, [writer, b"+"]).start()
    executor.run(["touch", "go"], "")
    waiter.join()
    assert os.read(reader, 10) == b"+"


@pytest.mark.parametrize("address", ["97,98", "fifo:/no/such/pipe", "-2,-2", "0,1"])
def test_a_broken_jobserver_leaves_one_job(address):
    assert run_sleepers(Executor(4, jobserver.connect(f"-j4 --jobserver-auth={address}")), 2) == 1


@pytest.mark.parametrize("recipe", ["+", ""])
def test_under_real_make_no_token_is_lost(tmp_path, recipe):
    command = " ".join([DRIVER, *FLAGS, "--offload-jobs=8", "-o $@"])
    (tmp_path / "Makefile").write_text(f".PHONY: all\nall: a.o b.o c.o\n%.o:\n\t{recipe}{command}\n")
    assert run("make", "-s", "-j3", env=PLAIN).stderr == ""  # make reports missing tokens there
    assert len(list(tmp_path.glob("*.o"))) == 3


@pytest.mark.parametrize(("flag", "lanes"), [("--offload-jobs=1", 1), ("-parallel-jobs=3", 3)])
def test_the_flags_set_the_limit_and_not_the_output(tmp_path, flag, lanes):
    driver(*FLAGS, "-o", "k.o", env=PLAIN)
    usual = (tmp_path / "k.o").read_bytes()
    driver(*FLAGS, "-o", "k.o", flag, "--trace", "trace.json", env=PLAIN)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert len({event["tid"] for event in events}) == lanes
    assert (tmp_path / "k.o").read_bytes() == usual


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return str(root)


def test_a_containers_quotas_are_read(tmp_path):
    group = "sys/fs/cgroup/job"
    files = {
        "proc/self/cgroup": "0::/job/step\n",
        "proc/meminfo": "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\n",
        f"{group}/cpu.max": "50000 100000\n",
        f"{group}/step/cpu.max": "max 100000\n",
        f"{group}/memory.max": "3000\n",
        f"{group}/memory.stat": "anon 1000\nfile 1500\n",
    }
    root = write_tree(tmp_path / "v2", files)
    assert (machine.cpu_count(root), machine.free_memory(root)) == (1, 2000)


def test_version_one_quotas_are_read(tmp_path):
    files = {
        "proc/self/cgroup": "4:cpu,cpuacct:/\n3:memory:/\n",
        "proc/meminfo": "MemAvailable: 10 kB\n",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000\n",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
    }
    root = write_tree(tmp_path / "v1", files)
    assert (machine.cpu_count(root), machine.free_memory(root)) == (1, 10240)
