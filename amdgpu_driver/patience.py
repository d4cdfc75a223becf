"""How long a server may hold up a build. All drivers that share a cache folder share one account of it.

A server starts with `timeout` seconds of credit. Waiting uses them up, beyond a small allowance for each
command, and work that the server saves earns them back. Once they are gone, or a request fails, every
driver leaves the server alone for a while. So a fault costs one wait, and not one for each file.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")

_TIMEOUTS_OF_REST = 30
_SHARE_ALLOWED = 0.1  # of the timeout, or of the command's own time if that is longer


class Fault(Exception):
    """What is wrong with a server, in words that hold no credentials."""


class Accounts(Protocol):
    def get(self, key: str) -> list[bytes] | None: ...

    def put(self, key: str, fields: list[bytes]) -> None: ...


class Patience:
    """Any thread may use it. `subject` starts its messages, and `key` names the server's account."""

    def __init__(self, subject: str, timeout: float, accounts: Accounts, key: str) -> None:
        self.subject, self.timeout = subject, timeout
        self.trouble = ""  # why this run no longer uses the server
        self._accounts, self._key = accounts, key
        self._changed = threading.Condition()
        self._started = self._waiting_since = time.monotonic()
        self._waiters = 0
        self._balance = 0.0  # seconds waited, less seconds saved
        self._debt = self._read_account()

    def is_usable(self) -> bool:
        """Another driver may have given up since this one started."""
        with self._changed:
            self._read_account()
            return not self.trouble

    def ask(self, request: Callable[[], T]) -> T | None:
        """None if the server is not usable, fails or takes too long."""
        if not self.is_usable():
            return None
        reply = self.start(request)
        self.wait([reply])
        return reply[0] if reply else None

    def start(self, request: Callable[[], T]) -> list[T]:
        """A list that gets the reply. A thread of its own bounds even a hung mount or name server."""
        reply: list[T] = []

        def attempt() -> None:
            try:
                reply.append(request())
            except Exception as error:  # whatever a client library raises, the build goes on
                self.give_up(error)
            self.wake()

        threading.Thread(target=attempt, daemon=True).start()
        return reply

    def wait(self, replies: Sequence[Sequence[object]]) -> None:
        with self._changed:
            self._count_waiters(+1)
            left = self.timeout - max(0.0, self._debt + self._loss())
            if not self._changed.wait_for(lambda: self.trouble or all(replies), left):
                self._run_out()
            self._count_waiters(-1)

    def pause(self, until: Callable[[], bool], seconds: float) -> None:
        """A wait for useful work, which is not held against the server. `wake` has `until` asked again."""
        with self._changed:
            self._changed.wait_for(lambda: self.trouble or until(), seconds)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def credit(self, seconds_saved: float) -> None:
        with self._changed:
            self._balance -= seconds_saved

    def give_up(self, error: Exception) -> None:
        """Only the driver that finds the fault first says so."""
        with self._changed:
            if self.is_usable():
                rest = self.timeout * _TIMEOUTS_OF_REST
                self.trouble = f"not used for {rest:g} s: {_describe(error)}"
                self._accounts.put(self._key, [b"0", b"%f" % time.time(), os.fsencode(self.trouble)])
                sys.stderr.write(f"amdgpu-driver: {self.subject}: {self.trouble}\n")
                sys.stderr.flush()
            self._changed.notify_all()

    def close(self) -> None:
        """Ends every wait, and hands what this run lost or gained on to the next."""
        with self._changed:
            before = self._read_account()
            debt = max(0.0, before + self._loss())
            if debt >= self.timeout:
                self._run_out()
            elif debt != before and not self.trouble:
                self._accounts.put(self._key, [b"%f" % debt, b"0", b""])
            self.trouble = self.trouble or "the command has ended"
            self._changed.notify_all()

    def _run_out(self) -> None:
        self.give_up(Fault(f"it has held the build up for {self.timeout:g} s"))

    def _loss(self) -> float:
        return self._balance - _SHARE_ALLOWED * max(self.timeout, time.monotonic() - self._started)

    def _count_waiters(self, change: int) -> None:
        """Waits that overlap count once."""
        now = time.monotonic()
        if self._waiters:
            self._balance += now - self._waiting_since
        self._waiting_since = now
        self._waiters += change

    def _read_account(self) -> float:
        """The debt. A rest that has not ended becomes this run's trouble."""
        debt, given_up, trouble = self._accounts.get(self._key) or (b"0", b"0", b"")
        if abs(time.time() - float(given_up)) < self.timeout * _TIMEOUTS_OF_REST:
            self.trouble = self.trouble or os.fsdecode(trouble)
        return float(debt)


def missing_extra(extra: str) -> Fault:
    return Fault(f"its client is not installed; run `pip install '.[{extra}]'` in the driver's checkout")


def _describe(error: Exception) -> str:
    """A library's own message is never shown: it can quote an address or a signed request."""
    if isinstance(error, Fault):
        return str(error)
    return (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
