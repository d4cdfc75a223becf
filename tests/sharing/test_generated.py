"""Generated programs against clang. SHARING_SEEDS=100-300 runs those seeds in place of the usual few."""

import os
import re

import pytest
from sharing.programs import generate
from sharing.reference import Reference, write

FIRST, LAST = map(int, os.environ.get("SHARING_SEEDS", "1-8").split("-"))
# A program with HIP's headers takes ten times as long.
HIP_EVERY = 4 if "SHARING_SEEDS" in os.environ else 8


def compare(toolchain, folder, seed, env):
    program = generate(seed, with_hip=seed % HIP_EVERY == 0)
    write(folder, program.files)
    reference = Reference(toolchain, folder, *program.flags, "--cuda-device-only", "-c", "k.hip")
    if reference.result.returncode:
        assert "static assertion" in reference.result.stderr, "the generator writes no other error"
    return reference.check(env=env)


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_every_target_gets_what_clang_gives_it(toolchain, tmp_path, used_cache, seed):
    compare(toolchain, tmp_path, seed, used_cache)


def test_the_generator_writes_programs_in_which_only_some_targets_share(toolchain, tmp_path):
    explanations = (compare(toolchain, tmp_path / str(seed), seed, None) for seed in range(1, 8))
    assert any(re.search(r"groups: [^;\n]*, [^;\n]*; split by", each) for each in explanations)
