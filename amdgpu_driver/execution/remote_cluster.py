"""Runs functions on a Dask cluster. Whatever goes wrong there, the caller is told to do the work itself."""

import sys
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from amdgpu_driver.once import Once
from amdgpu_driver.patience import Fault, Patience, missing_extra

T = TypeVar("T")

# A job that a worker vouches for may run this long.
_TIMEOUTS_FOR_A_JOB = 60
_LOOKS_IN_A_TIMEOUT = 4


class Answer(NamedTuple, Generic[T]):
    """What a function returns: its value, or why this worker must not be used."""

    worker: str
    value: T | None
    refusal: str = ""


class Cluster:
    def __init__(self, address: str, patience: Patience, min_seconds: float) -> None:
        self.patience = patience
        self.min_seconds = min_seconds  # a shorter job is not worth sending
        self._address = address
        self._library = Once(_import_quietly)
        self._client = Once(self._connect)
        self._is_connected = False
        self._refusals: dict[str, str] = {}  # by worker

    def run(self, function: Callable[..., Answer[T]], *arguments: object) -> Answer[T] | str:
        """The answer of a worker that accepted the job, or why there is none."""
        patience = self.patience
        try:
            self._library()  # our own time, which is not held against the cluster
        except Fault as fault:
            patience.give_up(fault)
        while (workers := patience.ask(self._usable_workers)) is not None:
            if not workers:
                return "every worker is busy"
            future = patience.ask(
                lambda: self._client().submit(function, *arguments, workers=workers, pure=False)
            )
            if future is None:
                break
            answer: Answer[T] | None = patience.ask(future.result) if self._has_ended(future) else None
            future.release()
            if answer is None:
                return self.trouble() or "no worker got round to it"
            if not answer.refusal:
                return answer
            self._refusals[answer.worker] = answer.refusal
        return self.trouble()

    def trouble(self) -> str:
        return "" if self.patience.is_usable() else f"the cluster is {self.patience.trouble}"

    def disconnect(self) -> None:
        """In the background. A process that ends first hangs up just as well."""
        if self._is_connected:
            Once(self._client().close).start()

    def _connect(self) -> Any:
        # TLS files come from Dask's own configuration, as they do for the scheduler and the workers.
        try:
            client = self._library().Client(
                self._address, timeout=2 * self.patience.timeout, set_as_default=False, name="amdgpu-driver"
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise Fault(f"cannot connect: {str(error).partition(chr(10))[0]}") from None
        self._is_connected = True
        for topic in ("print", "warn"):  # or other users' jobs would write to our streams
            client.unsubscribe_topic(topic)
        return client

    def _usable_workers(self) -> list[str]:
        """Empty if all their threads are taken: a queue there is no better than the queue here."""
        client = self._client()
        threads = {worker: n for worker, n in client.nthreads().items() if worker not in self._refusals}
        if not threads:
            refusals = (f"no worker will do: {refusal}" for refusal in self._refusals.values())
            raise Fault(next(refusals, "it has no workers"))
        jobs = client.processing()
        has_room = any(len(jobs.get(worker, ())) < count for worker, count in threads.items())
        return list(threads) if has_room else []

    def _has_ended(self, future: Any) -> bool:
        """Waits while a worker vouches for the job. Dask itself moves it on from a worker that dies."""
        patience = self.patience
        future.add_done_callback(lambda _: patience.wake())
        started = last_seen = time.monotonic()
        while True:
            patience.pause(future.done, patience.timeout / _LOOKS_IN_A_TIMEOUT)
            if future.done() or patience.trouble:
                return not patience.trouble
            if patience.ask(lambda: self._client().call_stack([future])):
                last_seen = time.monotonic()
            if last_seen - started > (longest := patience.timeout * _TIMEOUTS_FOR_A_JOB):
                patience.give_up(Fault(f"a job has not ended after {longest:g} s"))
            if time.monotonic() - last_seen > patience.timeout:
                patience.ask(self._usable_workers)  # gives up if none is left
                return bool(future.done())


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
