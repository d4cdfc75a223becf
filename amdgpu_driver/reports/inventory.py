"""From files to a Report."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import containers, entry_id
from amdgpu_driver.formats.bundle import Entry
from amdgpu_driver.formats.code_object import read_code_object
from amdgpu_driver.formats.containers import Bundle, Item
from amdgpu_driver.formats.reading import Bytes, FormatError
from amdgpu_driver.reports import resources
from amdgpu_driver.reports.model import BundleSummary, EntrySummary, Kernel, Report
from amdgpu_driver.reports.progress import progress


class Source(NamedTuple):
    path: str
    label: str  # the name in reports: for a compiled source, not the temporary output's


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Puts the name of the file or entry in front of a format error."""
    try:
        yield
    except FormatError as error:
        raise FormatError(f"{what}: {error}") from None


def bundles_of(path: str) -> Iterator[Bundle]:
    data = containers.map_file(path)
    done = 0
    with progress(f"Reading {os.path.basename(path)}", len(data)) as update:
        for bundle in containers.bundles_in(data, os.path.dirname(path)):
            yield bundle
            done += bundle.size
            update(done)


def read_files(paths: Sequence[str], *, kernels: bool = True) -> Report:
    return read_sources([Source(path, path) for path in paths], kernels=kernels)


def read_sources(sources: Sequence[Source], *, kernels: bool = True) -> Report:
    """Without `kernels` only the bundles' tables are read, which is far quicker."""
    return _report(((source.label, bundles_of(source.path)) for source in sources), kernels)


def read_bytes(data: Bytes, label: str = "<memory>", folder: str = "") -> Report:
    return _report([(label, containers.bundles_in(memoryview(data), folder))], True)


def require_device_code(report: Report, paths: Sequence[str]) -> Report:
    if not report.targets:
        raise DriverError(
            f"no GPU code was found in {', '.join(paths)}: there is no fat binary or offload section with a "
            "device entry. Give the object or library that holds the kernels"
        )
    return report


def device_entries(bundle: Bundle) -> list[tuple[str, Entry]]:
    """Each device entry with its target."""
    entries = [entry for entry in bundle.load() if not entry_id.parse(entry.id).is_host]
    return [(_target(entry.id) if entry.id else _bare_target(entry), entry) for entry in entries]


def _target(name: str) -> str:
    parsed = entry_id.parse(name)
    processor, *features = parsed.target.split(":")
    return ":".join((processor or parsed.triple[0] or name, *sorted(features)))


def _bare_target(entry: Entry) -> str:
    return resources.target_of(read_code_object(entry.payload))


def _report(files: Iterable[tuple[str, Iterable[Bundle]]], with_kernels: bool) -> Report:
    summaries: list[BundleSummary] = []
    kernels: list[Kernel] = []
    for label, bundles in files:
        with blaming(label):
            for bundle in bundles:
                if with_kernels or bundle.form == "bare":
                    entries, found = _read_bundle(bundle, len(summaries))
                    kernels += found
                else:
                    entries = [_listed(item) for item in bundle.items if not item.id.startswith("host-")]
                summaries.append(_summary(label, bundle, entries))
    return Report(tuple(summaries), tuple(kernels) if with_kernels else None)


def _listed(item: Item) -> EntrySummary:
    return EntrySummary(item.id, item.aliases, _target(item.id), item.size)


def _read_bundle(bundle: Bundle, index: int) -> tuple[list[EntrySummary], list[Kernel]]:
    summaries, kernels = [], []
    member = f" of member {bundle.member!r}" if bundle.member else ""
    for target, entry in device_entries(bundle):
        kind = containers.payload_kind(entry.payload)
        summary = EntrySummary(entry.id, entry.aliases, target, len(entry.payload), kind)
        with blaming(f"the code for {target!r} in the bundle at {bundle.offset:#x}{member}"):
            if kind == "code-object":
                code = read_code_object(entry.payload)
                summary = summary._replace(
                    built_for=resources.target_of(code), code_object_version=code.version
                )
                kernels += resources.kernels_of(code, target, index)
            elif kind == "spirv":
                kernels += resources.spirv_kernels(entry.payload, target, index)
        summaries.append(summary)
    return summaries, kernels


def _summary(label: str, bundle: Bundle, entries: Sequence[EntrySummary]) -> BundleSummary:
    return BundleSummary(
        label,
        bundle.member,
        bundle.offset,
        bundle.form,
        bundle.compression,
        bundle.compression_version,
        bundle.size,
        bundle.table_size,
        tuple(entries),
    )
