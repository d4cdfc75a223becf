"""What `inspect` finds, as plain values. Field names are the keys of the JSON report."""

from collections.abc import Iterable
from typing import NamedTuple


class Kernel(NamedTuple):
    """One kernel on one target. SPIR-V has no machine code yet, so its figures are None."""

    name: str  # demangled
    symbol: str
    target: str
    bundle: int = 0  # index into Report.bundles
    vgprs: int | None = None
    agprs: int | None = None
    sgprs: int | None = None
    vgpr_spills: int | None = None
    sgpr_spills: int | None = None
    scratch: int | None = None  # bytes per lane
    dynamic_stack: bool = False  # the stack may outgrow `scratch`
    lds: int | None = None  # bytes per workgroup, without what a launch adds
    wave_size: int | None = None
    max_workgroup_size: int | None = None
    code_size: int | None = None
    occupancy: int | None = None  # waves per SIMD; None too for a processor that is not in our table
    max_occupancy: int | None = None
    limited_by: tuple[str, ...] = ()

    @property
    def spills(self) -> int | None:
        return None if self.vgpr_spills is None else self.vgpr_spills + (self.sgpr_spills or 0)

    def figure(self, name: str) -> int | None:
        value: int | None = getattr(self, name)
        return value


# Figures of a kernel that can be sorted by, limited and compared, with their names in messages.
FIGURES = {
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "sgprs": "SGPRs",
    "spills": "spills",
    "vgpr_spills": "VGPR spills",
    "sgpr_spills": "SGPR spills",
    "scratch": "scratch bytes",
    "lds": "LDS bytes",
    "code_size": "code bytes",
    "occupancy": "occupancy",
}


def badness(figure: str, value: int) -> int:
    """Grows as the figure gets worse: occupancy is the only one that should be high."""
    return -value if figure == "occupancy" else value


class EntrySummary(NamedTuple):
    id: str
    aliases: tuple[str, ...]
    target: str
    size: int
    kind: str | None = None  # None when payloads were not read
    built_for: str | None = None  # the code object's own word on its target
    code_object_version: int | None = None


class BundleSummary(NamedTuple):
    file: str
    member: str | None
    offset: int
    form: str
    compression: str | None
    compression_version: int | None
    size: int
    table_size: int
    entries: tuple[EntrySummary, ...]  # device entries only

    @property
    def place(self) -> str:
        member = f"({self.member})" if self.member else ""
        return f"{self.file}{member}" + (f" at {self.offset:#x}" if self.offset else "")


class TargetSummary(NamedTuple):
    target: str
    entries: int
    size: int  # before compression


class Report(NamedTuple):
    bundles: tuple[BundleSummary, ...]
    kernels: tuple[Kernel, ...] | None  # None when payloads were not read

    @property
    def targets(self) -> list[TargetSummary]:
        sizes: dict[str, list[int]] = {}
        for bundle in self.bundles:
            for entry in bundle.entries:
                sizes.setdefault(entry.target, []).append(entry.size)
        return [
            TargetSummary(name, len(sizes[name]), sum(sizes[name]))
            for name in sorted(sizes, key=target_order)
        ]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(bundle.file for bundle in self.bundles))


def target_order(target: str) -> tuple[int, str]:
    """gfx90a before gfx1030, then generic targets, then SPIR-V."""
    return (99 if target == "amdgcnspirv" else len(target.partition(":")[0])), target


def distinct(kernels: Iterable[Kernel]) -> list[Kernel]:
    """Drops the copies of a template that several translation units hold."""
    first: dict[Kernel, Kernel] = {}
    for kernel in kernels:
        first.setdefault(kernel._replace(bundle=0), kernel)
    return list(first.values())
