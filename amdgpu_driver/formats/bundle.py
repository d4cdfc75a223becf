"""The binary form of a clang offload bundle.

Little endian: the 24-byte magic; u64 entry count; for each entry u64 offset (from the magic), u64 size,
u64 ID length and the ID without a NUL; then the payloads, zero padded in front to the alignment.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import entry_id
from amdgpu_driver.formats.reading import Bytes, corrupt, round_up, starts_with, take, text, unpack

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
SPIRV_MAGIC = b"\x03\x02\x23\x07"
FAT_BINARY_ALIGNMENT = 4096
SPIRV_ID_CHOICES = ("both", "runtime", "documented")
MAX_ENTRIES = 4096
MAX_ID_LENGTH = 1024

_COUNT = struct.Struct("<Q")
_ROW = struct.Struct("<QQQ")


class Entry(NamedTuple):
    id: str
    payload: Bytes
    aliases: tuple[str, ...] = ()  # further IDs that point at the same payload


class Row(NamedTuple):
    """An entry as the table declares it."""

    id: str
    offset: int
    size: int
    aliases: tuple[str, ...]
    end_in_table: int


def write_bundle(entries: Sequence[Entry], align: int = FAT_BINARY_ALIGNMENT) -> bytes:
    names = [[name.encode(errors="replace") for name in (entry.id, *entry.aliases)] for entry in entries]
    table: list[Bytes] = [MAGIC, _COUNT.pack(sum(map(len, names)))]
    position = len(MAGIC) + _COUNT.size + sum(_ROW.size + len(name) for group in names for name in group)
    body: list[Bytes] = []
    for entry, group in zip(entries, names, strict=True):
        offset = round_up(position, align)
        # An alias stays beside its entry: the runtime takes the last row's end for the bundle's size.
        table += [_ROW.pack(offset, len(entry.payload), len(name)) + name for name in group]
        body += [bytes(offset - position), entry.payload]
        position = offset + len(entry.payload)
    return b"".join(table + body)


def with_spirv_ids(entries: Iterable[Entry], choice: str = "both") -> list[Entry]:
    """Gives each SPIR-V payload the runtime's ID, the documented one, or both."""
    if choice not in SPIRV_ID_CHOICES:
        raise DriverError(f"invalid SPIR-V bundle ID choice '{choice}': use {', '.join(SPIRV_ID_CHOICES)}")

    def named(entry: Entry) -> Entry:
        if not entry.id.endswith(entry_id.SPIRV_TARGET) or not starts_with(entry.payload, SPIRV_MAGIC):
            return entry
        if choice == "documented":
            return Entry(entry_id.DOCUMENTED_SPIRV_ID, entry.payload)
        return entry._replace(aliases=(entry_id.DOCUMENTED_SPIRV_ID,) if choice == "both" else ())

    return [named(entry) for entry in entries]


def write_fat_binary(
    code: Iterable[tuple[str, Bytes]], *, align: int = FAT_BINARY_ALIGNMENT, spirv_ids: str = "both"
) -> bytes:
    """What hipModuleLoadData takes, from (target ID, code object or SPIR-V) pairs."""
    entries = [Entry(str(entry_id.for_target(target)), payload) for target, payload in code]
    return write_bundle([Entry(entry_id.FAT_BINARY_HOST_ID, b""), *with_spirv_ids(entries, spirv_ids)], align)


def read_table(data: Bytes, size: int | None = None) -> list[Row]:
    """The entries of the bundle at the start of `data`. With `size`, `data` need only hold the table."""
    size = len(data) if size is None else size
    (count,) = unpack(_COUNT, data, len(MAGIC), "the bundle's entry count")
    if count > MAX_ENTRIES:
        raise corrupt(f"the bundle claims {count} entries, over the limit of {MAX_ENTRIES}")
    rows: list[Row] = []
    position = len(MAGIC) + _COUNT.size
    for _ in range(count):
        offset, length, id_length = unpack(_ROW, data, position, "the bundle's table")
        if not 0 < id_length <= MAX_ID_LENGTH:
            raise corrupt(f"a bundle entry's ID claims {id_length} bytes, outside 1 to {MAX_ID_LENGTH}")
        name = text(take(data, position + _ROW.size, id_length, "a bundle entry's ID"))
        position += _ROW.size + id_length
        if offset + length > size:
            raise corrupt(
                f"entry {name!r} claims {length} bytes at offset {offset}, but the bundle is truncated "
                f"at {size}"
            )
        if length and rows and rows[-1][1:3] == (offset, length) and _same_target(rows[-1].id, name):
            rows[-1] = rows[-1]._replace(aliases=(*rows[-1].aliases, name), end_in_table=position)
        else:
            rows.append(Row(name, offset, length, (), position))
    previous = None
    for row in sorted((row for row in rows if row.size), key=lambda row: row.offset):
        if row.offset < position and (row.offset, row.size) != previous:
            raise corrupt(f"entry {row.id!r}, at offset {row.offset}, overlaps the table or another entry")
        position, previous = row.offset + row.size, (row.offset, row.size)
    return rows


def largest_table(data: Bytes) -> int:
    """How many bytes are sure to hold the table of the bundle that starts with `data`."""
    (count,) = unpack(_COUNT, data, len(MAGIC), "the bundle's entry count")
    return len(MAGIC) + _COUNT.size + min(int(count), MAX_ENTRIES) * (_ROW.size + MAX_ID_LENGTH)


def _same_target(one: str, other: str) -> bool:
    return entry_id.parse(one).target == entry_id.parse(other).target


def extent(rows: Sequence[Row]) -> int:
    """The size of the bundle that has this table."""
    ends = (max(row.offset + row.size, row.end_in_table) for row in rows)
    return max(ends, default=len(MAGIC) + _COUNT.size)


def read_bundle(data: Bytes) -> list[Entry]:
    view = memoryview(data)
    return [Entry(row.id, view[row.offset : row.offset + row.size], row.aliases) for row in read_table(data)]
