"""LLVM's OffloadBinary, in which clang's new offload driver embeds device code.

Little endian. Header: magic, u32 version, u64 size, u64 offset of the entries, u64 size of the one entry
(version 1) or count of entries (version 2). Entry: u16 image kind, u16 offload kind, u32 flags, then u64
offset and count of its key/value strings, and u64 offset and size of its image.
"""

import struct

from amdgpu_driver.formats.bundle import MAX_ENTRIES, Entry
from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, take, text, unpack

MAGIC = b"\x10\xff\x10\xad"
SECTION = b".llvm.offloading"

_HEADER = struct.Struct("<4sIQQQ")
_ENTRY = struct.Struct("<HHIQQQQ")
_STRING_ROWS = {1: struct.Struct("<QQ"), 2: struct.Struct("<QQQ")}
_KINDS = {1: "openmp", 2: "cuda", 3: "hip", 4: "hip", 8: "sycl"}  # HIP was 3 until these became bits
_MAX_STRINGS = 256


def read_offload_binary(data: Bytes) -> tuple[list[Entry], int]:
    """The images of the binary at the start of `data`, under bundle-style IDs, and its size."""
    magic, version, size, first, count = unpack(_HEADER, data, 0, "the offload binary's header")
    if version not in _STRING_ROWS:
        raise FormatError(
            f"the offload binary has version {version}, and 1 and 2 can be read: "
            "it is corrupt, or needs a newer amdgpu-driver"
        )
    count = 1 if version == 1 else count
    if magic != MAGIC or size < _HEADER.size or count > MAX_ENTRIES:
        raise corrupt("an offload binary has an invalid header")
    data = take(data, 0, size, "the offload binary")
    entries = []
    for index in range(count):
        _, kind, _, strings_at, strings, image_at, image_size = unpack(
            _ENTRY, data, first + index * _ENTRY.size, "an offload binary's entry"
        )
        row = _STRING_ROWS[version]
        rows = take(data, strings_at, min(strings, _MAX_STRINGS) * row.size, "an offload binary's strings")
        values = {_string(data, key): _string(data, value) for key, value, *_ in row.iter_unpack(rows)}
        triple = [*values.get("triple", "").split("-"), "", "", ""][:4]
        name = "-".join((_KINDS.get(kind, "unknown"), *triple, values.get("arch", "")))
        entries.append(Entry(name, take(data, image_at, image_size, "an offload binary's image")))
    return entries, size


def _string(data: Bytes, offset: int) -> str:
    return text(bytes(data[offset : offset + 256]).partition(b"\0")[0])
