"""Finding the bundles in any file that holds device code, without touching their payloads."""

import mmap
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import (
    archive,
    bundle,
    code_object,
    compressed,
    elf,
    entry_id,
    object_bundle,
    offload_binary,
    text_bundle,
)
from amdgpu_driver.formats.bundle import Entry
from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, starts_with

BITCODE_MAGIC = b"BC\xc0\xde"
_NOT_PADDING = re.compile(rb"[^\0]")
_MAX_NESTING = 4
_HEAD = 1 << 16


class Item(NamedTuple):
    """An entry without its payload."""

    id: str  # empty for a code object that is in no bundle
    aliases: tuple[str, ...]
    size: int


class Bundle(NamedTuple):
    form: str  # binary, text, object, offload-binary, or bare for a lone code object or SPIR-V module
    items: tuple[Item, ...]
    load: Callable[[], Sequence[Entry]]  # expands the bundle if it must; one entry for each item
    size: int  # as stored
    offset: int = 0  # in the file, or in its archive member
    member: str | None = None
    compression: str | None = None
    compression_version: int | None = None
    table_size: int = 0


def map_file(path: str) -> memoryview:
    """The file's bytes, read as they are touched. `-` is standard input."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            status = os.fstat(file.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size:
                return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            return memoryview(b"" if stat.S_ISCHR(status.st_mode) else file.read())
    except OSError as error:
        raise DriverError(f"cannot read '{path}': {error.strerror}") from None


def bundles_in(data: memoryview, folder: str = "") -> Iterator[Bundle]:
    """Every bundle, in file order. `folder` is where the members of a thin archive are."""
    found = _bundles(data, folder, 0)
    if found is None:
        what = f"starts with {bytes(data[:8])!r}" if data else "is empty"
        raise FormatError(
            f"the file {what}, so it is none of: offload bundle, code object, SPIR-V, ELF object, "
            "library, program, archive. Give a compiler's output"
        )
    for each in found:
        yield each
        if isinstance(data.obj, mmap.mmap):
            data.obj.madvise(mmap.MADV_DONTNEED)  # or every page once read would count as our memory


def payload_kind(payload: Bytes) -> str:
    if code_object.is_code_object(payload):
        return "code-object"
    if starts_with(payload, bundle.SPIRV_MAGIC):
        return "spirv"
    if starts_with(payload, BITCODE_MAGIC):
        return "bitcode"
    return "other" if len(payload) else "empty"


def _bundles(data: memoryview, folder: str, depth: int) -> Iterator[Bundle] | None:
    if starts_with(data, bundle.MAGIC) or starts_with(data, compressed.MAGIC):
        return bundles_in_sequence(data)
    if text_bundle.is_text_bundle(data):
        return iter([_holding("text", text_bundle.read_text_bundle(data)[0], len(data))])
    if code_object.is_code_object(data):
        return iter([_holding("bare", [Entry("", data)], len(data))])
    if starts_with(data, bundle.SPIRV_MAGIC):
        return iter([_holding("bare", [Entry(str(entry_id.for_target("amdgcnspirv")), data)], len(data))])
    if starts_with(data, offload_binary.MAGIC):
        return _in_offload_binaries(data, 0)
    if starts_with(data, elf.MAGIC):
        return _in_host_file(elf.read_elf(data))
    return _in_archive(data, folder, depth) if archive.is_archive(data) else None


def _holding(form: str, entries: Sequence[Entry], size: int, offset: int = 0) -> Bundle:
    items = tuple(Item(entry.id, entry.aliases, len(entry.payload)) for entry in entries)
    return Bundle(form, items, lambda: entries, size, offset)


def _next_start(data: memoryview, position: int) -> int | None:
    found = _NOT_PADDING.search(data, position)
    return found.start() if found else None


def bundles_in_sequence(data: memoryview, base: int = 0) -> Iterator[Bundle]:
    """Bundles laid end to end with zero padding, as a linker leaves them.

    They are stepped through by their declared sizes: a payload may well contain a magic string.
    """
    position = 0
    while (start := _next_start(data, position)) is not None:
        rest = data[start:]
        if starts_with(rest, bundle.MAGIC):
            found = _binary(rest, len(rest), rest.toreadonly)
        elif starts_with(rest, compressed.MAGIC):
            found = _compressed(compressed.read_compressed(rest))
        else:
            raise corrupt(f"a bundle should start at offset {base + start}, but {bytes(rest[:8])!r} is there")
        yield found._replace(offset=base + start)
        position = start + found.size


def _binary(head: Bytes, size: int, whole: Callable[[], Bytes]) -> Bundle:
    rows = bundle.read_table(head, size)
    items = tuple(Item(row.id, row.aliases, row.size) for row in rows)
    table_size = rows[-1].end_in_table if rows else 0
    return Bundle(
        "binary", items, lambda: bundle.read_bundle(whole()), bundle.extent(rows), table_size=table_size
    )


def _compressed(packed: compressed.Compressed) -> Bundle:
    head = compressed.expand(packed, _HEAD)
    if starts_with(head, bundle.MAGIC):
        if len(head) < min(bundle.largest_table(head), packed.plain_size):
            head = compressed.expand(packed, bundle.largest_table(head))
        found = _binary(head, packed.plain_size, lambda: compressed.expand(packed))
    elif text_bundle.is_text_bundle(head):
        found = _holding("text", text_bundle.read_text_bundle(compressed.expand(packed))[0], 0)
    else:
        raise corrupt("the compressed data is not a bundle")
    return found._replace(size=packed.size, compression=packed.method, compression_version=packed.version)


def _in_offload_binaries(data: memoryview, base: int) -> Iterator[Bundle]:
    """A unit has one binary for each target, so a repeated target starts the next unit."""
    unit: list[Entry] = []
    first = position = 0
    while (start := _next_start(data, position)) is not None:
        entries, size = offload_binary.read_offload_binary(data[start:])
        if {entry.id for entry in entries} & {entry.id for entry in unit}:
            yield _holding("offload-binary", unit, position - first, base + first)
            unit, first = [], start
        unit += entries
        position = start + size
    if unit:
        yield _holding("offload-binary", unit, position - first, base + first)


def _in_host_file(file: elf.Elf) -> Iterator[Bundle]:
    if not file.sections:
        raise FormatError(
            "its ELF section table was removed, so its bundles cannot be found; use an earlier copy"
        )
    for section in file.sections:
        if section.name == b".rocm_kpack_ref":
            raise FormatError(
                "its device code was moved to .kpack archives; use the file from before packaging"
            )
    for section in file.sections:
        if section.name == b".hip_fatbin":
            yield from bundles_in_sequence(file.contents(section), section.offset)
        elif section.name == offload_binary.SECTION:
            yield from _in_offload_binaries(file.contents(section), section.offset)
    if entries := object_bundle.read_object_bundle(file):
        yield _holding("object", entries, sum(len(entry.payload) for entry in entries))


def _in_archive(data: memoryview, folder: str, depth: int) -> Iterator[Bundle]:
    if depth > _MAX_NESTING:
        raise corrupt(f"archives are nested more than {_MAX_NESTING} deep")
    for member in archive.read_archive(data, folder):
        try:
            # Archives also hold members that are none of our business, such as LTO bitcode.
            for found in _bundles(memoryview(member.data), folder, depth + 1) or ():
                yield found._replace(member=found.member or member.name)
        except FormatError as error:
            raise FormatError(f"member {member.name!r}: {error}") from None
