"""The cache's running totals: its size, and hits and misses by stage. Lines of `number name`."""

import fcntl
import os
import time

SIZE = "bytes"
MILLISECONDS_SAVED = "milliseconds saved"
NAME = "ledger"
_TRIES = 200


def add(folder: str, counts: list[tuple[str, int]]) -> dict[str, int]:
    """The new totals. A count that cannot be written is dropped: eviction measures the size anew."""
    try:
        fd = os.open(os.path.join(folder, NAME), os.O_RDWR | os.O_CREAT, 0o600)
    except OSError:
        return {}
    try:
        _lock(fd)
        totals = _parse(os.read(fd, 65536))
        for name, amount in counts:
            totals[name] = totals.get(name, 0) + amount
        text = "".join([f"{amount} {name}\n" for name, amount in totals.items()]).encode()
        os.ftruncate(fd, os.pwrite(fd, text, 0))
        return totals
    except OSError:
        return {}
    finally:
        os.close(fd)


def read(folder: str) -> dict[str, int]:
    try:
        with open(os.path.join(folder, NAME), "rb") as file:
            return _parse(file.read(65536))
    except OSError:
        return {}


def _lock(fd: int) -> None:
    """The wait is bounded: a driver that was stopped while holding the lock must not stop the others."""
    for tries_left in reversed(range(_TRIES)):
        try:
            return fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not tries_left:
                raise
            time.sleep(0.001)
    return None


def _parse(data: bytes) -> dict[str, int]:
    rows = [line.partition(" ") for line in data.decode("ascii", "ignore").splitlines()]
    return {
        name: int(amount)
        for amount, _, name in rows
        if amount.removeprefix("-").isdecimal() and len(amount) < 20
    }
