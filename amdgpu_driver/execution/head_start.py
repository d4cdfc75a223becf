"""Starts clang or lld before its job is ready, on a core that would otherwise be idle.

Loading LLVM is a quarter of a small compile and nearly all of a small link. Both programs read their response
files in order before they do anything else. So one whose first is a pipe waits there, fully loaded, until the
pipe is closed, and then finds its arguments in the second.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution import machine
from amdgpu_driver.execution.jobserver import Jobserver
from amdgpu_driver.files import write_file
from amdgpu_driver.once import Once
from amdgpu_driver.options import response_files
from amdgpu_driver.process import Child

# A forked copy of the program that calls us would keep the pipes open, and the tools waiting.
_gates: set[int] = set()
_no_fork = threading.RLock()


def _forget_gates() -> None:
    while _gates:
        os.close(_gates.pop())
    _no_fork.release()


os.register_at_fork(before=_no_fork.acquire, after_in_parent=_no_fork.release, after_in_child=_forget_gates)


class _Waiting(NamedTuple):
    mode: tuple[str, ...]
    arguments: str  # the file that it will read them from
    started: Callable[[], tuple[Child, int]]  # with its gate


class HeadStart:
    def __init__(self, scratch: str, job_limit: int | None, make: Jobserver | None = None) -> None:
        self._scratch = scratch
        self._cores = 0 if make else job_limit or machine.cpu_count()  # make's are for other commands
        self._waiting: list[_Waiting] = []
        self._lock = threading.Lock()

    def __enter__(self) -> "HeadStart":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def give(self, argv: Sequence[str], busy: int = 0) -> None:
        """To a job with the same program and mode as `argv`, if that many processes leave a core idle."""
        mode = response_files.mode(argv)
        if not mode or busy >= self._cores or not os.path.isdir("/proc/self/fd"):
            return
        arguments = os.path.join(self._scratch, f"{os.urandom(6).hex()}.rsp")
        started = Once(lambda: _start([*mode, "@/proc/self/fd/0", f"@{arguments}"]))
        self._waiting.append(_Waiting(mode, arguments, started))
        started.start().join()  # in the main thread, an interrupt could lose the process's ID

    def take(self, argv: Sequence[str]) -> Child | None:
        """A process that was waiting, and now runs `argv`."""
        mode = response_files.mode(argv)
        with self._lock:
            waiting = next((each for each in self._waiting if each.mode == mode), None)
            if waiting is None or not all(argv):  # a response file cannot hold an empty word
                return None
            write_file(waiting.arguments, response_files.join(argv[len(mode) :]))
            self._waiting.remove(waiting)
        child, gate = waiting.started()
        _open(gate)
        return child

    def close(self) -> None:
        """Ends those that no job has taken."""
        with self._lock:
            while self._waiting:
                with contextlib.suppress(DriverError):
                    child, gate = self._waiting.pop().started()
                    child.end(signal.SIGKILL)
                    _open(gate)
                    child.collect()


def _start(argv: Sequence[str]) -> tuple[Child, int]:
    with _no_fork:
        reader, gate = os.pipe()
        _gates.add(gate)
    try:
        return Child(argv, reader), gate
    except BaseException:
        _open(gate)
        raise


def _open(gate: int) -> None:
    with _no_fork:
        _gates.remove(gate)
        os.close(gate)
