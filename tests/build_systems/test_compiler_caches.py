"""ccache and sccache in front of us."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from building import code_objects
from compiling import BARE, DRIVER, run

SOURCE = """\
#ifdef __gfx1100__
#include "gain.h"
#else
#define GAIN 1
#endif
__global__ void k(int* p) { *p *= GAIN; }
"""
COMMAND = [DRIVER, "-nogpuinc", "-O2", "--offload-arch=gfx90a", "--offload-arch=gfx1100", "-x", "hip"]


def assert_caches_and_sees_one_targets_header(toolchain, work, launcher, env, hits):
    def build():
        (work / "k.o").unlink(missing_ok=True)
        flags = [f"--rocm-path={toolchain.root}", "-c", "k.hip", "-o", "k.o"]
        run(launcher, *COMMAND, *flags, env=env)
        return code_objects(toolchain, work / "k.o")

    (work / "k.hip").write_text(BARE + SOURCE)
    (work / "gain.h").write_text("#define GAIN 3\n")
    first = build()
    assert (build(), hits()) == (first, 1)
    (work / "gain.h").write_text("#define GAIN 5\n")
    edited = build()
    assert hits() == 1
    assert (edited["gfx90a"] == first["gfx90a"], edited["gfx1100"] == first["gfx1100"]) == (True, False)


def test_ccache(toolchain, work, oracles):
    env = {"CCACHE_DIR": str(work / "ccache"), "CCACHE_COMPILERCHECK": "%compiler% --version"}

    def hits():
        rows = dict(map(str.split, run(oracles / "ccache", "--print-stats", env=env).stdout.splitlines()))
        return int(rows["direct_cache_hit"]) + int(rows["preprocessed_cache_hit"])

    assert_caches_and_sees_one_targets_header(toolchain, work, oracles / "ccache", env, hits)


@pytest.fixture
def sccache_server(build_tools, work, monkeypatch):
    """A server of the test's own, on a socket of its own. A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        (work / "sccache.toml").touch()
        monkeypatch.setenv("SCCACHE_SERVER_UDS", str(socket))
        monkeypatch.setenv("SCCACHE_DIR", str(work / "sccache"))
        monkeypatch.setenv("SCCACHE_CONF", str(work / "sccache.toml"))
        foreground = ["env", "SCCACHE_START_SERVER=1", "SCCACHE_NO_DAEMON=1", build_tools / "sccache"]
        with subprocess.Popen(foreground) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None
                    time.sleep(0.02)
                yield
            finally:
                server.terminate()


@pytest.mark.usefixtures("sccache_server")
def test_sccache(toolchain, work, build_tools):
    def hits():
        report = json.loads(run(build_tools / "sccache", "--show-stats", "--stats-format=json").stdout)
        return sum(report["stats"]["cache_hits"]["counts"].values())

    assert_caches_and_sees_one_targets_header(toolchain, work, build_tools / "sccache", {}, hits)
