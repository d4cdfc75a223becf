"""Runs functions on a Dask cluster. Whatever goes wrong there, the work is done here instead."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from amdgpu_driver.once import Once
from amdgpu_driver.patience import Fault, Patience, missing_extra

T = TypeVar("T")

# A job that a worker vouches for may run this long.
_TIMEOUTS_FOR_A_JOB = 60
_LOOKS_IN_A_TIMEOUT = 4
_SECONDS_BETWEEN_TRIES = 0.5


class Answer(NamedTuple, Generic[T]):
    """What a function returns: its value, or why this worker must not be used."""

    worker: str
    value: T | None
    refusal: str = ""


class Cluster:
    def __init__(self, address: str, patience: Patience, min_seconds: float, local_jobs: int) -> None:
        self.patience = patience
        self.min_seconds = min_seconds  # a shorter job is not worth sending
        self._address = address
        self._local_slots = threading.Semaphore(local_jobs)
        self._library = Once(_import_quietly)
        self._client = Once(self._connect)
        self._is_connected = False
        self._refusals: dict[str, str] = {}  # by worker
        self._lock = threading.Lock()
        self._sent: set[str] = set()  # our tasks, of which the scheduler may not have heard yet

    def run(
        self, run_here: Callable[[str], T], function: Callable[..., Answer[T]], *arguments: object
    ) -> Answer[T] | T:
        """The answer of a worker that accepted the job, or else the result of `run_here`, given the reason.

        While every worker is busy, the job takes whichever comes free first: a worker or a core here.
        """
        patience, key = self.patience, f"amdgpu-driver-{os.urandom(8).hex()}"
        try:
            self._library()  # our own time, which is not held against the cluster
        except Fault as fault:
            patience.give_up(fault)
        while (workers := patience.ask(partial(self._reserve, key))) is not None:
            if workers:
                answer = self._submit(key, workers, function, arguments)
                if answer is None:
                    break
                if not answer.refusal:
                    return answer
                self._refusals[answer.worker] = answer.refusal
                key += "+"
            elif self._local_slots.acquire(timeout=_SECONDS_BETWEEN_TRIES):
                try:
                    return run_here("every worker is busy")
                finally:
                    self._local_slots.release()
        return run_here(self.trouble() or "no worker got round to it")

    def trouble(self) -> str:
        return "" if self.patience.is_usable() else f"the cluster is {self.patience.trouble}"

    def disconnect(self) -> None:
        """In the background. A process that ends first hangs up just as well."""
        if self._is_connected:
            Once(self._client().close).start()

    def _connect(self) -> Any:
        # TLS files come from Dask's own configuration, as they do for the scheduler and the workers.
        connect = partial(self._library().Client, set_as_default=False, name="amdgpu-driver")
        client = _in_dasks_words(partial(connect, self._address, timeout=2 * self.patience.timeout))
        self._is_connected = True
        for topic in ("print", "warn"):  # or other users' jobs would write to our streams
            client.unsubscribe_topic(topic)
        return client

    def _threads(self) -> dict[str, int]:
        """By worker, for those that have not refused a job."""
        threads = {name: n for name, n in self._client().nthreads().items() if name not in self._refusals}
        if not threads:
            refusals = [f"no worker will do: {refusal}" for refusal in self._refusals.values()]
            raise Fault(refusals[0] if refusals else "it has no workers")
        return threads

    def _reserve(self, key: str) -> list[str]:
        """The workers that may take the task; none if all their threads are taken."""
        threads = self._threads()
        taken = {task for name, own in self._client().processing().items() if name in threads for task in own}
        with self._lock:
            if len(taken | self._sent) >= sum(threads.values()):
                return []
            self._sent.add(key)
        return list(threads)

    def _submit(
        self, key: str, workers: list[str], function: Callable[..., Answer[T]], arguments: Sequence[object]
    ) -> Answer[T] | None:
        patience, answer = self.patience, None
        future = patience.ask(partial(self._client().submit, function, *arguments, key=key, workers=workers))
        if future is not None:
            if self._has_ended(future):
                answer = patience.ask(partial(_in_dasks_words, future.result))
            future.release()
        with self._lock:
            self._sent.discard(key)
        return answer

    def _has_ended(self, future: Any) -> bool:
        """Waits while a worker vouches for the job. Dask itself moves it on from a worker that dies."""
        patience, started = self.patience, time.monotonic()
        sightings = [started]
        looks: list[list[None]] = []

        def look() -> None:
            with contextlib.suppress(Exception):  # the worker may have died this moment
                if self._client().call_stack([future]):
                    sightings.append(time.monotonic())

        future.add_done_callback(lambda _: patience.wake())
        while True:
            patience.pause(future.done, patience.timeout / _LOOKS_IN_A_TIMEOUT)
            if future.done() or patience.trouble:
                return not patience.trouble
            if sightings[-1] - started > (longest := patience.timeout * _TIMEOUTS_FOR_A_JOB):
                patience.give_up(Fault(f"a job has not ended after {longest:g} s"))
            elif time.monotonic() - sightings[-1] < patience.timeout:
                looks.append(patience.start(look))
            elif looks and not looks[-1]:
                patience.give_up(Fault(f"a job's worker has not answered for {patience.timeout:g} s"))
            else:
                patience.ask(self._threads)  # the job is queued; this gives up if no worker is left
                return bool(future.done())


def _in_dasks_words(request: Callable[[], T]) -> T:
    """Its messages may be shown: its only credentials are files."""
    try:
        return request()
    except Exception as error:
        raise Fault(f"{type(error).__name__}: {error}".partition("\n")[0]) from None


def _import_quietly() -> Any:
    """A compiler's standard error is for diagnostics, unless the program around us uses Dask itself."""
    import logging
    import warnings

    is_ours_alone = "distributed" not in sys.modules
    try:
        import distributed
    except ImportError:
        raise missing_extra("cluster") from None
    if is_ours_alone:
        warnings.filterwarnings("ignore", module="distributed")
        for name in ("distributed", "tornado", "tornado.application", "asyncio"):
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False
    return distributed
