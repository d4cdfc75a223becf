"""Holding kernels to a budget. For each kernel and limit, the last rule that sets it counts."""

from collections.abc import Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.reports import inspect_text, patterns, terminal
from amdgpu_driver.reports.budget_file import TARGET_SIZE, Budget, Limit, Rule
from amdgpu_driver.reports.findings import CannotCheck, Check, Finding
from amdgpu_driver.reports.model import FIGURES, Kernel, Report, badness, distinct


def check(report: Report, budget: Budget) -> list[Check]:
    kernels = distinct(kernel for kernel in report.kernels or () if kernel.vgprs is not None)
    kernels = patterns.in_order(kernels, "name")
    sizes = {each.target: each.size for each in report.targets}
    # Keyed by what is limited (a kernel, or a target's name) and the figure.
    in_force: dict[tuple[Kernel | str, str], tuple[int, Limit]] = {}
    for index, rule in enumerate(budget.rules):
        try:
            targets, chosen = _scope(rule, kernels, list(sizes))
        except DriverError as error:
            raise CannotCheck(f"{budget.path}:{rule.line}: {error}") from None
        for limit in rule.limits:
            subjects: Sequence[Kernel | str] = targets if limit.figure == TARGET_SIZE else chosen
            in_force.update({(subject, limit.figure): (index, limit) for subject in subjects})

    findings: list[list[Finding]] = [[] for _ in budget.rules]
    for (subject, _), (index, limit) in in_force.items():
        if isinstance(subject, str):
            findings[index] += _oversize(subject, sizes[subject], limit, budget.path)
        else:
            findings[index] += _excess(subject, limit, budget.path)
    return [
        Check("budget", f"{budget.path}:{rule.line} ({_describe(rule)})", tuple(found))
        for rule, found in zip(budget.rules, findings, strict=True)
    ]


def _describe(rule: Rule) -> str:
    return f"{', '.join(rule.kernels) or 'all kernels'} on {', '.join(rule.targets) or 'all targets'}"


def _scope(rule: Rule, kernels: Sequence[Kernel], held: list[str]) -> tuple[list[str], list[Kernel]]:
    targets = {
        target for pattern in rule.targets or "*" for target in patterns.matching_targets(pattern, held)
    }
    if all(limit.figure == TARGET_SIZE for limit in rule.limits):
        return sorted(targets), []
    kernels = [kernel for kernel in kernels if kernel.target in targets]
    if not kernels:
        raise DriverError(
            f"no kernel has machine code for {', '.join(sorted(targets))}, so no limit can apply"
        )
    symbols = {
        symbol for pattern in rule.kernels or "*" for symbol in patterns.matching_symbols(pattern, kernels)
    }
    return sorted(targets), [kernel for kernel in kernels if kernel.symbol in symbols]


def _oversize(target: str, size: int, limit: Limit, path: str) -> list[Finding]:
    if limit.value is None or size <= limit.value:
        return []
    message = (
        f"the code for {target} takes {size} bytes ({terminal.size(size)}), over the limit of {limit.value}"
    )
    return [Finding(message, path, limit.line, None, target, limit.figure, size, limit.value)]


def _excess(kernel: Kernel, limit: Limit, path: str) -> list[Finding]:
    if limit.value is None:
        return []
    value = kernel.figure(limit.figure)
    if value is None:
        raise CannotCheck(
            f"{path}:{limit.line}: the occupancy of {kernel.target} is unknown to this version of "
            "amdgpu-driver; update it, or leave that target out of the rule"
        )
    if badness(limit.figure, value) <= badness(limit.figure, limit.value):
        if not (limit.figure == "scratch" and kernel.dynamic_stack):
            return []
        problem = f"its stack is dynamic (recursion or an indirect call), so it may pass {limit.value} bytes"
    elif limit.figure == "occupancy":
        cause = inspect_text.limits(kernel) or "the hardware"
        problem = f"occupancy is {value}, under the minimum of {limit.value}; limited by {cause}"
    else:
        problem = f"{value} {FIGURES[limit.figure]}, over the limit of {limit.value}"
    message = f"{kernel.name} on {kernel.target}: {problem}"
    return [Finding(message, path, limit.line, kernel.name, kernel.target, limit.figure, value, limit.value)]
