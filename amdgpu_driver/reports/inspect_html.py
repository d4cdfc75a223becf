"""A Report as one self-contained page: a size chart, and a kernel-by-target occupancy map."""

import html
import importlib.resources
import string
from collections.abc import Sequence

from amdgpu_driver.reports import inspect_text, terminal
from amdgpu_driver.reports.model import FIGURES, Kernel, Report, target_order

MAX_ROWS = 2000  # browsers crawl on larger tables
_LARGEST_KERNELS = 10
_DETAILS = ("vgprs", "agprs", "sgprs", "vgpr_spills", "sgpr_spills", "scratch", "lds", "code_size")


def _escape(text: str) -> str:
    return html.escape(terminal.printable(text))


def _share(kernel: Kernel) -> float:
    return kernel.occupancy / kernel.max_occupancy if kernel.occupancy and kernel.max_occupancy else 1.0


def render(report: Report) -> str:
    # Where translation units disagree about a kernel, its worst copy is shown.
    grid: dict[str, dict[str, Kernel]] = {}
    for kernel in sorted(report.kernels or (), key=lambda kernel: (_share(kernel), -(kernel.spills or 0))):
        grid.setdefault(kernel.symbol, {}).setdefault(kernel.target, kernel)
    rows = list(grid.values())
    targets = sorted({target for row in rows for target in row}, key=target_order)
    code = [(_name(row), sum(kernel.code_size or 0 for kernel in row.values())) for row in rows]
    notes = inspect_text.footnotes(report)
    if len(rows) > MAX_ROWS:
        notes.append(
            f"Only the {MAX_ROWS} lowest of {len(rows)} kernels are shown; choose others with --kernel."
        )
    page = importlib.resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return string.Template(page).substitute(
        title=_escape(", ".join(report.files)),
        headline=_escape(inspect_text.headline(report)),
        target_bars=_bars([(each.target, each.size) for each in report.targets]),
        kernel_bars=_bars(
            sorted((pair for pair in code if pair[1]), key=lambda pair: -pair[1])[:_LARGEST_KERNELS]
        ),
        columns="".join(
            f'<th scope="col">{_escape(target).replace(":", "<wbr>:")}</th>' for target in targets
        ),
        rows="\n".join(_row(row, targets) for row in rows[:MAX_ROWS]),
        notes="".join(f"<p>{_escape(note)}</p>" for note in notes),
    )


def _name(row: dict[str, Kernel]) -> str:
    return next(iter(row.values())).name.removeprefix("void ")


def _bars(values: Sequence[tuple[str, int]]) -> str:
    largest = max((value for _, value in values), default=0) or 1
    return "\n".join(
        f'<span class="name" title="{_escape(name)}">{_escape(name)}</span>'
        f'<span><span class="bar" style="width:{100 * value / largest:.1f}%"></span></span>'
        f'<span class="value">{terminal.size(value)}</span>'
        for name, value in values
    )


def _row(row: dict[str, Kernel], targets: Sequence[str]) -> str:
    cells = "".join(_cell(row.get(target)) for target in targets)
    name = _escape(_name(row))
    return f'<tr><th scope="row" class="name" title="{name}">{name}</th>{cells}</tr>'


def _cell(kernel: Kernel | None) -> str:
    if kernel is None:
        return '<td class="none">absent</td>'
    if kernel.vgprs is None:
        return '<td class="none">at load</td>'
    details = ", ".join(f"{FIGURES[name]} {kernel.figure(name)}" for name in _DETAILS)
    details += f", wave size {kernel.wave_size}" + ", dynamic stack" * kernel.dynamic_stack
    spills = (
        f'<small class="spills">{terminal.count(kernel.spills, "spill")}</small>' if kernel.spills else ""
    )
    if kernel.occupancy is None:
        return f'<td class="none" tabindex="0" title="{details}">unknown{spills}</td>'
    return (
        f'<td class="level{int(_share(kernel) * 4)}" tabindex="0" title="{details}">'
        f"<b>{kernel.occupancy}</b>/{kernel.max_occupancy}<small>{inspect_text.limits(kernel)}</small>{spills}</td>"
    )
