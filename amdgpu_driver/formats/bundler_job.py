"""What clang-offload-bundler does for a command line, in this process."""

import os
import sys
from collections.abc import Sequence

from amdgpu_driver import atomic
from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import bundle, bundler_options, compressed, entry_id, text_bundle
from amdgpu_driver.formats.bundle import Entry
from amdgpu_driver.formats.bundler_options import BundlerOptions
from amdgpu_driver.formats.reading import Bytes, FormatError, starts_with

# The ELF and archive modules are imported late: most compiles need neither.
_ELF_MAGIC = b"\x7fELF"


def run(arguments: Sequence[str], *, spirv_ids: str = "both") -> None:
    """`arguments` excludes the program's name. `spirv_ids` is "both", "runtime" or "documented"."""
    options = bundler_options.parse(arguments)
    inputs = [_read(path) for path in options.inputs]
    results: Sequence[Bytes]
    try:
        if "list" in options.switches:
            atomic.write_output("-", "".join(f"{name}\n" for name in _list(inputs[0], options)).encode())
            return
        if "unbundle" not in options.switches:
            results = [_bundle(inputs, options, spirv_ids)]
        elif options.file_type == "a":
            results = _unbundle_archive(inputs[0], options)
        else:
            results = _unbundle(inputs[0], options)
    except FormatError as error:
        raise FormatError(f"{', '.join(options.inputs)}: {error}") from None
    for path, result in zip(options.outputs, results, strict=True):
        try:
            atomic.write_output(path, bytes(result))
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DriverError(f"cannot write '{path}': {error.strerror}") from None


def _read(path: str) -> bytes:
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            return file.read()
    except OSError as error:
        raise DriverError(f"cannot read '{path}': {error.strerror}") from None


def _is_object(data: Bytes, options: BundlerOptions) -> bool:
    return options.file_type in ("o", "a") and starts_with(data, _ELF_MAGIC)


def _bundle(inputs: Sequence[bytes], options: BundlerOptions, spirv_ids: str) -> bytes:
    entries = [Entry(*pair) for pair in zip(options.targets, inputs, strict=True)]
    _check_features(entries, "-targets")
    host = next((entry.payload for entry in entries if entry.id.startswith("host-")), b"")
    if _is_object(host, options):
        from amdgpu_driver.formats import elf, object_bundle

        # Never compressed: the linker has to read it.
        return object_bundle.write_object_bundle(elf.read_elf(host), entries)
    if options.file_type in text_bundle.COMMENTS:
        plain = text_bundle.write_text_bundle(entries, text_bundle.COMMENTS[options.file_type])
    else:
        plain = bundle.write_bundle(bundle.with_spirv_ids(entries, spirv_ids), options.align)
    if "compress" not in options.switches:
        return plain
    packed = compressed.compress(plain, options.level)
    if "verbose" in options.switches:
        print(f"Compressed {len(plain)} bytes to {len(packed)}, zstd level {options.level}", file=sys.stderr)
    return packed


def _entries(plain: Bytes, options: BundlerOptions) -> list[Entry]:
    """The entries of a file, or none when it is no bundle."""
    if options.file_type in text_bundle.COMMENTS:
        return text_bundle.read_text_bundle(plain)[0]
    if _is_object(plain, options):
        from amdgpu_driver.formats import elf, object_bundle

        return object_bundle.read_object_bundle(elf.read_elf(plain))
    return bundle.read_bundle(plain) if starts_with(plain, bundle.MAGIC) else []


def _contents(entry: Entry, plain: Bytes, options: BundlerOptions) -> Bytes:
    if not (entry.id.startswith("host-") and _is_object(plain, options)):
        return entry.payload
    from amdgpu_driver.formats import elf, object_bundle

    return object_bundle.host_object(elf.read_elf(plain))


def _serves(entry: Entry, target: str, options: BundlerOptions) -> bool:
    hip_is_openmp = "hip-openmp-compatible" in options.switches
    return entry_id.serves(entry_id.parse(entry.id), entry_id.parse(target), hip_is_openmp=hip_is_openmp)


def _list(data: bytes, options: BundlerOptions) -> list[str]:
    if not data.startswith((bundle.MAGIC, compressed.MAGIC)):
        return [entry.id for entry in _entries(data, options)]
    from amdgpu_driver.formats import containers

    found = containers.bundles_in_sequence(memoryview(data))
    return [name for each in found for item in each.items for name in (item.id, *item.aliases)]


def _unbundle(data: bytes, options: BundlerOptions) -> list[Bytes]:
    plain = compressed.expand_if_compressed(data)
    entries = _entries(plain, options)
    found: dict[str, Bytes] = {}
    for target in options.targets:
        if serving := [entry for entry in entries if _serves(entry, target, options)]:
            closest = max(serving, key=lambda entry: entry.id.count(":"))
            found[target] = _contents(closest, plain, options)
    missing = sorted(set(options.targets) - set(found))
    if missing and "allow-missing-bundles" not in options.switches:
        held = ", ".join(repr(entry.id) for entry in entries) or f"no bundle of type {options.file_type}"
        raise DriverError(
            f"Can't find bundles for {', '.join(missing)}: '{options.inputs[0]}' holds {held}. "
            "Name one of its entries, or pass -allow-missing-bundles"
        )
    # A file with none of the entries is taken for plain host code.
    host = b"" if found else plain
    return [found.get(target, host if target.startswith("host-") else b"") for target in options.targets]


def _unbundle_archive(data: bytes, options: BundlerOptions) -> list[bytes]:
    from amdgpu_driver.formats import archive

    if not archive.is_archive(data):
        raise FormatError("-type=a takes an archive, and this is none; for an object use -type=o")
    members: dict[str, list[archive.Member]] = {target: [] for target in options.targets}
    for member in archive.read_archive(data, os.path.dirname(options.inputs[0])):
        plain = compressed.expand_if_compressed(member.data)
        entries = _entries(plain, options)
        if "check-input-archive" in options.switches:
            _check_features(entries, f"{member.name} of {options.inputs[0]}")
        for entry in entries:
            for target in options.targets:
                if _serves(entry, target, options):
                    name = _member_name(member.name, entry.id)
                    members[target].append(archive.Member(name, _contents(entry, plain, options)))
    for target, found in members.items():
        if not found and "allow-missing-bundles" not in options.switches:
            raise DriverError(
                f"no compatible code object found for the target '{target}' in the archive "
                f"'{options.inputs[0]}': build it for that target, or pass -allow-missing-bundles"
            )
    return [archive.write_archive(found) for found in members.values()]


def _member_name(parent: str, name: str) -> str:
    stem, extension = os.path.splitext(os.path.basename(parent))
    target = entry_id.parse(name).target
    extension = ".bc" if "gfx" in target else ".cubin" if "sm_" in target else extension
    return f"{stem}-{name}{stem}{extension}".translate(str.maketrans(":/\n", "___"))


def _check_features(entries: Sequence[Entry], where: str) -> None:
    if pair := entry_id.conflict(entry_id.parse(entry.id).target for entry in entries):
        raise DriverError(
            f"conflicting TargetIDs [{', '.join(pair)}] found in {where}: {entry_id.FEATURE_RULE}"
        )
