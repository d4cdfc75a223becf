"""One run of `check`: gather the code, then apply each rule that was asked for."""

from typing import NamedTuple

from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.reports import (
    baseline,
    budget,
    budget_file,
    compile_database,
    compiling,
    inventory,
    runs_on,
)
from amdgpu_driver.reports.compile_database import Unit
from amdgpu_driver.reports.findings import CannotCheck, Check
from amdgpu_driver.reports.inventory import Source
from amdgpu_driver.reports.model import Report
from amdgpu_driver.targets import selection

_TO_COMPILE = (".json", ".hip", ".cu", ".cpp", ".cc", ".cxx")


class Request(NamedTuple):
    files: tuple[str, ...]
    runs_on: tuple[str, ...] = ()
    budget: str | None = None
    baseline: str | None = None
    tolerance: float | None = None
    targets: tuple[str, ...] = ()  # to compile for
    flags: tuple[str, ...] = ()  # added to each compile
    jobs: int | None = None


def run(request: Request) -> list[Check]:
    # Everything that can be refused is read before the compiles, which may be long.
    gpus, targets = selection.resolve(request.runs_on), selection.resolve(request.targets)
    limits = budget_file.load(request.budget) if request.budget is not None else None
    earlier = baseline.load(request.baseline) if request.baseline is not None else None
    binaries = [path for path in request.files if not path.lower().endswith(_TO_COMPILE)]
    units = [unit for path in request.files if path not in binaries for unit in _units(path, request)]
    has_rules = bool(gpus or limits or earlier)
    if not units and (targets or request.flags):
        raise CannotCheck(
            "--offload-arch and compiler flags apply to sources; for a binary use --runs-on TARGET"
        )
    if not has_rules and not units:
        raise CannotCheck("nothing to check: give --runs-on TARGET, --budget FILE or --baseline FILE")

    sources = [Source(path, path) for path in binaries]
    checks: list[Check] = []
    if units:
        with Scratch() as folder:
            compiled, checks = compiling.compile_units(units, targets, folder, request.jobs)
            if any(check.findings for check in checks):
                note = ("the other checks did not run, as part of the code is missing",) * has_rules
                return [check._replace(notes=note) if check.findings else check for check in checks]
            report = inventory.read_sources(sources + compiled)
    else:
        report = inventory.read_sources(sources)
    inventory.require_device_code(report, request.files)

    checks += [runs_on.check(report, gpu) for gpu in gpus]
    if limits or earlier:
        _require_machine_code(report)
    if limits:
        checks += budget.check(report, limits)
    if earlier and request.baseline:
        checks.append(baseline.check(report, earlier, request.baseline, request.tolerance))
    # Among many objects some are host code alone. That is no fault, but users should see it.
    notes = tuple(f"{path} has no GPU code" for path in binaries if path not in report.files)
    return [checks[0]._replace(notes=checks[0].notes + notes), *checks[1:]]


def _units(path: str, request: Request) -> list[Unit]:
    if path.lower().endswith(".json"):
        return [unit._replace(flags=unit.flags + request.flags) for unit in compile_database.load(path)]
    if not request.targets and not any(flag.startswith("--offload-arch") for flag in request.flags):
        raise CannotCheck(f"'{path}' is a source: say what to compile it for, as in --offload-arch=gfx90a")
    return [compiling.source_unit(path, request.flags)]


def _require_machine_code(report: Report) -> None:
    """Code that cannot be measured must not pass for code that is within its limits."""
    for bundle in report.bundles:
        for entry in bundle.entries:
            if entry.kind in ("bitcode", "other"):
                what = "bitcode (-fgpu-rdc)" if entry.kind == "bitcode" else "not a code object"
                raise CannotCheck(
                    f"{bundle.place}: the code for {entry.target!r} is {what}, so its kernels have no "
                    "figures. Check the linked program or library"
                )
