"""The situations that are measured, and the speed that the project aims for in each."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.contenders import CCACHE, CLANG, HEADERS_ONLY, PARALLEL_CLANG, UNSHARED
from benchmarks.units import edit_host, edit_kernel

ONE = ("gfx942",)
SIX = ("gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1101", "gfx1201")
FIFTEEN = (
    *SIX,
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx950",
    "gfx1031",
    "gfx1102",
    "gfx1150",
    "gfx1151",
    "gfx1200",
)


class Rival(NamedTuple):
    """A contender to compare with. The goal is its time divided by `speedup`, plus `slack` seconds."""

    name: str
    speedup: float | None = None
    slack: float = 0.0


class Scenario(NamedTuple):
    summary: str
    groups: tuple[str, ...]  # folders of the corpus; none means a compilation database
    rivals: tuple[Rival, ...]
    targets: tuple[str, ...] = SIX  # none keeps each unit's own
    added_targets: tuple[str, ...] = ()  # left out of the warm-up builds
    flags: tuple[str, ...] = ()
    as_project: bool = False  # all files in one make run, rather than each by itself
    warm_ups: int = 0  # untimed builds that fill the caches
    keeps_caches: bool = False  # between repeats
    edit: Callable[[str], str] | None = None  # made anew before every build
    sample: int | None = None  # how many files a default run takes
    repeat: int = 1


_SMALL, _EVERYTHING = ("small",), ("small", "library", "heavy")
_NEVER_SLOWER = (Rival(CLANG, 1 / 1.1, slack=0.1),)

SCENARIOS = {
    "kernel-edit": Scenario(
        "a small file after a kernel edit",
        _SMALL,
        (Rival(CLANG, 7), Rival(PARALLEL_CLANG, 2), Rival(CCACHE, 4)),
        warm_ups=2,
        keeps_caches=True,
        edit=edit_kernel,
        sample=2,
        repeat=2,
    ),
    "project": Scenario(
        "the small files from an empty cache",
        _SMALL,
        (Rival(CLANG, 4), Rival(PARALLEL_CLANG, 4)),
        as_project=True,
    ),
    "project-15": Scenario(
        "the same for fifteen targets", _SMALL, (Rival(CLANG, 5),), targets=FIFTEEN, as_project=True
    ),
    "templates": Scenario(
        "rocPRIM, hipCUB and rocThrust from an empty cache", ("library",), (Rival(CLANG, 2),), as_project=True
    ),
    "host-edit": Scenario(
        "a host-only edit of a file that is heavy in the back end",
        ("heavy",),
        (Rival(CLANG, 8), Rival(CCACHE, 8)),
        warm_ups=1,
        keeps_caches=True,
        edit=edit_host,
    ),
    "added-target": Scenario(
        "one target added to six",
        _SMALL,
        (Rival(CLANG, 3), Rival(CCACHE, 3)),
        added_targets=("gfx950",),
        warm_ups=1,
        sample=1,
    ),
    "unchanged": Scenario(
        "nothing changed", _SMALL, (Rival(CCACHE, 1 / 5),), warm_ups=2, keeps_caches=True, sample=1, repeat=15
    ),
    "cache-cost": Scenario(
        "what filling an empty stage cache costs",
        _SMALL,
        (Rival(HEADERS_ONLY, 1 / 1.15), Rival(UNSHARED)),
        as_project=True,
        sample=4,
    ),
    "worst-one": Scenario(
        "each file by itself, empty cache, one target", _EVERYTHING, _NEVER_SLOWER, ONE, sample=4
    ),
    "worst-debug": Scenario(
        "the same at -O0 -g", _EVERYTHING, _NEVER_SLOWER, ONE, flags=("-O0", "-g"), sample=4
    ),
    "worst-six": Scenario(
        "each file by itself, empty cache, six targets", _EVERYTHING, _NEVER_SLOWER, sample=2
    ),
    "replay": Scenario(
        "a compilation database from an empty cache",
        (),
        (Rival(CLANG), Rival(PARALLEL_CLANG)),
        (),
        as_project=True,
    ),
    "replay-each": Scenario(
        "each file of a compilation database by itself, empty cache", (), _NEVER_SLOWER, ()
    ),
}
