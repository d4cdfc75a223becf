"""Random edits, flag changes and target changes, each followed by a comparison with a fresh clang compile.

Every choice is from a small set, so that old states come back and the cache has something to get wrong.
CACHE_TEST_SEEDS=100 runs more sequences.
"""

import os
import random

import pytest
from caching import FLAGS, Project, counts, source

STEPS = 14
MAIN = """
#if __has_include(<sub/maybe.h>)
#include <sub/maybe.h>
#else
#define MAYBE 0
#endif
#if defined(__gfx1100__) || !defined(__HIP_DEVICE_COMPILE__)
#include <b.h>
#else
#define B 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
#define VALUE (A + 10 * B + 100 * MAYBE + 1000 * FLAG)
__global__ void scale(float *x) { x[0] = x[1] * x[2] + x[3] / 3; }
"""
ENDINGS = ("", "// a comment\n", "int more() { return 7; }\n", "static int unused;\n")
# Each header, the macro that it defines, and whether it may go missing.
HEADERS = {
    "src/a.h": ("A", True),
    "one/a.h": ("A", True),
    "two/a.h": ("A", False),
    "one/b.h": ("B", False),
    "two/b.h": ("B", True),
    "one/sub/maybe.h": ("MAYBE", True),
    "two/sub/maybe.h": ("MAYBE", True),
}
FLAG_CHOICES = (
    (["-O1"], ["-O3"]),
    ([], ["-DFLAG=1"], ["-Xarch_device", "-DFLAG=2"]),
    (["-Ione", "-Itwo"], ["-Itwo", "-Ione"]),
    ([], ["-Wall"], ["-Wall", "-Werror"], ["-MD"]),
    ([], ["-ffast-math"], ["-ffp-contract=off"]),
)
TARGETS = ("gfx90a", "gfx1100", "gfx90a,gfx1100", "gfx1101,gfx1100")


def choices():
    """What each part of the project's state can be."""
    texts = {
        name: [f"#define {macro} {number}\n" for number in (index, index + 1)] + [None] * may_go
        for index, (name, (macro, may_go)) in enumerate(HEADERS.items())
    }
    return {
        **texts,
        "src/k.hip": [source(MAIN, '#include <stddef.h>\n#include "a.h"') + ending for ending in ENDINGS],
        **dict(enumerate(FLAG_CHOICES)),
        len(FLAG_CHOICES): [[f"--offload-arch={targets}"] for targets in TARGETS],
    }


def apply(project, state, previous):
    flags = [flag for part, setting in state.items() if isinstance(part, int) for flag in setting]
    project.flags = [*FLAGS[:-1], *flags]
    for part, text in state.items():
        if isinstance(part, str) and text != previous.get(part):
            project.write({part: text}) if text else (project / part).unlink()


@pytest.mark.parametrize("seed", range(int(os.environ.get("CACHE_TEST_SEEDS", "2"))))
def test_no_sequence_of_changes_gives_a_stale_result(tmp_path, toolchain, seed):
    chance, possible = random.Random(seed), choices()
    project = Project(tmp_path, toolchain, main="src/k.hip")
    history = [{}]
    state = {part: chance.choice(settings) for part, settings in possible.items()}
    for step in range(STEPS):
        apply(project, state, history[-1])
        history.append(state)
        project.assert_fresh(project.build(check=False))
        if step % 4 == 3:
            state = chance.choice(history[-4:-1])
        else:
            part = chance.choice(list(possible))
            state = {**state, part: chance.choice([each for each in possible[part] if each != state[part]])}
    assert any(name.endswith(("command hits", "pass hits")) for name in counts())
