"""Compiling the device code of sources, so that it can be checked."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from amdgpu_driver.execution import machine
from amdgpu_driver.reports.compile_database import Unit
from amdgpu_driver.reports.findings import CannotCheck, Check, Finding
from amdgpu_driver.reports.inventory import Source
from amdgpu_driver.reports.progress import progress

_DEVICE_ONLY = ("-c", "--offload-device-only", "--gpu-bundle-output", "-fno-color-diagnostics")
# Flags for the host, or for a target that is left out, must not trip -Werror.
_QUIET = "-Wno-unused-command-line-argument"
_LOCATED_ERROR = re.compile(
    r"^(?:error: )?(.+?):(\d+):\d+: (?:(?:fatal )?error: |(?=in function))(.*)", re.MULTILINE
)
_BACK_END_ERROR = re.compile(
    r"^(?:ld\.)?(?:lld: )?error: (?!invalid|unknown|unable|unsupported).*", re.MULTILINE
)


def source_unit(path: str, flags: Sequence[str]) -> Unit:
    """Budgets are about release builds, so -O3 holds unless `flags` say otherwise."""
    if not os.path.isfile(path):
        raise CannotCheck(f"cannot read '{path}': there is no such file")
    return Unit(path, ".", ("-O3", *flags, "-x", "hip", os.path.join(".", path) if path[0] == "-" else path))


def compile_units(
    units: Sequence[Unit], targets: Sequence[str], folder: str, jobs: int | None
) -> tuple[list[Source], list[Check]]:
    """The bundles, written to `folder`, and a check for each unit. `targets` replace the units' own."""
    retarget = ("--no-offload-arch=all", f"--offload-arch={','.join(targets)}") if targets else ()
    outputs = [os.path.join(folder, f"{index}.hipfb") for index in range(len(units))]
    workers = min(jobs or machine.cpu_count(), len(units))
    share = f"--offload-jobs={max(1, (jobs or machine.cpu_count()) // workers)}"
    # -P keeps a project's own Python files from shadowing ours.
    driver = (sys.executable, "-P", "-m", "amdgpu_driver")
    ours = (*retarget, *_DEVICE_ONLY, _QUIET, share)
    checks = []
    with ThreadPoolExecutor(workers) as pool, progress("Compiling", len(units)) as update:
        children = _Children()
        try:
            runs = [
                pool.submit(children.run, [*driver, *unit.flags, *ours, "-o", output], unit.folder)
                for unit, output in zip(units, outputs, strict=True)
            ]
            for unit, run in zip(units, runs, strict=True):
                status, log = run.result()
                subject = unit.source + (f" for {', '.join(targets)}" if targets else "")
                checks.append(Check("compile", subject, _errors(unit, log) if status else ()))
                update(len(checks))
        finally:
            children.stop()
    return [Source(output, unit.source) for unit, output in zip(units, outputs, strict=True)], checks


def _errors(unit: Unit, log: str) -> tuple[Finding, ...]:
    """An error in the code is a finding. Any other failure means that nothing was learnt."""
    findings = []
    for path, line, message in _LOCATED_ERROR.findall(log):
        file = os.path.relpath(os.path.join(unit.folder, path)) if not path.startswith("<") else unit.source
        findings.append(Finding(f"{file}:{line}: {message}", file, int(line) or None))
    findings = findings or [Finding(message, unit.source) for message in _BACK_END_ERROR.findall(log)]
    if not findings:
        raise CannotCheck(f"'{unit.source}' could not be compiled:\n{log.rstrip()}")
    sys.stderr.write(log)
    return tuple(dict.fromkeys(findings))


class _Children:
    """The running compiles, so that an interruption can end them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started: list[subprocess.Popen[bytes]] = []
        self._stopped = False

    def run(self, argv: Sequence[str], folder: str) -> tuple[int, str]:
        with self._lock:
            if self._stopped:
                return 1, ""
            child = subprocess.Popen(
                argv, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            self._started.append(child)
        log = child.communicate()[1]
        return child.returncode, log.decode(errors="replace")

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for child in self._started:
                child.terminate()  # does nothing to one that has ended
