"""Taking bundles apart and putting them together: the work of `amdgpu-driver bundle`."""

import os
import re
from collections.abc import Iterator, Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import bundle, compressed, containers, elf, entry_id, object_bundle, text_bundle
from amdgpu_driver.formats.code_object import read_code_object
from amdgpu_driver.formats.containers import Bundle
from amdgpu_driver.formats.reading import Bytes, round_up, starts_with
from amdgpu_driver.reports import inventory, patterns, resources
from amdgpu_driver.targets import runtime_choice, selection
from amdgpu_driver.targets.processors import SPIRV

_EXTENSIONS = {"code-object": "hsaco", "spirv": "spv", "bitcode": "bc"}


def _file_name_part(text: str) -> str:
    """IDs and member names come from the file, and must not steer where anything is written."""
    return re.sub(r"[^A-Za-z0-9+_-]", "_", text)[:64]


def extracted(path: str, target_patterns: Sequence[str]) -> Iterator[tuple[str, Bytes]]:
    """Each device entry, under a plain file name of its own."""
    if not os.path.isfile(path) and os.path.exists(path):
        raise DriverError(f"'{path}' is not a regular file: extract reads its input twice, so save it first")
    listed = inventory.require_device_code(inventory.read_files([path], kernels=False), [path])
    wanted = {each.target for each in patterns.narrow(listed, (), target_patterns).targets}
    used: set[str] = set()
    with inventory.blaming(path):
        for index, found in enumerate(inventory.bundles_of(path)):
            origin = os.path.splitext(os.path.basename(found.member or path))[0]
            stem = _file_name_part(origin).lstrip("-") + (f".{index}" if len(listed.bundles) > 1 else "")
            for position, (target, entry) in enumerate(inventory.device_entries(found)):
                if target in wanted:
                    name = f"{stem or 'bundle'}.{_file_name_part(target)}"
                    name += f".{position}" if name in used else ""
                    used.add(name)
                    default = "txt" if found.form == "text" else "bin"
                    yield (
                        f"{name}.{_EXTENSIONS.get(containers.payload_kind(entry.payload), default)}",
                        entry.payload,
                    )


def created(inputs: Sequence[str], align: int, spirv_ids: str) -> bytes:
    """A fat binary of `[TARGET=]FILE` arguments."""
    code: dict[str, Bytes] = {}
    for argument in inputs:
        named, _, path = ("", "", argument) if os.path.exists(argument) else argument.partition("=")
        named, path = (named, path) if path else ("", argument)
        payload = containers.map_file(path)
        with inventory.blaming(path):
            target = _target_for(payload, path, named)
        if target in code:
            raise DriverError(
                f"'{path}' is the second input for {target}: a bundle has one entry for each target"
            )
        code[target] = payload
    selection.check_combination(list(code))
    return bundle.write_fat_binary(code.items(), align=align, spirv_ids=spirv_ids)


def _target_for(payload: Bytes, path: str, named: str) -> str:
    kind = containers.payload_kind(payload)
    own = resources.target_of(read_code_object(payload)) if kind == "code-object" else None
    own = SPIRV if kind == "spirv" else own
    if not named:
        if own is None:
            raise DriverError(
                f"'{path}' is neither a code object nor SPIR-V: name its target, as in gfx90a={path}"
            )
        return own
    target, *others = selection.resolve([named])
    if others:
        raise DriverError(f"'{named}' stands for several targets: name the one that '{path}' was built for")
    if own and not entry_id.target_serves(own, target):
        raise DriverError(f"'{path}' was built for {own}, not {target}: leave '{named}=' out")
    return target


def thinned(path: str, keep: Sequence[str]) -> bytes:
    """The file with only the entries that the `keep` targets need, in the form that it had."""
    data = containers.map_file(path)
    with inventory.blaming(path):
        bundles = list(containers.bundles_in(data, os.path.dirname(path)))
        forms = {found.form for found in bundles}
        is_sequence = starts_with(data, bundle.MAGIC) or starts_with(data, compressed.MAGIC)
        if not is_sequence and (forms not in ({"text"}, {"object"}) or bundles[0].member):
            raise DriverError(
                f"'{path}' cannot be thinned: only a bundle file or an -fgpu-rdc object can, as host code "
                "points into any other. Rebuild it with fewer --offload-arch targets"
            )
        output = bytearray()
        for found in bundles:
            output += bytes(round_up(len(output), bundle.FAT_BINARY_ALIGNMENT) - len(output))
            output += _thin_one(found, data[found.offset :], keep, path)
        return bytes(output)


def _thin_one(found: Bundle, stored: memoryview, keep: Sequence[str], path: str) -> bytes:
    device = inventory.device_entries(found)
    needed = _needed([target for target, _ in device], keep, path)
    dropped = {entry.id for target, entry in device if target not in needed}
    entries = [entry for entry in found.load() if entry.id not in dropped]
    if found.form == "object":
        return object_bundle.write_object_bundle(elf.read_elf(stored), entries)
    plain = compressed.expand_if_compressed(stored)
    if found.form == "text":
        output = text_bundle.write_text_bundle(entries, text_bundle.read_text_bundle(plain)[1])
    else:
        aligned = all(row.offset % bundle.FAT_BINARY_ALIGNMENT == 0 for row in bundle.read_table(plain))
        output = bundle.write_bundle(entries, bundle.FAT_BINARY_ALIGNMENT if aligned else 1)
    if found.compression_version is None:
        return output
    return compressed.compress(output, version=max(found.compression_version, 2))


def _needed(held: Sequence[str], keep: Sequence[str], path: str) -> set[str]:
    """For a GPU that has no entry of its own, that is the generic or SPIR-V one that it would load."""
    needed: set[str] = set()
    for word in keep:
        try:
            chosen = patterns.matching_targets(word, held)
        except DriverError:
            chosen = set()
        for gpu in () if set("*?") & set(word) else selection.resolve([word]):
            chosen.update(
                filter(None, (runtime_choice.choose(mode, held) for mode in runtime_choice.modes(gpu)))
            )
        if not chosen:
            raise DriverError(f"a bundle in '{path}' has no code for {word}; it holds {', '.join(held)}")
        needed |= chosen
    return needed
