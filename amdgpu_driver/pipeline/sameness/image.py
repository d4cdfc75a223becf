"""An ELF file's sections, symbols and relocations in one address space, whether it is linked or not."""

import struct
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from amdgpu_driver.formats import elf
from amdgpu_driver.formats.reading import corrupt

FAT_BINARY_SECTION = b".hip_fatbin"
SHF_ALLOC, SHF_EXECINSTR, SHF_MERGE, SHF_STRINGS = 0x2, 0x4, 0x10, 0x20
SHT_STRTAB, SHT_RELA = 3, 4
STT_FUNC, STT_SECTION = 2, 3
_RELA = struct.Struct("<QIIq")


class Symbol(NamedTuple):
    name: str  # the section's, for a section symbol
    traits: str  # type, binding and visibility
    kind: int
    section: int | None  # None when it is undefined or absolute
    address: int
    size: int


class Relocation(NamedTuple):
    section: int
    address: int
    type: int
    symbol: Symbol
    addend: int


class Image:
    def __init__(self, file: elf.Elf) -> None:
        self.file = file
        self.sections = file.sections
        self.is_linked = file.header.type != elf.ET_REL
        self.has_debug_info = any(section.name == b".debug_line" for section in file.sections)

    def name(self, index: int) -> str:
        return self.file.section_at(index).name.decode("latin-1")

    def start(self, index: int) -> int:
        """A section with no address of its own is given one far from all others."""
        section = self.file.section_at(index)
        return section.address if self.is_linked and section.flags & SHF_ALLOC else index << 40

    def contents(self, index: int) -> bytes:
        return bytes(self.file.contents(self.sections[index]))

    def section_contents(self, name: bytes) -> bytes:
        return b"".join(self.file.contents(section) for section in self.sections if section.name == name)

    def _table(self, table: elf.Section) -> list[Symbol]:
        symbols = []
        for row in self.file.symbols(table):
            kind, section = row.info & 0xF, row.section if 0 < row.section < elf.SHN_LORESERVE else None
            name = self.name(section) if section and kind == STT_SECTION else row.name.decode("latin-1")
            base = self.start(section) if section and not self.is_linked else 0
            traits = f"info {row.info:#x} other {row.other:#x}{'' if row.section else ' undefined'}"
            symbols.append(Symbol(name, traits, kind, section, base + row.value, row.size))
        return symbols

    @cached_property
    def _tables(self) -> dict[int, list[Symbol]]:
        kinds = (elf.SHT_SYMTAB, elf.SHT_DYNSYM)
        return {index: self._table(table) for index, table in enumerate(self.sections) if table.type in kinds}

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Those of both tables, each once, without the ones that only stand for a section."""
        rows = (symbol for table in self._tables.values() for symbol in table[1:])
        return list(dict.fromkeys(symbol for symbol in rows if symbol.kind != STT_SECTION))

    @cached_property
    def relocations(self) -> list[Relocation]:
        found = []
        for table in self.sections:
            if table.type == SHT_RELA:
                base = 0 if self.is_linked else self.start(table.info)
                for offset, kind, symbol, addend in _RELA.iter_unpack(self.file.contents(table)):
                    if symbol >= len(self._tables.get(table.link, ())):
                        raise corrupt(f"a relocation names symbol {symbol}, which does not exist")
                    target = self._tables[table.link][symbol]
                    found.append(Relocation(table.info, base + offset, kind, target, addend))
        return sorted(found, key=lambda relocation: relocation.address)

    @cached_property
    def _functions(self) -> list[tuple[int, str]]:
        return sorted(
            (each.address, each.name) for each in self.symbols if each.kind == STT_FUNC and each.size
        )

    def function_at(self, address: int) -> tuple[int, str]:
        """The start and name of the last function that begins at or before `address`."""
        index = bisect_right(self._functions, address, key=lambda function: function[0])
        return self._functions[index - 1] if index else (0, "")
