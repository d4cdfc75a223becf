"""A Report as tables for the terminal."""

from collections import Counter
from collections.abc import Sequence

from amdgpu_driver.reports import terminal
from amdgpu_driver.reports.model import Kernel, Report, distinct

LIMIT_NAMES = {
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "lds": "LDS",
    "workgroup_size": "group size",
    "waves_per_eu": "waves_per_eu",
}
_KERNEL_HEADINGS = (
    *("Target", ">VGPR", ">AGPR", ">SGPR", ">Spills", ">Scratch", ">LDS", ">Wave", ">Code"),
    *(">Occ.", "Limit", "Kernel"),
)
_WITHOUT_FIGURES = {
    "spirv": "SPIR-V has no figures: it is compiled when it is loaded.",
    "bitcode": "Bitcode (-fgpu-rdc) has no kernel figures yet: inspect the linked program or library.",
    "other": "Entries that are not code objects, such as text, have no kernel figures.",
}


def headline(report: Report) -> str:
    packed = sum(bundle.compression is not None for bundle in report.bundles)
    return (
        terminal.count(len(report.bundles), "bundle")
        + (f" ({packed} compressed)" if packed else "")
        + f", {terminal.count(len(report.targets), 'target')}"
        + (
            ""
            if report.kernels is None
            else f", {terminal.count(len({k.symbol for k in report.kernels}), 'kernel')}"
        )
        + f", {terminal.size(sum(bundle.size for bundle in report.bundles))} stored"
    )


def footnotes(report: Report) -> list[str]:
    kinds = {entry.kind for bundle in report.bundles for entry in bundle.entries}
    notes = [note for kind, note in _WITHOUT_FIGURES.items() if kind in kinds]
    if any(kernel.dynamic_stack for kernel in report.kernels or ()):
        notes.append("A + after the scratch size marks a dynamic stack, which may need more.")
    return notes


def render(report: Report, width: int | None = None, limit: int | None = None) -> str:
    parts = [f"{terminal.printable(', '.join(report.files))}: {headline(report)}", _targets(report)]
    kernels = distinct(report.kernels or ())
    if kernels:
        parts.append(_kernels(kernels[:limit], width))
    notes = footnotes(report)
    if limit is not None and len(kernels) > limit:
        notes.insert(0, f"... and {len(kernels) - limit} more rows.")
    return "\n\n".join([*parts, "\n".join(notes)]).rstrip()


def _targets(report: Report) -> str:
    kernels = Counter(
        target for target, _ in {(kernel.target, kernel.symbol) for kernel in report.kernels or ()}
    )
    rows = [
        (
            each.target,
            f"{each.entries}/{len(report.bundles)}",
            terminal.size(each.size),
            kernels.get(each.target),
            "",
        )
        for each in report.targets
    ]
    headings = ("Target", ">Bundles", ">Size", ">Kernels", "")
    if not kernels:
        return terminal.table((*headings[:3], ""), [(*row[:3], "") for row in rows])
    return terminal.table(headings, rows)


def _kernels(kernels: Sequence[Kernel], width: int | None) -> str:
    rows = [
        (
            kernel.target,
            kernel.vgprs,
            kernel.agprs,
            kernel.sgprs,
            f"{kernel.vgpr_spills}v {kernel.sgpr_spills}s" if kernel.spills else kernel.spills,
            f"{kernel.scratch}+" if kernel.dynamic_stack else kernel.scratch,
            kernel.lds,
            kernel.wave_size,
            kernel.code_size,
            kernel.occupancy and f"{kernel.occupancy}/{kernel.max_occupancy}",
            limits(kernel) or None,
            kernel.name.removeprefix("void "),
        )
        for kernel in kernels
    ]
    return terminal.table(_KERNEL_HEADINGS, rows, width)


def limits(kernel: Kernel) -> str:
    return ", ".join(LIMIT_NAMES[name] for name in kernel.limited_by)


def render_entries(report: Report) -> str:
    """Every bundle with its entries, for `bundle list`."""
    parts = []
    for bundle in report.bundles:
        packing = f", {bundle.compression} version {bundle.compression_version}" if bundle.compression else ""
        rows = [
            (entry.target, entry.size, " = ".join((entry.id, *entry.aliases))) for entry in bundle.entries
        ]
        title = (
            f"{terminal.printable(bundle.place)}: {bundle.form} form{packing}, {terminal.size(bundle.size)}"
        )
        parts.append(f"{title}\n{terminal.table(('Target', '>Bytes', 'ID'), rows)}")
    return "\n\n".join(parts)
