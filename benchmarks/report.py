"""Results as rows, for the table and for JSON."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchmarks.contenders import OURS
from benchmarks.measuring import Result
from benchmarks.scenarios import Rival, Scenario

_LINE = "  {:<30} {:<26} {:>8} {:>8} {:>8} {:>8}  {:<22} {}"
HEADING = _LINE.format("files", "contender", "wall s", "CPU s", "wall x", "CPU x", "goal", "output")


class Row(NamedTuple):
    scenario: str
    files: str
    contender: str
    wall: float
    cpu: float
    wall_speedup: float  # this contender's time over ours
    cpu_speedup: float
    goal: str | None
    goal_met: bool | None
    differences: Sequence[str]
    walls: Sequence[float]  # every repeat


def rows(name: str, scenario: Scenario, files: str, results: Mapping[str, Result]) -> list[Row]:
    ours, found = results[OURS].median, []
    for rival in (Rival(OURS), *scenario.rivals):
        result = results[rival.name]
        wall, cpu = result.median
        goal = met = None
        if rival.speedup:
            goal = f"{rival.speedup:.2g}x" + (f" + {rival.slack} s" if rival.slack else "")
            met = ours.wall <= wall / rival.speedup + rival.slack
        walls = [timing.wall for timing in result.timings]
        speedups = (wall / ours.wall, cpu / ours.cpu)
        found.append(Row(name, files, rival.name, wall, cpu, *speedups, goal, met, result.differences, walls))
    return found


def as_text(row: Row) -> str:
    is_ours = row.contender == OURS
    speedups = ["" if is_ours else f"{ratio:.2f}" for ratio in (row.wall_speedup, row.cpu_speedup)]
    goal = f"{row.goal}: {'met' if row.goal_met else 'MISSED'}" if row.goal else ""
    times = (f"{row.wall:.3f}", f"{row.cpu:.3f}")
    output = "DIFFERS" if row.differences else "same"
    line = _LINE.format(row.files if is_ours else "", row.contender, *times, *speedups, goal, output)
    return "\n    ".join([line, *row.differences])
