"""Keeps the cache under its limit by removing what was used least recently.

The ledger says when the limit is passed, so no compile lists the cache until then. Eviction then frees
a tenth more than it must, which spreads the cost of one listing over that many new bytes.
"""

import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver import atomic
from amdgpu_driver.reuse import ledger
from amdgpu_driver.reuse.store import size_on_disk

_SHARE_KEPT = 0.9
_SECONDS_A_WRITE_MAY_TAKE = 3600
# The cache's folder may be one that holds other things too, and NFS leaves files of its own in it.
_OUR_NAME = rf"[0-9a-f]{{38}}|\.[0-9a-f]{{38}}{re.escape(atomic.TEMPORARY_MARK)}[0-9a-f]+"


class Entry(NamedTuple):
    last_used: float
    size: int
    path: str
    is_unfinished: bool


def entries(folder: str) -> Iterator[Entry]:
    is_ours = re.compile(_OUR_NAME).fullmatch
    for shard in range(256):
        try:
            files = [file for file in os.scandir(f"{folder}/{shard:02x}") if is_ours(file.name)]
        except OSError:
            continue
        for file in files:
            try:
                status = file.stat(follow_symlinks=False)
            except OSError:
                continue
            yield Entry(status.st_mtime, size_on_disk(status.st_size), file.path, file.name[0] == ".")


def make_room(folder: str, limit: int) -> None:
    """Does nothing while another driver is at it."""
    try:
        with open(
            os.open(os.path.join(folder, "eviction.lock"), os.O_RDWR | os.O_CREAT, 0o600), "rb"
        ) as lock:
            ledger.lock(lock.fileno(), tries=1)
            shrink(folder, int(limit * _SHARE_KEPT))
    except OSError:
        pass


def shrink(folder: str, size: int, unused_since: float = 0) -> list[Entry]:
    """Removes entries until `size` bytes are left, and what killed drivers left half written."""
    believed = ledger.read(folder)[ledger.SIZE]
    found = sorted(entries(folder))
    total = sum(entry.size for entry in found)
    abandoned_before = time.time() - _SECONDS_A_WRITE_MAY_TAKE
    removed = []
    for entry in found:
        is_abandoned = entry.is_unfinished and entry.last_used < abandoned_before
        if total > size or not size or entry.last_used < unused_since or is_abandoned:
            try:
                os.unlink(entry.path)
                removed.append(entry)
            except FileNotFoundError:
                pass
            except OSError:
                continue
            total -= entry.size
    # What other drivers have added since the listing began stays counted.
    ledger.add(folder, [(ledger.SIZE, -believed)], measured=total)
    return removed
