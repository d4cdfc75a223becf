"""Choosing kernels and targets by pattern, and putting kernels in order."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats.entry_id import target_serves
from amdgpu_driver.reports.model import FIGURES, Kernel, Report, badness, target_order
from amdgpu_driver.reports.names import short_forms
from amdgpu_driver.targets import selection

SORT_KEYS = ("name", "target", *FIGURES)


def _glob(pattern: str) -> Callable[[str], object]:
    """Only * and ? are special: C++ names have brackets."""
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match


def matching_symbols(pattern: str, kernels: Iterable[Kernel]) -> set[str]:
    """The symbols of the kernels that `pattern` names. Naming none is an error."""
    names = {kernel.symbol: kernel.name for kernel in kernels}
    # A pasted signature means itself, although it has the * of its pointers.
    found = {symbol for symbol, name in names.items() if name == pattern and name != symbol}
    matches = _glob(pattern)
    found = found or {
        symbol
        for symbol, name in names.items()
        if matches(symbol) or matches(name) or any(map(matches, short_forms(name)))
    }
    if not found:
        import difflib

        known = sorted({short_forms(name)[1] for name in names.values()})
        nearest = difflib.get_close_matches(pattern, known, n=3) or known[:3]
        hint = f"There are kernels such as {', '.join(map(repr, nearest))}" if known else "There are none"
        raise DriverError(f"the pattern {pattern!r} matches no kernel. {hint}; * stands for any text")
    return found


def matching_targets(pattern: str, targets: Collection[str]) -> set[str]:
    """The targets that `pattern` names: a glob, a product, or an ID whose open features match any."""
    found = set(filter(_glob(pattern.lower()), targets))
    if not set("*?") & set(pattern):
        try:
            wanted = selection.resolve([pattern])
        except DriverError:
            if not found:
                raise
            wanted = ()
        found |= {target for target in targets if any(target_serves(each, target) for each in wanted)}
    if not found:
        held = ", ".join(sorted(targets, key=target_order)) or "none"
        raise DriverError(f"the pattern {pattern!r} matches no target. The targets are: {held}")
    return found


def narrow(report: Report, kernel_patterns: Sequence[str], target_patterns: Sequence[str]) -> Report:
    if target_patterns:
        held = [each.target for each in report.targets]
        targets = {target for pattern in target_patterns for target in matching_targets(pattern, held)}
        report = Report(
            tuple(
                bundle._replace(entries=tuple(entry for entry in bundle.entries if entry.target in targets))
                for bundle in report.bundles
            ),
            report.kernels and tuple(kernel for kernel in report.kernels if kernel.target in targets),
        )
    if kernel_patterns:
        kernels = report.kernels or ()
        symbols = {symbol for pattern in kernel_patterns for symbol in matching_symbols(pattern, kernels)}
        report = report._replace(kernels=tuple(kernel for kernel in kernels if kernel.symbol in symbols))
    return report


def in_order(kernels: Iterable[Kernel], key: str) -> list[Kernel]:
    """By name, by target, or worst first by a figure."""
    ordered = sorted(
        kernels, key=lambda kernel: (kernel.name.removeprefix("void "), target_order(kernel.target))
    )
    if key == "target":
        ordered.sort(key=lambda kernel: target_order(kernel.target))
    elif key in FIGURES:
        ordered.sort(key=lambda kernel: (kernel.figure(key) is None, -badness(key, kernel.figure(key) or 0)))
    return ordered
