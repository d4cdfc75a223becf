"""Puts a fat binary into a host object that was compiled around a placeholder.

The host pass then need not wait for the device passes, and its result serves any list of targets.
"""

from amdgpu_driver.formats import elf
from amdgpu_driver.formats.reading import FormatError, round_up

PLACEHOLDER = b"\x01the fat binary goes here\x01"
_SECTION = b".hip_fatbin"
_OFFSET, _SIZE = 4, 5  # fields of a section header
_IS_COMPRESSED = 0x800
_ALIGNMENT_BEFORE_COMPRESSION = slice(16, 24)  # of a compression header


def with_fat_binary(data: bytes, fat_binary: bytes) -> bytes:
    """Later sections move as LLVM's writer would have placed them: each at the next aligned offset."""
    file = elf.read_elf(data)
    holders = [index for index, section in enumerate(file.sections) if section.name == _SECTION]
    if not holders and PLACEHOLDER not in data:
        return data  # without kernels or device variables, clang embeds nothing
    holder = file.sections[holders[0]] if len(holders) == 1 else None
    if holder is None or file.contents(holder) != PLACEHOLDER or data.count(PLACEHOLDER) != 1:
        raise FormatError("the fat binary does not have its section to itself")

    table = data[file.header.sections_offset :][: len(file.sections) * elf.SECTION.size]
    rows = [list(row) for row in elf.SECTION.iter_unpack(table)]
    rows[holders[0]][_SIZE] = len(fat_binary)
    body = bytearray(data[: holder.offset]) + fat_binary
    later = [
        (index, section) for index, section in enumerate(file.sections) if section.offset > holder.offset
    ]
    old_end = holder.offset + holder.size
    for index, section in sorted(later, key=lambda pair: (pair[1].offset, len(file.contents(pair[1])) > 0)):
        contents, alignment = file.contents(section), section.align
        if section.flags & _IS_COMPRESSED:  # the writer places a section first, and compresses it then
            alignment = int.from_bytes(contents[_ALIGNMENT_BEFORE_COMPRESSION], "little")
        if round_up(old_end, alignment or 1) != section.offset:
            raise FormatError("the host object is not laid out as LLVM's writer does it")
        body += bytes(round_up(len(body), alignment or 1) - len(body))
        rows[index][_OFFSET] = len(body)
        body += contents
        old_end = section.offset + len(contents)
    body += bytes(round_up(len(body), 8) - len(body))
    elf.HEADER.pack_into(body, 0, *file.header._replace(sections_offset=len(body)))
    return b"".join([body, *(elf.SECTION.pack(*row) for row in rows)])
