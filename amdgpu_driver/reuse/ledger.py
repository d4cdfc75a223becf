"""The cache's running totals: its size, and hits and misses by stage. Lines of `number name`."""

import fcntl
import os
import time

SIZE = "bytes"
MILLISECONDS_SAVED = "milliseconds saved"
NAME = "ledger"
# The size in a new or damaged ledger. No limit allows it, so the next driver measures the cache.
UNMEASURED = 2**60
_TRIES = 200


def add(folder: str, counts: list[tuple[str, int]], measured: int | None = None) -> dict[str, int]:
    """The new totals. With `measured`, the size is that plus whatever `counts` leaves of the old one."""
    try:
        fd = os.open(os.path.join(folder, NAME), os.O_RDWR | os.O_CREAT, 0o600)
    except OSError:
        return {}
    try:
        lock(fd, _TRIES)
        totals = _parse(os.read(fd, 65536))
        for name, amount in counts:
            totals[name] = totals.get(name, 0) + amount
        if measured is not None:
            totals[SIZE] = measured + max(totals[SIZE], 0)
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
        return _parse(b"")


def lock(fd: int, tries: int) -> None:
    """The wait is bounded: a driver that was stopped while holding the lock must not stop the others."""
    for tries_left in reversed(range(tries)):
        try:
            return fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not tries_left:
                raise
            time.sleep(0.001)
        except OSError:
            break  # a network file system without locks: a lost count is better than no limit
    return None


def _parse(data: bytes) -> dict[str, int]:
    rows = [line.partition(" ") for line in data.decode("ascii", "ignore").splitlines()]
    totals = {name: int(amount) for amount, _, name in rows if amount.isdecimal() and len(amount) < 20}
    return {SIZE: UNMEASURED, **totals}
