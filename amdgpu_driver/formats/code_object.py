"""AMDGPU code objects, versions 3 to 6: ELF files with a MessagePack note that describes each kernel.

The layouts are those of LLVM's "User Guide for AMDGPU Backend".
"""

import struct
from typing import Any, NamedTuple

import msgpack

from amdgpu_driver.formats import elf
from amdgpu_driver.formats.elf import Elf, Symbol
from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, starts_with, text, unpack

_NT_AMDGPU_METADATA = 32
_DESCRIPTOR_RSRC1 = struct.Struct("<48xI12x")


class KernelRecord(NamedTuple):
    symbol: str
    total_vgprs: int  # with the AGPRs, where both come out of one file
    plain_vgprs: int | None  # without them; only LLVM 20 and later record it, in a symbol that strip removes
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    scratch: int
    dynamic_stack: bool
    lds: int
    wave_size: int
    max_workgroup_size: int
    fixed_workgroup_size: bool
    code_size: int
    vgpr_blocks: int  # what the hardware allocates, which amdgpu_waves_per_eu pads
    wgp_mode: bool


class CodeObject(NamedTuple):
    version: int
    machine: int  # the processor's number in e_flags
    stated_processor: str  # from the metadata; empty before version 4
    features: tuple[str, ...]
    kernels: tuple[KernelRecord, ...]


def is_code_object(data: Bytes) -> bool:
    return starts_with(data, elf.MAGIC) and data[18:20] == elf.EM_AMDGPU.to_bytes(2, "little")


def read_code_object(data: Bytes) -> CodeObject:
    file = elf.read_elf(data)
    if file.header.machine != elf.EM_AMDGPU:
        raise FormatError(f"it is an ELF file for machine {file.header.machine}, not an AMDGPU code object")
    version = file.header.ident[8] + 2
    if version < 3:
        raise FormatError("it is a version 2 code object, or not for HSA; versions 3 and later can be read")
    if not file.sections:
        raise FormatError("the code object has no section table, so its kernels cannot be read")
    notes = [_decode(note) for *kind, note in file.notes() if kind == [b"AMDGPU", _NT_AMDGPU_METADATA]]
    described = [kernel for note in notes for kernel in note["amdhsa.kernels"]]
    # .symtab is several times larger than .dynsym, and only tells more about kernels that use AGPRs.
    wanted = elf.SHT_SYMTAB if any(kernel.get(".agpr_count") for kernel in described) else elf.SHT_DYNSYM
    tables = [section for section in file.sections if section.type in (elf.SHT_SYMTAB, elf.SHT_DYNSYM)]
    tables.sort(key=lambda section: section.type != wanted)
    symbols = {text(symbol.name): symbol for table in tables[:1] for symbol in file.symbols(table)}
    stated = str(notes[0].get("amdhsa.target", "")) if notes else ""
    return CodeObject(
        version,
        file.header.flags & 0xFF,
        stated.partition("--")[2].partition(":")[0],
        _features(file.header.flags) if version > 3 else (),
        tuple(_kernel(kernel, file, symbols) for kernel in described),
    )


def _features(flags: int) -> tuple[str, ...]:
    """Two bits each: unsupported, any, off, on."""
    settings = (("sramecc", flags >> 10 & 3), ("xnack", flags >> 8 & 3))
    return tuple(name + "-+"[setting - 2] for name, setting in settings if setting > 1)


def _decode(note: memoryview) -> dict[str, Any]:
    try:
        metadata = msgpack.unpackb(note, unicode_errors="replace")
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise corrupt(f"the code object's metadata is not valid MessagePack ({error})") from None
    kernels = metadata.setdefault("amdhsa.kernels", []) if isinstance(metadata, dict) else None
    if not isinstance(kernels, list) or not all(isinstance(kernel, dict) for kernel in kernels):
        raise corrupt("the code object's metadata has no list of kernels")
    return dict(metadata)


def _kernel(fields: dict[str, Any], file: Elf, symbols: dict[str, Symbol]) -> KernelRecord:
    descriptor_name = fields.get(".symbol")
    if not isinstance(descriptor_name, str) or descriptor_name not in symbols:
        raise corrupt(f"the code object has no descriptor {descriptor_name!r} for a kernel in its metadata")
    name = descriptor_name.removesuffix(".kd")

    def number(key: str, default: int | None = None, least: int = 0) -> int:
        value = fields.get(key, default)
        if not isinstance(value, int) or value < least:
            raise corrupt(f"kernel {name!r} has {key} = {value!r} in its metadata")
        return int(value)

    descriptor = symbols[descriptor_name]
    section = file.section_at(descriptor.section)
    (rsrc1,) = unpack(
        _DESCRIPTOR_RSRC1, file.contents(section), descriptor.value - section.address, "a kernel descriptor"
    )
    plain_vgprs = symbols.get(f"{name}.num_vgpr")
    return KernelRecord(
        symbol=name,
        total_vgprs=number(".vgpr_count"),
        plain_vgprs=plain_vgprs.value if plain_vgprs else None,
        agprs=number(".agpr_count", 0),
        sgprs=number(".sgpr_count"),
        vgpr_spills=number(".vgpr_spill_count", 0),
        sgpr_spills=number(".sgpr_spill_count", 0),
        scratch=number(".private_segment_fixed_size"),
        dynamic_stack=bool(fields.get(".uses_dynamic_stack")),
        lds=number(".group_segment_fixed_size"),
        wave_size=number(".wavefront_size", least=1),
        max_workgroup_size=number(".max_flat_workgroup_size", 1024, least=1),
        fixed_workgroup_size=".reqd_workgroup_size" in fields,
        code_size=symbols[name].size if name in symbols else 0,
        vgpr_blocks=(rsrc1 & 0x3F) + 1,
        wgp_mode=bool(rsrc1 >> 29 & 1),
    )
