"""200 compiles, 32 at a time, share a cache that is evicting while drivers and their children are killed."""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from caching import Project, cache_folder, counts, source, value
from compiling import DRIVER, clang

from amdgpu_driver.reuse import eviction

COMPILES, AT_ONCE, VERSIONS = 200, 32, 10
LIMIT = 300_000
SECONDS_FOR_ORPHANS = 60


def processes_in(groups):
    """Each driver leads a process group, so nothing but this test's own processes is ever listed."""
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getpgid(pid) in groups and b") Z " not in Path(f"/proc/{pid}/stat").read_bytes():
                yield pid


def kill_a_child(driver, chance):
    children = [pid for pid in processes_in({driver.pid}) if pid != driver.pid]
    with contextlib.suppress(ProcessLookupError):
        for pid in chance.sample(children, min(1, len(children))):
            os.kill(pid, signal.SIGKILL)
    return bool(children)


def test_every_object_that_is_reported_as_built_is_clangs(tmp_path, toolchain):
    project = Project(tmp_path / "project", toolchain, main="0.hip")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    project.env.update(TMPDIR=str(temporary), AMDGPU_DRIVER_CACHE_SIZE=str(LIMIT))
    for version in range(VERSIONS):
        leading = f'#include <stddef.h>\n#include "{version}.h"'
        project.write({f"{version}.hip": source("", leading), f"{version}.h": value(version)})
        (clang(toolchain, *project.flags, f"{version}.hip", "-o", f"{version}.clang", cwd=project.folder))
    groups = set()

    def compile_one(number):
        chance = random.Random(number)
        version = chance.randrange(VERSIONS)
        fate = chance.choice(["none", "none", "none", "child", signal.SIGKILL, signal.SIGTERM])
        # Some repeat an earlier command word for word; the others can reuse only its passes.
        output = project / f"{version}-{threading.get_ident()}.o"
        output.unlink(missing_ok=True)
        words = [DRIVER, *project.flags, f"{version}.hip", "-o", output]
        environment = {**os.environ, **project.env}
        with subprocess.Popen(
            words, cwd=project.folder, env=environment, stderr=subprocess.PIPE, process_group=0
        ) as driver:
            groups.add(driver.pid)
            # Progress is counted in the driver's own CPU time, which a busy machine does not stretch.
            due = chance.uniform(0.01, 0.12) * 1e9
            while fate != "none" and driver.poll() is None:
                if int(Path(f"/proc/{driver.pid}/schedstat").read_text().split()[0]) > due:
                    if fate != "child":
                        driver.send_signal(fate)
                    if fate != "child" or kill_a_child(driver, chance):
                        break
                time.sleep(0.1)
            messages = driver.communicate()[1]
        assert b"Traceback" not in messages, messages.decode()
        if fate == "none":
            assert (driver.returncode, messages) == (0, b"")
        if driver.returncode == 0:
            assert output.read_bytes() == (project / f"{version}.clang").read_bytes()
        return driver.returncode

    with ThreadPoolExecutor(AT_ONCE) as pool:
        statuses = list(pool.map(compile_one, range(COMPILES)))

    assert statuses.count(-signal.SIGKILL) and statuses.count(-signal.SIGTERM)
    assert counts()["device pass hits"] and counts()["device pass misses"] > VERSIONS
    # What a killed driver had started runs to its end, and the next compile removes the files.
    deadline = time.monotonic() + SECONDS_FOR_ORPHANS
    while list(processes_in(groups)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    project.write({"0.h": value(-1)}).assert_fresh(project.build())
    assert os.listdir(temporary) == []
    assert sum(entry.size for entry in eviction.entries(str(cache_folder() / "v1"))) < 2 * LIMIT
