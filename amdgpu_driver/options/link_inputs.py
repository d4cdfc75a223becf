"""What the objects and archives of a link hold, as far as it decides how they are linked."""

import mmap
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver.formats import archive, bundle, compressed, elf, entry_id
from amdgpu_driver.formats.reading import Bytes, FormatError, starts_with, unpack
from amdgpu_driver.options.invocation import Invocation

# Every HIP unit defines a cuid symbol, and one with kernels registers them.
_HIP_NAME = rb"__hip_cuid_|\.hipFatBinSegment|__hipRegisterFatBinary"
_NEW_DRIVERS_SECTION = rb"\.llvm\.offloading"
_BITCODE = b"BC\xc0\xde"


class Contents(NamedTuple):
    has_hip: bool = False
    relocatable_targets: tuple[str, ...] = ()  # of the device code that still has to be linked
    has_new_drivers_format: bool = False


def read(invocation: Invocation) -> Contents:
    found = [contents for path in dict.fromkeys(_files(invocation)) for contents in _in_file(path)]
    targets = (target for contents in found for target in contents.relocatable_targets)
    return Contents(
        any(contents.has_hip for contents in found),
        tuple(dict.fromkeys(targets)),
        any(contents.has_new_drivers_format for contents in found),
    )


def _files(invocation: Invocation) -> Iterator[str]:
    yield from (source.path for source in invocation.inputs if not source.language)
    for name in invocation.values("-l"):
        file = name[1:] if name.startswith(":") else f"lib{name}.a"
        paths = (os.path.join(folder, file) for folder in invocation.values("-L"))
        yield next(filter(os.path.isfile, paths), "")


def _in_file(path: str) -> list[Contents]:
    """A file that is missing or damaged is the linker's to report."""
    if not os.path.isfile(path):
        return []
    try:
        with open(path, "rb") as file:
            data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        if archive.is_archive(data):
            return [_in_object(member.data) for member in archive.read_archive(data, os.path.dirname(path))]
        return [_in_object(data)]
    except (OSError, ValueError, FormatError):
        return []


def _in_object(data: Bytes) -> Contents:
    # With -flto the host's code is bitcode, so the bundle is no ELF file.
    if starts_with(data, bundle.MAGIC) or starts_with(data, compressed.MAGIC):
        entries = bundle.read_bundle(compressed.expand_if_compressed(data))
        return Contents(True, _hip_targets([entry.id for entry in entries]))
    names = data if starts_with(data, _BITCODE) else _names(data) if starts_with(data, elf.MAGIC) else b""
    if not re.search(_HIP_NAME, names):
        return Contents()
    ids = [os.fsdecode(name) for name in re.findall(bundle.MAGIC + rb"([!-~]+)\0", names)]
    return Contents(True, _hip_targets(ids), re.search(_NEW_DRIVERS_SECTION, names) is not None)


def _names(data: Bytes) -> Bytes:
    """The table in which clang keeps both section and symbol names. A large link has millions of them."""
    header = elf.read_header(data)
    if header.type != elf.ET_REL:
        return b""
    if header.names_index == elf.SHN_XINDEX:
        file = elf.read_elf(data)
        return file.contents(file.sections[file.names_index])
    at = header.sections_offset + header.names_index * elf.SECTION.size
    table = elf.Section(*unpack(elf.SECTION, data, at, "the ELF section table"))
    return data[table.offset : table.offset + table.size]


def _hip_targets(ids: list[str]) -> tuple[str, ...]:
    return tuple(entry_id.parse(name).target for name in ids if name.startswith("hip"))
