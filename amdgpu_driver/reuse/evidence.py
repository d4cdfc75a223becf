"""Takes the facts that a job's result rests on: the files it read, and the places where it found none."""

import os
import stat
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from amdgpu_driver.once import Memo
from amdgpu_driver.reuse import facts, source_text
from amdgpu_driver.reuse.facts import Fact
from amdgpu_driver.reuse.store import digest

_COARSEST_FILE_CLOCK = 2 * 10**9


class Unkeyable(Exception):
    """Something that the result depends on cannot be pinned down. The message says what."""


class ChangedMeanwhile(Unkeyable):
    """An input was written while jobs were reading it."""


class File(NamedTuple):
    data: bytes
    digest: str
    fact: Fact


class Lookups(NamedTuple):
    facts: list[Fact]
    found: list[bytes]  # the files that exist among those asked for


class Recorder:
    """`since` is a time before any job began: what changed after it may differ from what they saw.

    Files in the folder `private` are written once, by us, so they may be as new as they like.
    """

    def __init__(self, since: int, private: str = "") -> None:
        self._since, self._private = since, (os.fsencode(f"{private}/"),) * bool(private)
        self._files: dict[str, File] = {}
        self._scans: dict[str, source_text.Scan] = {}
        self._settled = {b"", b"/"}
        self._memo = Memo()

    def file(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = self._read(path)
        return self._files[path]

    def scan(self, path: str) -> source_text.Scan:
        if path not in self._scans:
            self._scans[path] = source_text.scan(self.file(path).data)
        return self._scans[path]

    def confirm(self, paths: Iterable[str]) -> None:
        """Those of these files that we have read are as they were, so a job that has ended saw the same."""
        for path in paths:
            file = self._files.get(path)
            if file and file.fact[2] != facts.NO_STAMP and facts.stamp(file.fact[1]) != file.fact[2]:
                raise ChangedMeanwhile(f"{path} changed during the compile")

    def identities(self, paths: Iterable[str]) -> list[Fact]:
        """Which of the files with equal contents are one file: #pragma once goes by that."""
        taken: list[Fact] = []
        copies: dict[str, list[File]] = {}
        for file in map(self.file, paths):
            earlier = copies.setdefault(file.digest, [])
            if earlier and b"once" not in file.data:
                continue
            for other in earlier:
                is_same = other.fact[2] == file.fact[2] != facts.NO_STAMP
                kind = facts.SAME_FILE if is_same else facts.OTHER_FILE
                taken.append((kind, file.fact[1], facts.NO_STAMP, other.fact[1]))
                if is_same:
                    break
            else:
                earlier.append(file)
        return taken

    def stamps(self, paths: Iterable[str]) -> list[Fact]:
        taken: list[Fact] = []
        for path in map(os.fsencode, dict.fromkeys(paths)):
            try:
                status = os.stat(path)
            except OSError:
                taken.append((facts.STAMP, path, facts.ABSENT, b""))
                continue
            self._require_old(path, status)
            taken.append((facts.STAMP, path, facts.stamp_of(status), b""))
        return taken

    def lookups(self, folders: Iterable[bytes], names: Iterable[bytes]) -> Lookups:
        """Which of `names` each folder holds. A name's folders are followed only as far as they exist."""
        result = Lookups([], [])
        relative = frozenset(names)
        absolute = frozenset(name for name in relative if name.startswith(b"/"))
        for folder in folders:
            self._look(folder, relative - absolute, result)
        for name in absolute:
            self._look(os.path.dirname(name), frozenset([os.path.basename(name)]), result)
        return result

    def _look(self, folder: bytes, names: frozenset[bytes], result: Lookups) -> None:
        below = self._memo.get(names, lambda: _by_first_part(names))
        for part in (b".", b".."):
            if part in below:
                self._look(os.path.join(folder, part), below[part], result)
        asked = sorted(below.keys() - {b".", b"..", b""})
        if not asked:
            return
        try:
            status = os.stat(folder or b".")
            stamp = facts.stamp_of(status) if self._is_old(status) else facts.NO_STAMP
        except OSError:
            stamp = facts.ABSENT
        try:
            found = facts.answers(folder, asked)
        except OSError as error:
            raise Unkeyable(f"{os.fsdecode(folder)} cannot be listed: {error.strerror}") from None
        result.facts.append((facts.LOOKUPS, folder, stamp, b"/".join([*asked, b"", *facts.describe(found)])))
        present = {entry.name.lower() for entry in found}
        links = {entry.name.lower() for entry in found if entry.is_symlink()}
        for part in asked if found else ():
            if part.lower() not in present:
                continue
            path = os.path.join(folder, part)
            is_file = os.path.isfile(path)
            if is_file:
                result.found.append(path)
                self._require_settled(folder)
                if stamp == facts.NO_STAMP:
                    self._require_old(path, os.lstat(path))
            elif below[part]:
                self._look(path, below[part], result)
            # What a link leads to can come and go without a trace in this folder.
            if part.lower() in links and not os.path.isdir(path) and (below[part] or not is_file):
                result.facts.append((facts.STAMP, path, facts.stamp(path), b""))

    def _read(self, path: str) -> File:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode) or path.startswith(("/dev/fd/", "/dev/std", "/proc/")):
                raise Unkeyable(f"{path} is not a regular file")
            with open(path, "rb", buffering=0) as file:
                data = file.read()
                status = os.fstat(file.fileno())
        except OSError as error:
            raise Unkeyable(f"{path} cannot be read: {error.strerror}") from None
        name = os.fsencode(path)
        self._require_old(name, status)
        self._require_settled(os.path.dirname(name))
        checksum = digest(data)
        stamp = facts.stamp_of(status) if self._is_old(status) else facts.NO_STAMP
        return File(data, checksum, (facts.CONTENTS, name, stamp, checksum.encode()))

    def _require_settled(self, folder: bytes) -> None:
        """Old files can take the place of others when a folder is moved, or a link is turned."""
        if folder in self._settled:
            return
        parent = os.path.dirname(folder)
        if parent != folder:
            self._require_settled(parent)
        status = os.lstat(folder)
        # A new entry in a folder sets both of its times, and a move only one.
        is_placed = stat.S_ISLNK(status.st_mode) or status.st_mtime_ns != status.st_ctime_ns
        if is_placed and self._since <= status.st_ctime_ns <= time.time_ns():
            raise ChangedMeanwhile(f"{os.fsdecode(folder)} changed during the compile")
        self._settled.add(folder)

    def _is_old(self, status: os.stat_result) -> bool:
        """The change time decides, since no program can set it."""
        counts_whole_seconds = status.st_ctime_ns % 10**9 == 0
        return status.st_ctime_ns + _COARSEST_FILE_CLOCK * counts_whole_seconds < self._since

    def _require_old(self, path: bytes, status: os.stat_result) -> None:
        if self._is_old(status) or os.path.normpath(path).startswith(self._private):
            return
        if self._since <= status.st_ctime_ns <= time.time_ns():
            raise ChangedMeanwhile(f"{os.fsdecode(path)} changed during the compile")
        raise Unkeyable(f"{os.fsdecode(path)} is too new for its file system's clock to tell a later edit")


def _by_first_part(names: frozenset[bytes]) -> dict[bytes, frozenset[bytes]]:
    below: dict[bytes, set[bytes]] = {}
    for name in names:
        first, _, rest = name.lstrip(b"/").partition(b"/")
        below.setdefault(first, set()).update([rest] if rest else [])
    return {first: frozenset(rests) for first, rests in below.items()}


def with_root(taken: Sequence[Fact], root: str) -> list[Fact]:
    """The same facts, able to hold in another checkout of the folder `root`."""
    if not root:
        return list(taken)
    prefix = os.fsencode(root)

    def rooted(path: bytes) -> bytes:
        return facts.ROOT + path[len(prefix) :] if (path + b"/").startswith(prefix + b"/") else path

    return [
        (kind, rooted(path), stamp, rooted(detail) if kind in (facts.SAME_FILE, facts.OTHER_FILE) else detail)
        for kind, path, stamp, detail in taken
    ]
