"""`ar` archives: GNU, thin and BSD ones are read, GNU ones are written.

A member has a 60-byte text header (name 16, date 12, owner 6, group 6, mode 8, size 10, "`\\n") and is
padded to an even size.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, starts_with, take

MAGIC = b"!<arch>\n"
THIN_MAGIC = b"!<thin>\n"
_HEADER_SIZE = 60


class Member(NamedTuple):
    name: str
    data: Bytes


def is_archive(data: Bytes) -> bool:
    return data[: len(MAGIC)] in (MAGIC, THIN_MAGIC)


def read_archive(data: Bytes, folder: str = "") -> Iterator[Member]:
    """The members. A thin archive only names its files, which are relative to `folder`."""
    thin = starts_with(data, THIN_MAGIC)
    position, long_names = len(MAGIC), b""
    while position < len(data):
        header = bytes(take(data, position, _HEADER_SIZE, "an archive member's header"))
        name, size = header[:16].rstrip(), header[48:58].strip()
        if header[58:] != b"`\n" or not size.isdigit():
            raise corrupt(f"the archive has no member header at offset {position}")
        is_table = name in (b"/", b"//", b"/SYM64/")
        body = take(
            data, position + _HEADER_SIZE, int(size) if is_table or not thin else 0, "an archive member"
        )
        position += _HEADER_SIZE + len(body) + len(body) % 2
        if name == b"//":
            long_names = bytes(body)
        if is_table:
            continue
        if name[:1] == b"/" and name[1:].isdigit():
            name = long_names[int(name[1:]) : int(name[1:]) + 4096].partition(b"\n")[0]
        elif name[:3] == b"#1/" and name[3:].isdigit():
            name, body = bytes(take(body, 0, int(name[3:]), "a member's name")), body[int(name[3:]) :]
        decoded = os.fsdecode(name.rstrip(b"\0").removesuffix(b"/"))
        yield Member(decoded, _read_thin_member(os.path.join(folder, decoded)) if thin else body)


def _read_thin_member(path: str) -> bytes:
    if not os.path.isfile(path):
        raise FormatError(f"the thin archive's member {path!r} is missing: keep its objects beside it")
    with open(path, "rb") as file:
        return file.read()


def write_archive(members: Sequence[Member]) -> bytes:
    """Deterministic, and without a symbol index, which lld does not use."""

    def stored(name: bytes, attributes: bytes, data: Bytes) -> list[Bytes]:
        return [b"%-16s%-32s%-10d`\n" % (name, attributes, len(data)), data, b"\n" * (len(data) % 2)]

    long_names = bytearray()
    parts: list[Bytes] = []
    for member in members:
        name = os.fsencode(member.name) + b"/"
        if len(name) > 16:
            name, long_name = b"/%d" % len(long_names), name
            long_names += long_name + b"\n"
        parts += stored(name, b"%-12d%-6d%-6d644" % (0, 0, 0), member.data)
    long_names += b"\n" * (len(long_names) % 2)
    return b"".join([MAGIC, *(stored(b"//", b"", bytes(long_names)) if long_names else []), *parts])
