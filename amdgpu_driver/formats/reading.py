"""Bounds-checked access to bytes from a file, whose size fields cannot be trusted."""

import struct
from typing import Any

from amdgpu_driver.errors import DriverError

Bytes = bytes | memoryview


class FormatError(DriverError):
    """The bytes are not what their format says they must be."""


def take(data: Bytes, offset: int, size: int, what: str) -> memoryview:
    """`size` bytes at `offset`, without copying."""
    if offset < 0 or size < 0 or offset + size > len(data):
        raise FormatError(
            f"{what} needs {size} bytes at offset {offset}, but the data ends at {len(data)}: "
            "the file is truncated or corrupt; rebuild it or copy it again"
        )
    return memoryview(data)[offset : offset + size]


def unpack(layout: struct.Struct, data: Bytes, offset: int, what: str) -> tuple[Any, ...]:
    return layout.unpack(take(data, offset, layout.size, what))


def corrupt(problem: str) -> FormatError:
    return FormatError(f"{problem}: the file is corrupt; rebuild it or copy it again")


def starts_with(data: Bytes, magic: bytes) -> bool:
    return data[: len(magic)] == magic


def text(data: Bytes) -> str:
    return str(data, "utf-8", "replace")


def string_at(table: bytes, offset: int, what: str) -> bytes:
    """The NUL-terminated string at `offset`."""
    end = table.find(b"\0", offset) if offset < len(table) else -1
    if end < 0:
        raise corrupt(f"{what} at offset {offset} is outside its string table")
    return table[offset:end]


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step
