"""Sections, symbols and notes of a 64-bit little-endian ELF file.

pyelftools would do, but it takes milliseconds per file and a library holds thousands of code objects.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, round_up, string_at, take, unpack

MAGIC = b"\x7fELF"
ET_REL = 1
EM_AMDGPU = 224
SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 0, 1, 2, 7, 8, 11
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
_NOTE = struct.Struct("<III")


class Header(NamedTuple):
    ident: bytes
    type: int
    machine: int
    version: int
    entry: int
    segments_offset: int
    sections_offset: int
    flags: int
    header_size: int
    segment_entry_size: int
    segment_count: int
    section_entry_size: int
    section_count: int
    names_index: int


class Section(NamedTuple):
    name: bytes
    type: int
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    align: int = 0
    entry_size: int = 0


class Symbol(NamedTuple):
    name: bytes
    info: int
    other: int
    section: int
    value: int
    size: int


class Elf(NamedTuple):
    data: Bytes
    header: Header
    sections: tuple[Section, ...]
    names_index: int

    def contents(self, section: Section) -> memoryview:
        if section.type in (SHT_NULL, SHT_NOBITS):
            return memoryview(b"")
        return take(self.data, section.offset, section.size, "an ELF section")

    def section_at(self, index: int) -> Section:
        if index >= len(self.sections):
            raise corrupt(f"ELF section {index} is referred to, but there are {len(self.sections)}")
        return self.sections[index]

    def symbols(self, table: Section) -> list[Symbol]:
        rows = self.contents(table)
        if len(rows) % SYMBOL.size:
            raise corrupt(f"an ELF symbol table has {len(rows)} bytes, no multiple of {SYMBOL.size}")
        names = bytes(self.contents(self.section_at(table.link)))
        return [
            Symbol(string_at(names, row[0], "a symbol's name"), *row[1:]) for row in SYMBOL.iter_unpack(rows)
        ]

    def notes(self) -> Iterator[tuple[bytes, int, memoryview]]:
        """Each note's owner, type and contents."""
        for section in self.sections:
            data = self.contents(section) if section.type == SHT_NOTE else b""
            position = 0
            while position < len(data):
                name_size, size, kind = unpack(_NOTE, data, position, "an ELF note")
                owner = bytes(take(data, position + _NOTE.size, name_size, "an ELF note's name"))
                start = position + _NOTE.size + round_up(name_size, 4)
                yield owner.rstrip(b"\0"), kind, take(data, start, size, "an ELF note")
                position = start + round_up(size, 4)


def read_header(data: Bytes) -> Header:
    header = Header(*unpack(HEADER, data, 0, "the ELF header"))
    if header.ident[:6] != MAGIC + b"\x02\x01":
        raise FormatError("it is not a 64-bit little-endian ELF file, the only kind that HIP code comes in")
    return header


def read_elf(data: Bytes) -> Elf:
    header = read_header(data)
    if not header.sections_offset:
        return Elf(data, header, (), 0)
    # Section 0 holds the count and the index of the names when they do not fit the header.
    first = Section(*unpack(SECTION, data, header.sections_offset, "the ELF section table"))
    count = header.section_count or first.size
    names_index = first.link if header.names_index == SHN_XINDEX else header.names_index
    table = take(data, header.sections_offset, count * SECTION.size, "the ELF section table")
    rows = list(SECTION.iter_unpack(table))
    if names_index >= count:
        raise corrupt(f"the ELF section names are in section {names_index}, but there are {count}")
    names = bytes(take(data, rows[names_index][4], rows[names_index][5], "the ELF section names")) or b"\0"
    sections = tuple(Section(string_at(names, row[0], "a section's name"), *row[1:]) for row in rows)
    return Elf(data, header, sections, names_index)
