"""Facts about the code and data of an ELF file, at three levels of strictness. None covers the fat binary."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import msgpack

from amdgpu_driver.formats import elf
from amdgpu_driver.formats.reading import corrupt
from amdgpu_driver.pipeline.sameness.facts import Facts, Node, Part, Ref, spell_out
from amdgpu_driver.pipeline.sameness.image import (
    FAT_BINARY_SECTION,
    SHF_EXECINSTR,
    SHF_MERGE,
    SHF_STRINGS,
    SHT_RELA,
    SHT_STRTAB,
    Image,
    Relocation,
    Symbol,
)
from amdgpu_driver.pipeline.sameness.tools import Tools

# Tables of indexes and offsets, which follow from the symbols: hash, dynamic, group, addrsig, GNU hash.
_DERIVED = (
    elf.SHT_NULL,
    elf.SHT_SYMTAB,
    elf.SHT_DYNSYM,
    SHT_STRTAB,
    SHT_RELA,
    5,
    6,
    17,
    0x6FFF4C03,
    0x6FFFFFF6,
)
_NT_AMDGPU_METADATA = 32
_R_AMDGPU_RELATIVE64 = 13
_ENTRY_OFFSET = 16  # where a kernel descriptor holds the distance to its code, in 8 bytes

# Names that a compiler numbers in order of emission.
_NUMBERED = re.compile(r"^(\.L.*|GCC_except_table|\.str|__unnamed_|__cxx_global_\w+)\.?\d*$|^(.*)\.\d+$")
_X86_LINE = re.compile(r" *([0-9a-f]+):((?: [0-9a-f]{2})+) *\t(.*)")
_X86_TARGET = re.compile(r"(?:-?0x[0-9a-f]+)?\(%rip\)(.*?) *# 0x([0-9a-f]+)(?: <.*>)?$|0x([0-9a-f]+) <.*>$")
_AMDGPU_LINE = re.compile(r"\t(.*?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)")


class _Instruction(NamedTuple):
    address: int
    size: int
    text: str  # without the operand that `target` stands for
    target: int | None = None


def _header(image: Image) -> dict[str, list[str]]:
    header = image.file.header
    return {
        "the ELF header": [f"{header.ident.hex()} {header.type} {header.machine} flags {header.flags:#x}"]
    }


def _traits(section: elf.Section) -> str:
    return (
        f"type {section.type:#x} flags {section.flags:#x} align {section.align} entries {section.entry_size}"
    )


def _is_code_or_data(section: elf.Section) -> bool:
    return section.type not in _DERIVED and not section.name.startswith(b".debug_")


def _is_debug(image: Image, relocation: Relocation) -> bool:
    return image.name(relocation.section).startswith(".debug_")


def _sections(image: Image, indexes: list[int]) -> dict[str, list[str]]:
    facts = defaultdict(list, _header(image))
    for index in indexes:
        section = image.sections[index]
        lines = facts[f"section {image.name(index)}"]
        lines.append(f"{_traits(section)} at {section.address:#x}")
        if section.name != FAT_BINARY_SECTION:
            lines += [f"{section.size} bytes", image.contents(index).hex()]
    return facts


def every_section(image: Image) -> Facts:
    facts = _sections(image, list(range(len(image.sections))))
    return {
        **facts,
        "the section table": [f"{each.name!r} {each.link} {each.info}" for each in image.sections],
    }


def in_order(image: Image) -> Facts:
    """Everything but the debug information, whose sections shift the indexes of sections and symbols."""
    kept = [index for index, section in enumerate(image.sections) if _is_code_or_data(section)]
    facts = _sections(image, kept)

    def place(section: int | None, address: int) -> str:
        return f"{image.name(section)}+{address - image.start(section):#x}" if section else hex(address)

    for symbol in image.symbols:
        facts[f"symbol {symbol.name}"] += [
            f"{symbol.traits} {place(symbol.section, symbol.address)} {symbol.size}"
        ]
    for each in image.relocations:
        if not _is_debug(image, each):
            line = f"{place(each.section, each.address)} type {each.type} {each.symbol.name}{each.addend:+#x}"
            facts["a relocation"].append(line)
    return facts


def by_symbol(image: Image, tools: Tools) -> Facts:
    """Each symbol's instructions or data, with every address replaced by what it points at."""
    facts = {**_header(image), **spell_out(_Pieces(image, tools).nodes())}
    for owner, kind, contents in image.file.notes():
        if kind == _NT_AMDGPU_METADATA:
            try:
                metadata = msgpack.unpackb(contents)
            except ValueError as error:
                raise corrupt(f"the kernels' metadata cannot be unpacked ({error})") from None
            for kernel in metadata.pop("amdhsa.kernels", ()):
                facts[f"the metadata of {kernel.get('.name')}"] = list(map(str, kernel.items()))
            facts["the metadata"] = list(map(str, metadata.items()))
        else:
            facts[f"note {kind} of {owner!r}"] = [contents.hex()]
    return facts


def stable_name(name: str) -> str:
    """`name` without the number that it was given for its place in the order."""
    numbered = _NUMBERED.match(name)
    return re.sub(r"[\d._]+$", "", numbered[1] or numbered[2]) if numbered else name


def _instructions(image: Image, tools: Tools) -> Iterator[_Instruction]:
    # Sections are listed in order, and several may have one name.
    code = (index for index, each in enumerate(image.sections) if each.flags & SHF_EXECINSTR and each.size)
    for listing in tools.disassemble(image.file.data).split("\nDisassembly of section ")[1:]:
        index = next(code)
        base = 0 if image.is_linked else image.start(index)
        if image.file.header.machine == elf.EM_AMDGPU:
            yield from _amdgpu_instructions(listing, base, image.is_linked)
            continue
        for address, encoding, text in _X86_LINE.findall(listing):
            start, size = base + int(address, 16), len(encoding) // 3
            if target := _X86_TARGET.search(text):
                text = f"{text[: target.start()]}{target[1] or ''}"
                yield _Instruction(start, size, text, base + int(target[2] or target[3], 16))
            else:
                yield _Instruction(start, size, f"{text.partition('#')[0]} //{encoding}")


def _amdgpu_instructions(listing: str, base: int, is_linked: bool) -> Iterator[_Instruction]:
    """An address is formed by reading the program counter and adding the two halves of a distance to it."""
    counter, high_half = None, False
    for text, address, encoding in _AMDGPU_LINE.findall(listing):
        start, words = base + int(address, 16), encoding.split()
        plain = _Instruction(start, 4 * len(words), f"{text} //{encoding}")
        adds_literal = is_linked and text.startswith("s_add") and len(words) > 1
        if adds_literal and counter is not None:
            distance = (int(words[1], 16) ^ 1 << 31) - (1 << 31)
            yield plain._replace(text=f"{text.rpartition(' ')[0]} ", target=counter + distance)
            counter, high_half = None, len(words) == 2
        elif adds_literal and high_half and words[1] in ("00000000", "FFFFFFFF"):
            yield plain._replace(text=text.rpartition(" ")[0])
            high_half = False
        else:
            yield plain
            if text.startswith(("s_getpc_b64", "s_get_pc_i64")):
                counter = start + 4
            elif text.startswith(("s_setpc", "s_swappc", "s_set_pc", "s_swap_pc")):
                counter, high_half = None, False


class _Pieces:
    """Cuts the sections at symbols. What no symbol covers is cut wherever something points into it."""

    def __init__(self, image: Image, tools: Tools) -> None:
        self.image = image
        self.instructions = sorted(_instructions(image, tools), key=lambda each: each.address)
        self.starts = [instruction.address for instruction in self.instructions]
        self.relocations = [each for each in image.relocations if not _is_debug(image, each)]
        self.relocated = [relocation.address for relocation in self.relocations]
        self.symbols: dict[int, list[Symbol]] = defaultdict(list)
        for symbol in sorted(image.symbols, key=lambda symbol: symbol.name):
            if symbol.section and symbol.size:
                self.symbols[symbol.address].append(symbol)
        targets = {self.target(each) for each in self.relocations}
        # A relocated operand reads as zero, so it seems to point at the next instruction.
        targets |= {each.target for each in self.instructions if each.target != each.address + each.size}
        self.targets = sorted(target for target in targets if target is not None)
        self.pieces = sorted(
            (start, end, index)
            for index, section in enumerate(image.sections)
            if _is_code_or_data(section)
            and section.type != elf.SHT_NOTE
            and section.name != b".relro_padding"
            for start, end in pairwise(self.cuts(index))
        )

    def cuts(self, index: int) -> list[int]:
        section, start = self.image.sections[index], self.image.start(index)
        end, contents = start + section.size, self.image.contents(index)
        cuts, covered = {start, end}, start
        if section.name == b".eh_frame":
            while covered < end:
                cuts.add(covered)
                covered += 4 + int.from_bytes(contents[covered - start : covered - start + 4], "little")
        elif section.flags & SHF_STRINGS and section.entry_size == 1:
            cuts.update(start + terminator.end() for terminator in re.finditer(b"\0", contents))
        elif section.flags & SHF_MERGE and not section.flags & SHF_STRINGS:
            cuts.update(range(start, end, section.entry_size or 1))
        else:
            inside = self.targets[bisect_left(self.targets, start) : bisect_left(self.targets, end)]
            for address in sorted({*inside, *(each for each in self.symbols if start <= each < end)}):
                if address >= covered:
                    covered = address + max((each.size for each in self.symbols.get(address, ())), default=0)
                    cuts |= {address, covered}
        return sorted(cuts)

    def target(self, relocation: Relocation) -> int | None:
        if self.image.is_linked and relocation.type == _R_AMDGPU_RELATIVE64:
            return relocation.addend
        symbol = relocation.symbol
        if symbol.section is None:
            return None
        if symbol.size:
            return symbol.address
        return symbol.address + relocation.addend + self.bias(relocation)

    def bias(self, relocation: Relocation) -> int:
        """How far short of its target the addend of a PC-relative operand is."""
        index = bisect_right(self.starts, relocation.address) - 1
        if index < 0 or relocation.address >= self.starts[index] + self.instructions[index].size:
            return 0
        instruction = self.instructions[index]
        if instruction.target is not None:
            return instruction.address + instruction.size - relocation.address
        if self.image.file.header.machine == elf.EM_AMDGPU:
            while index and not self.instructions[index].text.startswith(("s_getpc", "s_get_pc")):
                index -= 1
            return self.starts[index] + 4 - relocation.address
        return 0

    def place(self, address: int) -> list[Part]:
        index = bisect_right(self.pieces, address, key=lambda piece: piece[0]) - 1
        if index < 0:
            return [hex(address)]
        start = self.pieces[index][0]
        return [Ref(start), f"+{address - start:#x}"]

    def relocations_between(self, start: int, end: int, origin: int) -> list[Part]:
        parts: list[Part] = []
        for each in self.relocations[bisect_left(self.relocated, start) : bisect_left(self.relocated, end)]:
            target = self.target(each)
            parts += [f" [{each.address - origin:#x} type {each.type} "]
            parts += [each.symbol.name] if target is None else self.place(target)
            parts += [f"{each.addend:+#x}]" if target is None or each.symbol.size else "]"]
        return parts

    def code(self, start: int, end: int) -> list[Part]:
        parts: list[Part] = []
        for each in self.instructions[bisect_left(self.starts, start) : bisect_left(self.starts, end)]:
            parts.append(f"\n{each.text}")
            relocations = self.relocations_between(each.address, each.address + each.size, start)
            parts += relocations or ([] if each.target is None else self.place(each.target))
        return parts

    def data(self, start: int, end: int, index: int) -> list[Part]:
        section, offset = self.image.sections[index], start - self.image.start(index)
        parts = self.relocations_between(start, end, start)
        if section.name == FAT_BINARY_SECTION:
            return []
        contents = bytearray(self.image.file.contents(section)[offset : offset + end - start])
        if section.name == b".eh_frame" and any(contents[4:8]):
            # A frame description starts with its padded length and the distance back to its common entry.
            parts += self.place(start + 4 - int.from_bytes(contents[4:8], "little"))
            contents[:8] = bytes(8)
        elif self.image.is_linked and any(each.name.endswith(".kd") for each in self.symbols.get(start, ())):
            field = slice(_ENTRY_OFFSET, _ENTRY_OFFSET + 8)
            parts += self.place(start + int.from_bytes(contents[field], "little", signed=True))
            contents[field] = bytes(8)
        # Trailing zeros may be padding. A symbol's own are accounted for by its size.
        digits = contents.rstrip(b"\0").hex()
        return [f"\n{digits}\n", *parts] if digits or parts else []

    def nodes(self) -> dict[int | str, Node]:
        nodes: dict[int | str, Node] = {}
        for start, end, index in self.pieces:
            section, symbols = self.image.sections[index], self.symbols.get(start, [])
            where = f"section {stable_name(self.image.name(index))}"
            if not section.flags & SHF_EXECINSTR:
                body = self.data(start, end, index)
            elif symbols or not self.is_padding(start):
                body = self.code(start, end)
            else:
                continue
            names = [stable_name(symbol.name) for symbol in symbols]
            head = [
                f"{name} {each.traits} size {each.size} " for name, each in zip(names, symbols, strict=True)
            ]
            is_named = bool(symbols) and not _NUMBERED.match(symbols[0].name)
            title = f"symbol {names[0]}" if symbols else f"an unnamed part of {where}"
            parts = [*head, f"in {where} {_traits(section)}", *body]
            nodes[start] = Node(title, parts, inline=not is_named, compared=bool(symbols or body))
        for number, symbol in enumerate(self.image.symbols):
            if not (symbol.section and symbol.size):
                value = "" if symbol.section else f" = {symbol.address:#x}"
                nodes[f"symbol {number}"] = Node(
                    f"symbol {stable_name(symbol.name)}", [symbol.traits + value]
                )
        return nodes

    def is_padding(self, start: int) -> bool:
        """Code that no symbol covers is filler between functions, unless something points at it."""
        index = bisect_left(self.targets, start)
        return self.targets[index : index + 1] != [start]
