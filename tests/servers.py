"""Real servers on loopback, for the tests and the benchmark of the shared cache and the cluster."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.oracles import bin_folder

PASSWORD = "dummy-pass/word"
QUOTED_PASSWORD = "dummy-pass%2Fword"
BUCKET = "builds"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what: str):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server(NamedTuple):
    process: subprocess.Popen
    port: int
    log: Path

    def signal(self, number: int) -> None:
        """Its children get it too."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """It accepts connections and never answers."""
        self.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(signal.SIGCONT)


@contextmanager
def _started(argv, port: int, folder: Path, env=None, ready: str = "") -> Iterator[Server]:
    log = folder / f"{port}.log"
    with log.open("wb") as stream:
        process = subprocess.Popen(
            [str(word) for word in argv],
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    server = Server(process, port, log)

    def is_ready() -> bool:
        assert process.poll() is None, log.read_text()
        return ready in log.read_text() if ready else _listens(port)

    try:
        wait_for(is_ready, str(argv[0]))
        yield server
    finally:
        server.signal(signal.SIGKILL)
        process.wait()


def redis(folder: Path, *options: object, port_option: str = "--port"):
    port = free_port()
    argv = [bin_folder("servers") / "redis-server", "--bind", "127.0.0.1", "--save", ""]
    return _started([*argv, "--requirepass", PASSWORD, *options, port_option, port], port, folder)


@contextmanager
def s3(folder: Path) -> Iterator[Server]:
    """MinIO, which checks signatures, with one empty bucket."""
    port = free_port()
    (folder / "data" / BUCKET).mkdir(parents=True)
    argv = [bin_folder("servers") / "minio", "server", "--address", f"127.0.0.1:{port}"]
    env = {
        **{"MINIO_ROOT_USER": "dummy-user", "MINIO_ROOT_PASSWORD": PASSWORD, "HOME": str(folder)},
        **{"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"},
    }
    with _started([*argv, "data"], port, folder, env, ready="API: ") as server:
        yield server


def s3_variables(port: int) -> dict[str, str]:
    """With an endpoint and a key given, the client asks no metadata service for either."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy-user",
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


_DASK = (sys.executable, "-m", "dask")
_NO_DASHBOARD = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def scheduler(folder: Path, protocol: str = "tcp", env=None):
    port = free_port()
    argv = [*_DASK, "scheduler", "--host", "127.0.0.1", "--port", port, "--protocol", protocol]
    return _started([*argv, *_NO_DASHBOARD], port, folder, env, ready="Scheduler at")


def worker(folder: Path, address: str, threads: int = 1, env=None):
    port, protocol = free_port(), address.partition(":")[0]
    argv = [*_DASK, "worker", address, "--host", "127.0.0.1", "--worker-port", port, "--protocol", protocol]
    argv += ["--nthreads", threads, "--no-nanny", "--local-directory", folder, *_NO_DASHBOARD]
    own = {"AMDGPU_DRIVER_CACHE_DIR": str(folder / "cache"), "TMPDIR": str(folder)}
    return _started(argv, port, folder, {**own, **(env or {})}, ready="Registered to")
