"""Plays one scenario on some units: every contender in turn, then a check of what each wrote."""

import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from amdgpu_driver.pipeline.sameness import differences
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain
from benchmarks.contenders import CLANG, OURS, Contender
from benchmarks.scenarios import Scenario
from benchmarks.timing import Timing, time_build
from benchmarks.units import Unit


class Result(NamedTuple):
    timings: tuple[Timing, ...]
    differences: tuple[str, ...]  # from clang's outputs, in any repeat

    @property
    def median(self) -> Timing:
        return Timing(*map(statistics.median, zip(*self.timings, strict=True)))


def measure(
    scenario: Scenario, units: Sequence[Unit], toolchain: HipAmdToolchain, jobs: int, folder: Path
) -> dict[str, Result]:
    names = [OURS, *(rival.name for rival in scenario.rivals)]
    everyone = {
        name: Contender(name, toolchain, folder / str(number))
        for number, name in enumerate(dict.fromkeys([*names, CLANG]))
    }
    timed, clang = [everyone[name] for name in names], everyone[CLANG]
    final = [unit._replace(targets=unit.targets + scenario.added_targets) for unit in units]
    originals = {unit.source: unit.source.read_text() for unit in units if scenario.edit}

    def edit() -> None:
        for source, text in originals.items():
            source.write_text(scenario.edit(text) if scenario.edit else text)

    def build(contender: Contender, what: Sequence[Unit]) -> Timing:
        for index in range(len(what)):
            contender.output(index).unlink(missing_ok=True)
        return time_build(contender.steps(what), contender.environment(), jobs, contender.folder)

    timings: dict[str, list[Timing]] = {name: [] for name in names}
    found: dict[str, list[str]] = {name: [] for name in names}
    clang.start_afresh()
    for repeat in range(scenario.repeat):
        if not (repeat and scenario.keeps_caches):
            for contender in timed:
                contender.start_afresh()
            for _ in range(scenario.warm_ups):
                edit()
                for contender in timed:
                    if contender.has_cache:
                        build(contender, units)
        edit()
        if clang not in timed and (originals or not repeat):
            build(clang, final)
        # The order turns, so that a drift in the machine's speed favours nobody.
        turn = repeat % len(timed)
        for contender in timed[turn:] + timed[:turn]:
            timings[contender.name].append(build(contender, final))
        for contender in timed:
            found[contender.name] += _check(contender, clang, final)
    for source, text in originals.items():
        source.write_text(text)
    return {name: Result(tuple(timings[name]), tuple(dict.fromkeys(found[name]))) for name in names}


def _check(contender: Contender, clang: Contender, units: Sequence[Unit]) -> list[str]:
    tools = os.path.dirname(clang.toolchain.clang)
    return [
        f"{unit.name}: {line}"
        for index, unit in enumerate(units)
        for line in differences(str(contender.output(index)), str(clang.output(index)), unit.flags, tools)
    ]
