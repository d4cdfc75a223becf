"""python -m benchmarks.device_link: the -fgpu-rdc link of six targets, where code is generated."""

import os
import shlex
import tempfile
from pathlib import Path

import click

from amdgpu_driver import settings
from amdgpu_driver.toolchain.discovery import find_toolchain
from benchmarks import report
from benchmarks.contenders import CLANG, OURS, Contender
from benchmarks.measuring import Result
from benchmarks.scenarios import SIX, Rival, Scenario
from benchmarks.timing import Step, Timing, time_build
from benchmarks.units import CORPUS

_COLD = Scenario("an empty cache", (), (Rival(CLANG, 1.7),))
_WARM = Scenario("unchanged device code", (), (Rival(CLANG),))


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("sources", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--targets", metavar="A,B", default=",".join(SIX))
@click.option("--flags", default="", help="Add these flags to both links.")
@click.option("--repeat", type=click.IntRange(1), default=1, help="Timed links for each median.")
@click.option("--cores", type=click.IntRange(1), default=2, show_default=True)
def main(sources: tuple[Path, ...], targets: str, flags: str, repeat: int, cores: int) -> None:
    """Time the link of SOURCES, or of the corpus's heavy file, into a shared library."""
    sources = sources or tuple(sorted(CORPUS.glob("heavy/*.hip")))
    toolchain = find_toolchain(settings.load())
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    with tempfile.TemporaryDirectory(prefix="amdgpu-driver-benchmark-") as scratch:
        folder = Path(scratch)
        ours, clang = (Contender(name, toolchain, folder / name) for name in (OURS, CLANG))
        common = ["-O3", "-fPIC", "-fgpu-rdc", f"--offload-arch={targets}"]
        objects = [f"{source.stem}.o" for source in sources]

        def run(contender: Contender, *words: str) -> Timing:
            step = Step(folder, (*contender.program, *common, *words))
            return time_build([step], contender.environment(), cores, folder)

        def link(contender: Contender) -> Timing:
            runtime = toolchain.link_flags if contender is clang else ()
            words = ["--hip-link", "-shared", *shlex.split(flags), *objects, *runtime]
            return run(contender, *words, "-o", f"{contender.name}.so")

        ours.start_afresh()
        run(ours, f"-I{CORPUS}/include", "-c", *map(str, sources))
        clangs, cold, warm = [], [], []
        for _ in range(repeat):
            ours.start_afresh()
            clangs.append(link(clang))
            cold.append(link(ours))
            warm.append(link(ours))
        is_same = (folder / f"{OURS}.so").read_bytes() == (folder / f"{CLANG}.so").read_bytes()

    click.echo(report.HEADING)
    for scenario, timings in ((_COLD, cold), (_WARM, warm)):
        differences = () if is_same else ("the libraries differ",)
        results = {OURS: Result(tuple(timings), differences), CLANG: Result(tuple(clangs), ())}
        for row in report.rows("device-link", scenario, scenario.summary, results):
            click.echo(report.as_text(row))
    if not is_same:
        raise click.ClickException("the library is not the same as clang's")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.device_link")
