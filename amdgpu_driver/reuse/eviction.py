"""Keeps the cache under its limit by removing what was used least recently.

The ledger says when the limit is passed, so no compile lists the cache until then. Eviction then frees
a tenth more than it must, which spreads the cost of one listing over that many new bytes.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver import atomic
from amdgpu_driver.reuse import ledger
from amdgpu_driver.reuse.store import size_on_disk

_SHARE_KEPT = 0.9
_SECONDS_A_WRITE_MAY_TAKE = 3600


class Entry(NamedTuple):
    last_used: float
    size: int
    path: str


def entries(folder: str) -> Iterator[Entry]:
    for shard in range(256):
        try:
            files = list(os.scandir(f"{folder}/{shard:02x}"))
        except OSError:
            continue
        for file in files:
            try:
                status = file.stat(follow_symlinks=False)
            except OSError:
                continue
            yield Entry(status.st_mtime, size_on_disk(status.st_size), file.path)


def make_room(folder: str, limit: int) -> None:
    """Does nothing while another driver is at it."""
    try:
        with open(os.path.join(folder, "eviction.lock"), "wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shrink(folder, int(limit * _SHARE_KEPT))
    except OSError:
        pass


def shrink(folder: str, size: int) -> list[Entry]:
    """Removes entries until `size` bytes are left, and what killed drivers left half written."""
    believed = ledger.read(folder).get(ledger.SIZE, 0)
    found = sorted(entries(folder))
    total = sum(entry.size for entry in found)
    abandoned_before = time.time() - _SECONDS_A_WRITE_MAY_TAKE
    removed = []
    for entry in found:
        is_abandoned = (
            entry.last_used < abandoned_before and atomic.TEMPORARY_MARK in entry.path[len(folder) :]
        )
        if total > size or is_abandoned:
            try:
                os.unlink(entry.path)
                removed.append(entry)
            except FileNotFoundError:
                pass
            except OSError:
                continue
            total -= entry.size
    ledger.add(folder, [(ledger.SIZE, total - believed)])
    return removed
