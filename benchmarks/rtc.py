"""python -m benchmarks.rtc"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import click

from amdgpu_driver import settings
from amdgpu_driver.reports import terminal
from amdgpu_driver.toolchain.discovery import find_toolchain
from benchmarks.contenders import OURS
from benchmarks.timing import Timing

HIPRTC = "hipRTC"
EMPTY = ("first kernel, empty cache", "second kernel, empty cache")
FIRST, LATER, REPEAT = "a process's first kernel", "a later new kernel", "a repeat"
FIRST_REPEAT = "a process's first kernel, a repeat"


def _time(contender: str, runtime: str, target: str, names: list[str], cache: Path) -> list[Timing]:
    # comgr has a cache of its own from ROCm 6.4, which is given the same chances.
    caches = {"AMDGPU_DRIVER_CACHE_DIR": str(cache / "ours"), "AMD_COMGR_CACHE_DIR": str(cache / "comgr")}
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.rtc_process", contender, runtime, target, *names],
        cwd=Path(__file__).parents[1],
        env={**os.environ, **caches},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise click.ClickException(f"{contender} failed:\n{done.stderr}")
    return [Timing(*map(float, line.split())) for line in done.stdout.splitlines()]


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--target", default="gfx90a", show_default=True)
@click.option(
    "--repeat", type=click.IntRange(1), default=7, show_default=True, help="Rounds for each median."
)
def main(target: str, repeat: int) -> None:
    """Time amdgpu_driver.rtc against hipRTC. A first kernel includes loading the compiler."""
    runtime = find_toolchain(settings.load()).runtime
    if not runtime or not os.path.exists(f"{runtime}/libhiprtc.so"):
        raise click.ClickException("this toolchain has no hipRTC; set AMDGPU_DRIVER_TOOLCHAIN=portable")
    processes = (
        dict(zip(EMPTY, ("a", "b"), strict=True)),
        {FIRST: "c", LATER: "d", REPEAT: "d"},
        {FIRST_REPEAT: "d"},
    )
    timings: dict[tuple[str, str], list[Timing]] = defaultdict(list)
    for _ in range(repeat):
        with tempfile.TemporaryDirectory(prefix="amdgpu-driver-benchmark-") as cache:
            for cases in processes:
                for contender in (OURS, HIPRTC):
                    names = [f"kernel_{name}" for name in cases.values()]
                    taken = _time(contender, runtime, target, names, Path(cache))
                    for case, timing in zip(cases, taken, strict=True):
                        timings[case, contender].append(timing)
    rows = []
    for case in (case for cases in processes for case in cases):
        cells = []
        for clock in range(2):
            ours, theirs = (statistics.median(t[clock] for t in timings[case, who]) for who in (OURS, HIPRTC))
            cells += [f"{ours * 1000:.1f}", f"{theirs * 1000:.1f}", f"{theirs / ours:.2f}"]
        rows.append([*cells, case])
    headings = [">wall ms", ">hipRTC", ">x", ">CPU ms", ">hipRTC", ">x", "case"]
    click.echo(terminal.table(headings, rows))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.rtc")
