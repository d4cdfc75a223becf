"""Facts about the file system that a cached result rests on, and checking that they still hold.

A fact is four byte strings: kind, path, stamp, detail. An unchanged stamp (size, both times and inode)
proves it at once; otherwise the detail is worked out again. A list of facts is stored as one blob, and
called evidence. This module is on the path of a whole-command hit, so it imports next to nothing.
"""

import os
import time

from amdgpu_driver.reuse.store import Store, digest

Fact = tuple[bytes, bytes, bytes, bytes]

CONTENTS = b"F"  # detail: the file's digest
LOOKUPS = b"D"  # detail: the names looked up in this folder, "//", and the entries that answer to them
STAMP = b"S"  # the stamp alone decides
SAME_FILE = b"="  # detail: another path to the same file, which #pragma once therefore skips
OTHER_FILE = b"!"  # detail: the path of a copy, which it does not skip
CHECKOUT = b"R"  # holds only in the checkout at this path

ABSENT = b"-"
NO_STAMP = b"?"  # the path changed too recently for its stamp to prove anything
ROOT = b"\x01"  # stands for the checkout's folder at the start of a path

_CLOCK_REALTIME_COARSE = 5


def now() -> int:
    """By the clock that the kernel stamps files with."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


def stamp_of(status: os.stat_result) -> bytes:
    return b"%d %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def stamp(path: bytes) -> bytes:
    try:
        return stamp_of(os.stat(path or b"."))
    except OSError:
        return ABSENT


def answers(folder: bytes, names: list[bytes]) -> list[os.DirEntry[bytes]]:
    """The folder's entries with these names. Letter case is ignored, as some file systems ignore it."""
    wanted = {name.lower() for name in names}
    try:
        with os.scandir(folder or b".") as entries:
            return [entry for entry in entries if entry.name.lower() in wanted]
    except (FileNotFoundError, NotADirectoryError):
        return []


def describe(found: list[os.DirEntry[bytes]]) -> list[bytes]:
    return sorted(
        [(b"d" if entry.is_dir() else b"f" if entry.is_file() else b"?") + entry.name for entry in found]
    )


def encode(facts: list[Fact]) -> bytes:
    return b"\0".join([field for fact in facts for field in fact])


class Checker:
    """`root` is the folder that ROOT stands for. None means that the key covers all that is in it."""

    def __init__(self, store: Store, root: bytes | None = b"") -> None:
        self._store, self._root = store, root
        self._changes: dict[str, str] = {}

    def change(self, evidence: list[str] | tuple[str, ...]) -> str:
        """What has changed since the evidence was taken, in words; empty when nothing has."""
        for key in evidence:
            if key not in self._changes:
                self._changes[key] = self._change_in(self._store.get_blob(key))
            if self._changes[key]:
                return self._changes[key]
        return ""

    def _change_in(self, blob: bytes | None) -> str:
        if blob is None:
            return "its record has been evicted or damaged"
        fields = iter(blob.split(b"\0") if blob else ())
        for kind, path, recorded, detail in zip(fields, fields, fields, fields, strict=False):
            is_paired = kind in (SAME_FILE, OTHER_FILE) and detail.startswith(ROOT)
            if self._root is None:
                # The folder around it is the run's own, and holds no header.
                if path.startswith(ROOT) and os.path.normpath(path).startswith(b".."):
                    return "a header was looked for outside the given text"
                if path.startswith(ROOT) or is_paired or kind == CHECKOUT:
                    continue
            else:
                path = self._root + path[1:] if path.startswith(ROOT) else path
                detail = self._root + detail[1:] if is_paired else detail
            if kind == CHECKOUT:
                if detail != self._root:
                    return "the result names the checkout that it was built in"
            elif stamp(path) != recorded:
                try:
                    change = _look_again(kind, path, detail)
                except OSError as error:
                    change = path + b" cannot be read: " + os.fsencode(error.strerror or "")
                if change:
                    return os.fsdecode(change)
        return ""


def _look_again(kind: bytes, path: bytes, detail: bytes) -> bytes:
    if kind in (SAME_FILE, OTHER_FILE) and os.path.samefile(path, detail) == (kind == SAME_FILE):
        return b""
    if kind == LOOKUPS and not os.path.isfile(path):  # clang takes a file on its search path for a header map
        names, _, before = detail.partition(b"//")
        then = set(before.split(b"/")) - {b""}
        now = set(describe(answers(path, names.split(b"/"))))
        for entry in sorted(then ^ now):
            return os.path.join(path, entry[1:]) + (b" has appeared" if entry in now else b" has gone")
        return b""
    if kind == CONTENTS and os.path.isfile(path):
        with open(path, "rb", buffering=0) as file:
            if digest(file.read()).encode() == detail:
                return b""
    return path + b" has changed"
