"""Decides whether two outputs are "the same", as the promise defines it for their flags.

    -O1 and above   the same bytes
    with -g         the same code and data; the same line table, types and variables for the user's source
    -O0             the same symbols with the same instructions, in any order
    IR and SPIR-V   the same definitions, in any order

This file opens containers and picks the rule; its neighbours turn one kind of content into comparable facts.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import bundle, compressed, elf, entry_id, object_bundle, text_bundle
from amdgpu_driver.formats.bundle import Entry
from amdgpu_driver.formats.reading import FormatError
from amdgpu_driver.pipeline.sameness import debug_info, llvm_ir, machine_code, spirv
from amdgpu_driver.pipeline.sameness.facts import Facts, compare
from amdgpu_driver.pipeline.sameness.image import FAT_BINARY_SECTION, Image
from amdgpu_driver.pipeline.sameness.tools import Tools

_MOST_PER_PART = 10


def differences(ours: str, reference: str, flags: Sequence[str], tools_dir: str) -> list[str]:
    """One line for each way in which the file `ours` falls short of `reference`; none if it is the same.

    `tools_dir` holds clang, llvm-objdump, llvm-dwarfdump and llvm-dis, which run only if the bytes differ.
    """
    comparison = _Comparison(tuple(flags), Tools(tools_dir, flags))
    try:
        return list(comparison.files(_read(ours), _read(reference)))
    except FormatError as error:
        return [f"one of the two cannot be read: {error}"]


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise DriverError(f"cannot read '{path}' to compare it: {error.strerror}") from None


def _kind(data: bytes) -> str:
    for magic, kind in (
        (compressed.MAGIC, "a compressed bundle"),
        (bundle.MAGIC, "a bundle"),
        (elf.MAGIC, "an ELF file"),
        (bundle.SPIRV_MAGIC, "SPIR-V"),
        (b"BC\xc0\xde", "bitcode"),
        (b"; ModuleID = ", "IR text"),
    ):
        if data.startswith(magic):
            return kind
    if text_bundle.is_text_bundle(data):
        return "a text bundle"
    return "assembly" if re.search(rb'(?m)^\t\.ident\t"', data) else "text"


class _Comparison:
    def __init__(self, flags: tuple[str, ...], tools: Tools) -> None:
        self.flags = flags
        self.tools = tools
        self.debug = any(flag.startswith("-g") for flag in flags)

    def files(self, ours: bytes, theirs: bytes) -> Iterator[str]:
        if ours == theirs:
            return
        kind, pair = _kind(theirs), (ours, theirs)
        if _kind(ours) != kind:
            yield f"ours is {_kind(ours)}, but the reference is {kind}"
        elif kind == "a compressed bundle":
            packed = [compressed.read_compressed(data) for data in pair]
            yield from self.files(*(bytes(compressed.expand(each)) for each in packed))
            yield from self.after(ours[packed[0].size :], theirs[packed[1].size :])
        elif kind == "a bundle":
            yield from self.bundles(ours, theirs)
        elif kind == "a text bundle":
            yield from self.entries(*(text_bundle.read_text_bundle(data)[0] for data in pair))
        elif kind == "an ELF file":
            yield from self.elf_files(ours, theirs)
        elif kind == "SPIR-V":
            yield from _report(*map(spirv.definitions, pair))
        elif kind in ("bitcode", "IR text"):
            texts = pair if kind == "IR text" else (self.tools.disassemble_ir(data) for data in pair)
            yield from _report(*(llvm_ir.definitions(text, self.tools.is_system_file) for text in texts))
        elif kind == "assembly" and (self.debug or not self.optimised(theirs)):
            yield from self.files(*map(self.tools.assemble, pair))
        else:
            yield from _report(*({"the text": data.decode("latin-1").split("\n")} for data in pair))

    def bundles(self, ours: bytes, theirs: bytes) -> Iterator[str]:
        tables = [bundle.read_table(data) for data in (ours, theirs)]
        aligned = [not any(row.offset % bundle.FAT_BINARY_ALIGNMENT for row in rows) for rows in tables]
        if aligned[0] != aligned[1]:
            yield "the bundle's entries are aligned differently"
        yield from self.entries(bundle.read_bundle(ours), bundle.read_bundle(theirs))
        yield from self.after(ours[bundle.extent(tables[0]) :], theirs[bundle.extent(tables[1]) :])

    def after(self, ours: bytes, theirs: bytes) -> Iterator[str]:
        """A linked file has further bundles after the first, with padding between."""
        return self.files(ours.lstrip(b"\0"), theirs.lstrip(b"\0"))

    def entries(self, *pair: Sequence[Entry]) -> Iterator[str]:
        ours, theirs = ({_entry_name(entry): bytes(entry.payload) for entry in side} for side in pair)
        yield from (f"{name} is missing" for name in theirs if name not in ours)
        yield from (f"{name} is not in the reference" for name in ours if name not in theirs)
        if ours.keys() == theirs.keys() and list(map(_entry_name, pair[0])) != list(
            map(_entry_name, pair[1])
        ):
            yield "the bundle's entries are in another order"
        for name in theirs:
            if name in ours:
                yield from (f"{name}: {line}" for line in self.files(ours[name], theirs[name]))

    def elf_files(self, *pair: bytes) -> Iterator[str]:
        files = [elf.read_elf(data) for data in pair]
        entries = [object_bundle.read_object_bundle(file) for file in files]
        if any(entries):
            yield from self.entries(*entries)
            yield from self.files(*map(object_bundle.host_object, files))
            return
        ours, theirs = images = [Image(file) for file in files]
        fat_binaries = [image.section_contents(FAT_BINARY_SECTION) for image in images]
        yield from self.files(*fat_binaries)

        exact = [machine_code.every_section(image) for image in images]
        debug, ordered = self.debug and theirs.has_debug_info, self.optimised(pair[1])
        if ordered and not debug:
            # Without a fat binary to shift them, even the bytes between sections must agree.
            yield from _report(*exact) or ([] if any(fat_binaries) else ["the bytes differ"])
        elif exact[0] != exact[1]:
            code = machine_code.in_order if ordered else partial(machine_code.by_symbol, tools=self.tools)
            yield from _report(code(ours), code(theirs))
            if ours.has_debug_info or theirs.has_debug_info:
                yield from _report(*(debug_info.users_source(image, self.tools) for image in images))

    def optimised(self, code: bytes) -> bool:
        """Whether the last -O that reached this object or assembly was above -O0."""
        processor = re.search(rb"amdgcn-amd-amdhsa--([\w-]+)", code)
        sides = ["host"]
        if processor and FAT_BINARY_SECTION not in code:
            sides = ["device", processor[1].decode()]
        level = "-O0"
        for previous, flag in zip(("", *self.flags), self.flags, strict=False):
            scope = previous.removeprefix("-Xarch_") if previous.startswith("-X") else sides[0]
            if re.fullmatch(r"-O(\d*|[sgz]|fast)", flag) and scope in sides:
                level = flag
        return level != "-O0"


def _entry_name(entry: Entry) -> str:
    """SPIR-V may carry a second ID, or the documented one alone."""
    is_spirv = entry_id.parse(entry.id).target == entry_id.SPIRV_TARGET
    return entry_id.SPIRV_TARGET if is_spirv else " and ".join((entry.id, *entry.aliases))


def _report(*pair: Facts) -> list[str]:
    found = compare(*pair)
    if len(found) > _MOST_PER_PART:
        found[_MOST_PER_PART:] = [f"and {len(found) - _MOST_PER_PART} more differences"]
    return found
