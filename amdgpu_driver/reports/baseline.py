"""Comparing with an earlier build."""

import os
import re
from collections.abc import Iterator, Sequence

from amdgpu_driver.formats import containers
from amdgpu_driver.reports import inspect_json, inventory, terminal
from amdgpu_driver.reports.findings import CannotCheck, Check, Finding
from amdgpu_driver.reports.model import FIGURES, Kernel, Report, badness
from amdgpu_driver.reports.names import stable_symbol
from amdgpu_driver.targets import runtime_choice
from amdgpu_driver.targets.processors import SPIRV

# Any change for the worse in these costs speed.
_STRICT = ("vgpr_spills", "sgpr_spills", "scratch", "occupancy")
# These move with most edits. By default they may grow by 10%, or by this much in a small kernel.
_SLACK = {"vgprs": 8, "agprs": 8, "sgprs": 16, "lds": 256, "code_size": 256}
_DEFAULT_TOLERANCE = 10.0
_NAMED_IN_A_NOTE = 5

_Copies = dict[tuple[str, str], list[Kernel]]


def load(path: str) -> Report:
    """A binary, or the JSON report of one."""
    data = containers.map_file(path)
    # Before the brace there may be a byte order mark, and the NULs of UTF-16.
    if path.lower().endswith(".json") or re.match(rb"[\s\0\xef\xbb\xbf\xfe\xff]*\{", data[:64]):
        return inspect_json.parse(bytes(data), path)
    return inventory.require_device_code(inventory.read_bytes(data, path, os.path.dirname(path)), [path])


def check(report: Report, baseline: Report, path: str, tolerance: float | None) -> Check:
    if baseline.kernels is None:
        raise CannotCheck(f"the baseline '{path}' has no kernels: write it again without --targets-only")
    old, new = _by_identity(baseline), _by_identity(report)
    findings = list(_lost_targets(report, baseline))
    shared = [key for key in new if key in old]
    if not shared and not findings:
        raise CannotCheck(
            f"the baseline '{path}' has no kernel with machine code in common with this build, on any one "
            "target. Give an earlier build of the same code"
        )
    for key in shared:
        findings += _regressions(new[key], old[key], report.bundles[new[key][0].bundle].file, tolerance)
    notes = (*_only_in(new, old, "new"), *_only_in(old, new, "gone"))
    return Check("baseline", path, tuple(findings), notes)


def _by_identity(report: Report) -> _Copies:
    copies: _Copies = {}
    for kernel in report.kernels or ():
        if kernel.vgprs is not None:
            copies.setdefault((stable_symbol(kernel.symbol), kernel.target), []).append(kernel)
    return copies


def _lost_targets(report: Report, baseline: Report) -> Iterator[Finding]:
    held = [each.target for each in report.targets]
    native = [target for target in held if target != SPIRV]
    for each in baseline.targets:
        served = all(runtime_choice.choose(mode, native) for mode in runtime_choice.modes(each.target))
        if each.target not in held and not served:
            message = f"the baseline has code for {each.target}, and this build has none"
            yield Finding(message, report.files[0], target=each.target)


def _worst(copies: Sequence[Kernel], figure: str) -> int | None:
    values = [value for kernel in copies if (value := kernel.figure(figure)) is not None]
    return max(values, key=lambda value: badness(figure, value), default=None)


def _allowance(figure: str, before: int, tolerance: float | None) -> float:
    if figure in _STRICT:
        return 0
    if tolerance is None:
        return max(before * _DEFAULT_TOLERANCE / 100, _SLACK[figure])
    return before * tolerance / 100


def _regressions(
    new: Sequence[Kernel], old: Sequence[Kernel], file: str, tolerance: float | None
) -> Iterator[Finding]:
    name, target = new[0].name, new[0].target
    for figure in (*_STRICT, *_SLACK):
        now, before = _worst(new, figure), _worst(old, figure)
        if now is None or before is None:
            continue
        if badness(figure, now) - badness(figure, before) > _allowance(figure, before, tolerance):
            message = f"{name} on {target}: {FIGURES[figure]} went from {before} to {now}"
            yield Finding(message, file, None, name, target, figure, now, before)
    if any(kernel.dynamic_stack for kernel in new) and not any(kernel.dynamic_stack for kernel in old):
        yield Finding(f"{name} on {target}: its stack became dynamic", file, None, name, target, "scratch")


def _only_in(these: _Copies, others: _Copies, state: str) -> list[str]:
    known = {symbol for symbol, _ in others}
    names = sorted({copies[0].name for (symbol, _), copies in these.items() if symbol not in known})
    shown = "; ".join(names[:_NAMED_IN_A_NOTE]) + "; ..." * (len(names) > _NAMED_IN_A_NOTE)
    return [f"{terminal.count(len(names), 'kernel')} {state}, and not compared: {shown}"] if names else []
