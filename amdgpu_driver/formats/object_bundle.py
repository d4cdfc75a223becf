"""The object form of a bundle (-fgpu-rdc): the host's ELF object plus one section per entry.

The file is laid out as llvm-objcopy does it, which the real bundler runs, so the bytes are the same.
"""

from collections.abc import Iterable, Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import elf, entry_id
from amdgpu_driver.formats.bundle import MAGIC, Entry
from amdgpu_driver.formats.elf import Elf, Section
from amdgpu_driver.formats.reading import Bytes, corrupt, round_up, text

_SHF_EXCLUDE = 0x80000000
_HOST_PLACEHOLDER = b"\0"  # the host's code is the object itself
_MAX_ALIGNMENT = 1 << 24


def read_object_bundle(file: Elf) -> list[Entry]:
    """The entries as stored; `host_object` gives the host's real contents."""
    return [
        Entry(text(section.name[len(MAGIC) :]), file.contents(section))
        for section in file.sections
        if section.name.startswith(MAGIC)
    ]


def write_object_bundle(host: Elf, entries: Sequence[Entry]) -> bytes:
    """`host` with these entries in place of any that it had."""
    sections = _without_entries(host)
    for entry in entries:
        payload = _HOST_PLACEHOLDER if entry_id.parse(entry.id).is_host else entry.payload
        name = MAGIC + entry.id.encode(errors="replace")
        # The offset only orders the sections; new ones go last.
        sections.append((Section(name, elf.SHT_PROGBITS, _SHF_EXCLUDE, offset=1 << 64, align=1), payload))
    return _write(host, sections)


def host_object(file: Elf) -> bytes:
    return write_object_bundle(file, [])


def _without_entries(file: Elf) -> list[tuple[Section, Bytes]]:
    if file.header.type != elf.ET_REL or file.header.segment_count or not file.names_index:
        raise DriverError(
            "the host's ELF file is not a relocatable object: give the output of a compile with -c"
        )
    sections: list[tuple[Section, Bytes]] = [(section, file.contents(section)) for section in file.sections]
    if sum(len(contents) for _, contents in sections) > len(file.data):
        raise corrupt("the ELF sections overlap")
    while len(sections) > file.names_index + 1 and sections[-1][0].name.startswith(MAGIC):
        sections.pop()
    # After `ld -r` entries sit among other sections. Emptying them keeps every section index valid.
    blank = Section(b"", elf.SHT_PROGBITS, _SHF_EXCLUDE, align=1)
    return [(blank, b"") if pair[0].name.startswith(MAGIC) else pair for pair in sections]


def _string_table(strings: Iterable[bytes]) -> tuple[bytes, dict[bytes, int]]:
    """LLVM's layout: sorted from the last character, so that a suffix shares its longer neighbour."""
    table, offsets, previous = bytearray(1), {b"": 0}, b""
    for string in sorted(set(strings) - {b""}, key=lambda string: string[::-1], reverse=True):
        if not previous.endswith(string):
            table += string + b"\0"
            previous = string
        offsets[string] = len(table) - len(string) - 1
    return bytes(table), offsets


def _write(file: Elf, pairs: list[tuple[Section, Bytes]]) -> bytes:
    sections = [section for section, _ in pairs]
    contents = [data for _, data in pairs]
    # clang keeps section and symbol names in one table, so rebuilding it moves the symbols' names too.
    symbols = {
        index: file.symbols(section)
        for index, section in enumerate(sections)
        if section.type == elf.SHT_SYMTAB and section.link == file.names_index
    }
    names = [item.name for item in sections] + [item.name for table in symbols.values() for item in table]
    contents[file.names_index], name_offsets = _string_table(names)
    for index, table in symbols.items():
        contents[index] = b"".join(elf.SYMBOL.pack(name_offsets[row.name], *row[1:]) for row in table)

    body = bytearray(elf.HEADER.size)
    for index in sorted(range(1, len(sections)), key=lambda index: sections[index].offset):
        section = sections[index]
        if section.align > _MAX_ALIGNMENT:
            raise corrupt(f"an ELF section claims an alignment of {section.align}")
        body += bytes(round_up(len(body), section.align or 1) - len(body))
        size = section.size if section.type == elf.SHT_NOBITS else len(contents[index])
        sections[index] = section._replace(offset=len(body), size=size)
        body += contents[index]
    body += bytes(round_up(len(body), 8) - len(body))

    many = len(sections) >= elf.SHN_LORESERVE
    sections[0] = sections[0]._replace(size=len(sections) if many else 0)
    header = file.header._replace(sections_offset=len(body), section_count=0 if many else len(sections))
    elf.HEADER.pack_into(body, 0, *header)
    return bytes(body) + b"".join(elf.SECTION.pack(name_offsets[row.name], *row[1:]) for row in sections)
