"""The text form of a bundle: each entry between a START and an END comment line."""

import re
from collections.abc import Sequence

from amdgpu_driver.formats.bundle import MAGIC, Entry
from amdgpu_driver.formats.reading import Bytes, corrupt, text

COMMENTS = {"i": b"//", "ii": b"//", "cui": b"//", "hipi": b"//", "d": b"#", "s": b"#", "ll": b";"}

_START = rb"\n(//|#|;) " + MAGIC + rb"__START__ ([^\n]{1,1024})\n"


def is_text_bundle(data: Bytes) -> bool:
    return re.match(_START, data) is not None


def write_text_bundle(entries: Sequence[Entry], comment: bytes) -> bytes:
    parts: list[Bytes] = []
    for entry in entries:
        start, end = (
            b"\n%s %s__%s__ %s\n" % (comment, MAGIC, edge, entry.id.encode(errors="replace"))
            for edge in (b"START", b"END")
        )
        parts += [start, entry.payload, end]
    return b"".join(parts)


def read_text_bundle(data: Bytes) -> tuple[list[Entry], bytes]:
    """The entries, and the comment mark that they are written with."""
    entries = []
    position, comment = 0, b"#"
    while start := re.compile(_START).search(data, position):
        comment, name = bytes(start[1]), text(start[2])
        end = re.compile(b"\n%s %s__END__ " % (comment, MAGIC)).search(data, start.end())
        if end is None:
            raise corrupt(f"entry {name!r} has no END line, so the bundle is truncated")
        entries.append(Entry(name, memoryview(data)[start.end() : end.start()]))
        position = end.end()
    return entries, comment
