"""python -m benchmarks [SCENARIO]..."""

import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from amdgpu_driver import settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain.discovery import find_toolchain
from benchmarks import report
from benchmarks.measuring import measure
from benchmarks.scenarios import SCENARIOS, Scenario
from benchmarks.units import Unit, copy_corpus, read_database

_LISTING = "\b\nScenarios:\n" + "\n".join(f"  {name:<13} {each.summary}" for name, each in SCENARIOS.items())


def _choose(units: Sequence[Unit], scenario: Scenario, only: str | None, limit: int | None) -> list[Unit]:
    groups = scenario.groups
    chosen = [unit for unit in units if not groups or unit.source.parent.name in groups]
    chosen = [unit for unit in chosen if not only or re.search(only, unit.name)]
    count = min(limit or (None if only else scenario.sample) or len(chosen), len(chosen))
    # Evenly spaced through the sorted list, so that nobody picks the files that do best.
    return [chosen[(2 * index + 1) * len(chosen) // (2 * count)] for index in range(count)]


def _pattern(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    try:
        return value and re.compile(value).pattern
    except re.error as error:
        raise click.BadParameter(f"'{value}' is not a regular expression: {error}") from None


@click.command(epilog=_LISTING, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("names", metavar="[SCENARIO]...", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option(
    "--compile-commands",
    "database",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The database to replay.",
)
@click.option("--targets", metavar="A,B", help="Build for these instead of the scenario's or the database's.")
@click.option("--flags", default="", help="Add these compiler flags to every command.")
@click.option(
    "--only",
    metavar="REGEX",
    callback=_pattern,
    help="Take the files whose folder/name matches; '.' takes all.",
)
@click.option("--limit", type=click.IntRange(1), help="Take at most this many files, evenly spaced.")
@click.option("--without", multiple=True, metavar="CONTENDER", help="Do not time this rival.")
@click.option("--repeat", type=click.IntRange(1), help="Timed builds for each median.")
@click.option(
    "--cores", type=click.IntRange(1), default=2, show_default=True, help="Cores to use, and make's -j."
)
@click.option(
    "--json", "json_file", type=click.Path(dir_okay=False, path_type=Path), help="Write the results here too."
)
def main(
    names: Sequence[str],
    database: Path | None,
    targets: str | None,
    flags: str,
    only: str | None,
    limit: int | None,
    without: Sequence[str],
    repeat: int | None,
    cores: int,
    json_file: Path | None,
) -> None:
    """Time amdgpu-driver against clang and ccache, and check that the outputs are the same.

    With no SCENARIO, all that use the corpus run, or `replay` if a database is given.
    """
    names = names or (["replay"] if database else [name for name, each in SCENARIOS.items() if each.groups])
    if any(bool(SCENARIOS[name].groups) == bool(database) for name in names):
        raise click.UsageError("--compile-commands goes with replay and replay-each, and only with those")
    toolchain = find_toolchain(settings.load())
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    os.sched_setaffinity(0, allowed)
    click.echo(f"clang {toolchain.clang_major}, {len(allowed)} cores. 'x' is that row's time over ours.")
    click.echo(report.HEADING)

    rows: list[report.Row] = []
    with tempfile.TemporaryDirectory(prefix="amdgpu-driver-benchmark-") as scratch:
        units = read_database(database) if database else copy_corpus(Path(scratch, "corpus"))
        for name in names:
            scenario = SCENARIOS[name]
            rivals = tuple(rival for rival in scenario.rivals if rival.name not in without)
            scenario = scenario._replace(rivals=rivals, repeat=repeat or scenario.repeat)
            chosen = [
                unit._replace(
                    flags=(*unit.flags, *scenario.flags, *shlex.split(flags)),
                    targets=tuple(targets.split(",")) if targets else scenario.targets or unit.targets,
                )
                for unit in _choose(units, scenario, only, limit)
            ]
            click.echo(f"{name}: {scenario.summary if chosen else 'no HIP file matches'}")
            for case in [chosen] if scenario.as_project and chosen else [[unit] for unit in chosen]:
                results = measure(scenario, case, toolchain, len(allowed), Path(scratch, "builds"))
                files = case[0].name if len(case) == 1 else f"{len(case)} files"
                for row in report.rows(name, scenario, files, results):
                    click.echo(report.as_text(row))
                    rows.append(row)
    if json_file:
        described = {"clang": toolchain.clang_major, "hip": toolchain.hip_version, "cores": len(allowed)}
        json_file.write_text(
            json.dumps({**described, "rows": [row._asdict() for row in rows]}, indent=1) + "\n"
        )
    if not rows:
        raise click.ClickException("nothing was measured: no HIP file matches")
    if any(row.differences for row in rows):
        raise click.ClickException("some outputs are not the same as clang's")


if __name__ == "__main__":
    try:
        main(prog_name="python -m benchmarks")
    except DriverError as error:
        sys.exit(f"Error: {error}")
