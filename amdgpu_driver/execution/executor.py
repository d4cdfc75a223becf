"""Runs child processes side by side, within the job limit, make's tokens and free memory."""

import heapq
import itertools
import select
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver.execution import machine
from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.execution.jobserver import Jobserver
from amdgpu_driver.process import Child, Outcome

_LEAST_MEMORY_OF_A_JOB = 400 * 1024**2
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_TO_STOP = 2.0
_SECONDS_TO_GIVE_WAY = 0.05


class Cancelled(Exception):
    """The run is over, so this job's result is of no use."""


class Declined(Exception):
    """When its turn came, the job was no longer wanted."""


class Span(NamedTuple):
    label: str
    start: float  # monotonic seconds
    end: float


class Executor:
    """Any thread may call `run`. Lower priorities go first."""

    def __init__(
        self, limit: int, jobserver: Jobserver | None = None, head_start: HeadStart | None = None
    ) -> None:
        self.spans: list[Span] = []
        self._limit, self._jobserver, self._head_start = limit, jobserver, head_start
        self._changed = threading.Condition()
        self._waiting: list[tuple[tuple[int, int], int]] = []
        self._tickets = itertools.count()
        self._running: set[Child] = set()
        self._tokens: list[bytes] = []
        self._memory_of_a_job = _LEAST_MEMORY_OF_A_JOB
        self._is_watching_make = self._is_cancelled = False

    def run(
        self,
        argv: Sequence[str],
        label: str,
        priority: tuple[int, int] = (0, 0),
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
        time_limit: float | None = None,
        meanwhile: Callable[[], object] | None = None,
        is_wanted: Callable[[], bool] | None = None,
    ) -> Outcome:
        with self._changed:
            ticket = (priority, next(self._tickets))
            heapq.heappush(self._waiting, ticket)
            try:
                while not self._is_cancelled and not (self._waiting[0] == ticket and self._has_room()):
                    self._changed.wait(_SECONDS_BETWEEN_LOOKS)
                if self._is_cancelled:
                    raise Cancelled
                if is_wanted and not is_wanted():
                    raise Declined
                started = time.monotonic()
                loaded = (
                    self._head_start.take(argv) if self._head_start and not (stdin or environment) else None
                )
                child = loaded or Child(argv, stdin, environment)
                self._running.add(child)
            finally:
                self._waiting.remove(ticket)
                heapq.heapify(self._waiting)
                self._rebalance()
        if time_limit:
            timer = threading.Timer(time_limit, self._kill, [child])
            timer.start()
        try:
            if meanwhile:
                meanwhile()
        finally:
            child.wait_until_ended()
            if time_limit:
                timer.cancel()
            with self._changed:
                self._running.remove(child)
                self.spans.append(Span(label, started, time.monotonic()))
                self._rebalance()
            outcome = child.collect()
        self._memory_of_a_job = max(self._memory_of_a_job, outcome.peak_memory)
        if self._is_cancelled:
            raise Cancelled
        return outcome

    def give_way(self, jobs: int) -> None:
        """Returns when that many have started, if they would take every slot. They are due at any moment."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._limit > jobs or len(self.spans) + len(self._running) >= jobs,
                _SECONDS_TO_GIVE_WAY,
            )

    def load_early(self, argv: Sequence[str], busy: int) -> None:
        if self._head_start:
            self._head_start.give(argv, busy)

    def cancel(self) -> None:
        """Ends every child, and returns once they are gone and make has its tokens back."""
        with self._changed:
            self._is_cancelled = True
            self._rebalance()
            # SIGTERM first: clang then removes the output that it had begun.
            for number in (signal.SIGTERM, signal.SIGKILL):
                for child in self._running:
                    child.end(number)
                self._changed.wait_for(lambda: not self._running, _SECONDS_TO_STOP)

    def _kill(self, child: Child) -> None:
        with self._changed:
            if child in self._running:
                child.end(signal.SIGKILL)

    def _has_room(self) -> bool:
        running = len(self._running)
        if running == 0:
            return True
        # Jobs that have just started have not taken their memory yet.
        if running >= self._limit or machine.free_memory() < self._memory_of_a_job * (running + 1):
            return False
        if self._jobserver is None or len(self._tokens) >= running:
            return True
        if token := self._jobserver.take():
            self._tokens.append(token)
            return True
        if self._jobserver.reader is not None and not self._is_watching_make:
            self._is_watching_make = True
            threading.Thread(target=self._wake_on_token, args=(self._jobserver.reader,), daemon=True).start()
        return False

    def _wake_on_token(self, reader: int) -> None:
        watch = select.poll()
        watch.register(reader, select.POLLIN)
        watch.poll()
        with self._changed:
            self._is_watching_make = False
            self._changed.notify_all()

    def _rebalance(self) -> None:
        """Spare tokens go back at once, so that make can start other work."""
        while self._jobserver and len(self._tokens) > max(0, len(self._running) - 1):
            self._jobserver.give_back(self._tokens.pop())
        self._changed.notify_all()
