"""Running one process, never through a shell."""

import contextlib
import os
import signal
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from amdgpu_driver.errors import DriverError

# Python ignores these, and a child would inherit that.
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)

# clang makes millions of small allocations. Larger steps and pages save it a tenth of its time.
_TUNABLES = ("hugetlb=1", "top_pad=8388608", "tcache_count=1000", "mmap_threshold=33554432")
_MALLOC = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{tunable}" for tunable in _TUNABLES)}


class Outcome(NamedTuple):
    status: int = 0  # the exit status, or minus the signal that ended it
    stdout: bytes = b""
    stderr: bytes = b""
    seconds: float = 0.0  # CPU time
    peak_memory: int = 0  # bytes


class Child:
    """A running process. Its streams are files in memory, so it never waits for a reader."""

    def __init__(
        self, argv: Sequence[str], stdin: bytes | int = b"", environment: Mapping[str, str] | None = None
    ) -> None:
        """`stdin` may be a descriptor, which is then ours to close."""
        self._works_alone = "".join(argv[1:2]) in ("-cc1", "-flavor")
        if "-cc1" in argv[1:2] and _MALLOC.keys().isdisjoint(os.environ):
            environment = {**_MALLOC, **(environment or {})}
        self._streams = [stdin if isinstance(stdin, int) else os.memfd_create("stdin")]
        self._streams += [os.memfd_create(name) for name in ("stdout", "stderr")]
        try:
            if signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN:
                raise DriverError("SIGCHLD is ignored, so no exit status can be read; set it to SIG_DFL")
            if not isinstance(stdin, int):
                os.pwrite(self._streams[0], stdin, 0)
            self.pid = os.posix_spawnp(
                argv[0],
                list(argv),
                {**os.environb, **{os.fsencode(k): os.fsencode(v) for k, v in (environment or {}).items()}},
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(self._streams)],
                setsigdef=_IGNORED_BY_PYTHON,
            )
        except OSError as error:
            self._close()
            raise _cannot_run(argv[0], error) from None
        except BaseException:
            self._close()
            raise

    def wait_until_ended(self) -> None:
        """Leaves the process unreaped, so that its ID cannot yet belong to another."""
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)

    def end(self, number: int) -> None:
        """Sends it the signal, and kills what it has started: nvcc and scripts pass no signal on.

        A process group of its own would do this too, but would not hear the terminal's or a build system's.
        """
        if not self._works_alone:
            _kill_descendants(self.pid)
        os.kill(self.pid, number)
        os.kill(self.pid, signal.SIGCONT)

    def finish(self) -> Outcome:
        """Waits for it. If we are interrupted meanwhile, it does not outlive us."""
        try:
            self.wait_until_ended()
        except BaseException:
            self.end(signal.SIGKILL)
            self.collect()
            raise
        return self.collect()

    def collect(self) -> Outcome:
        _, status, usage = os.wait4(self.pid, 0)
        stdout, stderr = (_read_all(fd) for fd in self._streams[1:])
        self._close()
        seconds = usage.ru_utime + usage.ru_stime
        return Outcome(os.waitstatus_to_exitcode(status), stdout, stderr, seconds, usage.ru_maxrss * 1024)

    def _close(self) -> None:
        for fd in self._streams:
            os.close(fd)


def run(argv: Sequence[str], stdin: bytes = b"", environment: Mapping[str, str] | None = None) -> Outcome:
    """`environment` is added to our own."""
    return Child(argv, stdin, environment).finish()


def replace_self(argv: Sequence[str]) -> NoReturn:
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], list(argv))
    except OSError as error:
        raise _cannot_run(argv[0], error) from None


def _kill_descendants(pid: int) -> None:
    """Leaves the process itself stopped, since one that runs could start another meanwhile."""
    import psutil

    try:
        parent = psutil.Process(pid)
        parent.suspend()
        for child in parent.children():
            _kill_descendants(child.pid)
            with contextlib.suppress(psutil.Error):
                child.kill()
    except psutil.Error:
        pass


def _read_all(fd: int) -> bytes:
    with open(fd, "rb", closefd=False) as file:
        file.seek(0)
        return file.read()


def _cannot_run(program: str, error: OSError) -> DriverError:
    return DriverError(
        f"cannot run '{program}': {error.strerror}. `amdgpu-driver doctor` checks the toolchain"
    )
