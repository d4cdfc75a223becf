"""Back-end jobs on a real Dask scheduler and workers."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import servers
from compiling import BARE, DRIVER, clang, driver

# The front end is done at once; the back end unrolls the loop and takes about a second.
LONG = """
__global__ void mix(float *x) {
  float a = x[0], b = x[1];
#pragma unroll
  for (int i = 0; i < 600; ++i) { a = a * b + x[i]; x[i + 7] = b = b * a - i; }
}
"""


class Cluster:
    def __init__(self, stack, folder, protocol="tcp", env=None):
        self._stack, self._folder, self._env = stack, folder, env or {}
        self.scheduler = stack.enter_context(servers.scheduler(folder, protocol, env))
        self.address = f"{protocol}://127.0.0.1:{self.scheduler.port}"

    def worker(self, **env):
        return servers.worker(self._folder, self.address, env={**self._env, **env})


@pytest.fixture(scope="module")
def _scheduler(tmp_path_factory, toolchain):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(_scheduler, project):
    """It has no workers yet, and is sent every job."""
    project.settings.update(cluster=_scheduler.address, cluster_min_seconds=0)
    return _scheduler


def ran_on(worker):
    return f"back end run on the cluster, by tcp://127.0.0.1:{worker.port}\n"


def compilers_of(worker):
    """The clang processes that a worker is running."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if os.getsid(int(path.name)) == worker.process.pid and b"-cc1" in (path / "cmdline").read_bytes():
                found.append(int(path.name))
        except OSError:
            pass
    return found


def start_long_build(project, *workers):
    """The driver, and the worker that has its job. That job is held, so it cannot end first."""
    project.write("k.hip", BARE + LONG)
    build = subprocess.Popen(
        [DRIVER, *project.flags(), "-o", "ours.o", "--explain"],
        cwd=project.folder,
        env={**os.environ, **project.environment()},
        stderr=subprocess.PIPE,
        text=True,
    )

    def busy():
        assert build.poll() is None, build.stderr.read()
        return [(worker, pid) for worker in workers for pid in compilers_of(worker)]

    ((worker, pid),) = servers.wait_for(busy, "a worker to start the job")
    os.kill(pid, signal.SIGSTOP)
    return build, worker


def finish(project, build):
    stderr = build.communicate()[1]
    assert build.returncode == 0, stderr
    project.check()
    return stderr


def test_a_worker_gives_clangs_code_and_messages(project, cluster):
    with cluster.worker() as worker:
        assert ran_on(worker) in project.build("-g")
        assert project.build("-O0", explain=False) == ""
        # The worker links the device library that the job brings.
        calls = (
            'extern "C" __device__ float __ocml_erf_f32(float);\n__global__ void f(float *x) { *x = %s(*x); }'
        )
        project.write("k.hip", BARE + calls % "__ocml_erf_f32")
        assert ran_on(worker) in project.build()

        project.write("k.hip", BARE + '__global__ void f() { asm("no_such_instruction"); }')
        ours = driver(*project.flags(), cwd=project.folder, env=project.environment(), check=False)
        theirs = clang(project.toolchain, *project.flags(), cwd=project.folder, check=False)
        assert (ours.returncode, ours.stderr) == (1, theirs.stderr)


def test_short_jobs_stay_here_and_long_ones_go(project, cluster):
    project.targets = "gfx90a,gfx942"
    with cluster.worker() as one, cluster.worker() as two:
        assert "[gfx90a, gfx942]: back end run here: it is a short job" in project.build(
            cluster_min_seconds=999
        )
        project.write("k.hip", BARE + LONG)
        stderr = project.build(cluster_min_seconds=0.02)
        assert "run here" not in stderr
        assert ran_on(one) in stderr or ran_on(two) in stderr


def test_jobs_beyond_the_free_workers_are_shared_with_this_machine(project, cluster):
    project.targets = "gfx90a,gfx942,gfx908"
    project.write("k.hip", BARE + LONG)
    with cluster.worker() as worker:
        stderr = project.build(jobs=1)
    assert ran_on(worker) in stderr
    assert "back end run here: every worker is busy" in stderr


def test_a_worker_with_another_toolchain_is_refused(project, cluster):
    # With this variable, lld writes another version into its output.
    with cluster.worker(LLD_VERSION="LLD 1.0") as stranger:
        refusal = f"no worker will do: on tcp://127.0.0.1:{stranger.port}, clang-22 is missing or differs"
        assert refusal in project.build()
        with cluster.worker() as worker:
            assert ran_on(worker) in project.build()


def test_a_job_moves_on_from_a_worker_that_is_killed_and_comes_home_from_the_last(project, cluster):
    with cluster.worker() as one, cluster.worker() as two:
        build, victim = start_long_build(project, one, two)
        victim.signal(signal.SIGKILL)
        survivor = two if victim is one else one
        assert ran_on(survivor) in finish(project, build)

        project.settings["remote_timeout"] = 3
        build, _ = start_long_build(project, survivor)
        survivor.signal(signal.SIGKILL)
        assert "back end run here: the cluster is not used for 90 s: it has no workers" in finish(
            project, build
        )


def test_a_busy_cluster_is_not_waited_for_and_an_interrupt_ends_the_wait(project, cluster):
    with cluster.worker() as worker:
        build, _ = start_long_build(project, worker)
        project.write("k.hip", BARE + "__global__ void f() {}")
        assert "back end run here: every worker is busy" in project.build()
        build.terminate()
        assert build.communicate()[1] == ""
        assert build.returncode == -signal.SIGTERM


def test_a_frozen_worker_or_scheduler_is_given_up_once(project, cluster):
    project.settings["remote_timeout"] = 2
    with cluster.worker() as worker:
        for name, server in (("first", worker), ("second", cluster.scheduler)):
            with server.frozen():
                (warning,) = project.build(machine=name, explain=False).splitlines()
            assert re.search(r"not used for 60 s: .*(has not answered|held the build up) for 2 s$", warning)
        assert "back end run here: the cluster is not used for" in project.build("-O1", machine="second")


def test_tls_admits_only_a_driver_with_a_certificate(project, tmp_path, certificates):
    prefix = "DASK_DISTRIBUTED__COMM__TLS__"
    tls = {
        f"{prefix}{role}__CERT": str(certificates / "own.pem") for role in ("SCHEDULER", "WORKER", "CLIENT")
    }
    tls[f"{prefix}CA_FILE"] = str(certificates / "ca.pem")
    with ExitStack() as stack:
        cluster = Cluster(stack, tmp_path, "tls", tls)
        stack.enter_context(cluster.worker())
        project.settings.update(cluster=cluster.address, cluster_min_seconds=0)
        project.variables.update(tls)
        assert "back end run on the cluster, by tls://" in project.build()
        project.variables[f"{prefix}CLIENT__CERT"] = str(certificates / "stranger.pem")
        assert "back end run here: the cluster is not used" in project.build(remote_timeout=1)
