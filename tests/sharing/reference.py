"""What real clang made of a command, to hold any number of the driver's runs against."""

import os
import re
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from compiling import assert_same, clang, driver

# Adds the cases that are too slow for every run.
THOROUGH = bool(os.environ.get("SHORTCUTS_THOROUGH"))

_SUMMARY = re.compile(r"(?:\d+ warnings?(?: and )?)?(?:\d+ errors?)? generated when compiling for (.*)\.")
_EXPLANATION = re.compile(r"amdgpu-driver: (?!error: |warning: )")
# A failed tool is reported under each driver's own name, and with its own temporary files.
_OWN_WORDS = r"^(?:clang\S*|amdgpu-driver)(?=: )|/\S+-gfx\w+-\w+\.o"
# Lines of clang's own buffers. The reference's -D for the wave size moves the user's flags down by one,
# and tokens that were pasted in a precompiled header take up no scratch space.
_BUFFER_LINES = r"(?<=<command line>:)\d+|(?<=<scratch space>:)\d+|^ *\d+(?= \| )"


FAILS = "an error"
ANY = "any groups that give clang's result"


class Case(NamedTuple):
    text: str
    groups: str  # as `groups` spells them, or FAILS, or ANY
    flags: str
    targets: str
    files: tuple = ()


def check(toolchain, folder, case, flags, env=None):
    """Returns the reference, and what --explain said."""
    write(folder, {"k.hip": case.text, **dict(case.files)})
    flags = [*flags, *case.flags.split(), f"--offload-arch={case.targets}", "k.hip"]
    reference = Reference(toolchain, folder, *flags)
    assert bool(reference.result.returncode) == (case.groups == FAILS), reference.result.stderr
    explanation = reference.check(env=env)
    if case.groups not in (FAILS, ANY):
        assert groups(explanation) == case.groups, explanation
    return reference, explanation


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


class Reference:
    def __init__(self, toolchain, folder, *flags):
        """`flags` has no -o."""
        # With a cuid of its own, nothing that a shared cache has learnt of another test's k.hip applies.
        self._flags = [f"-cuid={zlib.crc32(os.fsencode(folder)):x}", *flags]
        self._toolchain, self._folder = toolchain, Path(folder)
        self.result = clang(toolchain, *self._flags, "-o", "clang.out", cwd=folder, check=False)

    def check(self, env=None):
        """Asserts the driver's status, messages and output. Returns what --explain said."""
        ours = driver(*self._flags, "-o", "ours.out", "--explain", cwd=self._folder, env=env, check=False)
        lines = ours.stderr.splitlines()
        explanation = "\n".join(filter(_EXPLANATION.match, lines))
        messages = [line for line in lines if not _EXPLANATION.match(line)]
        both = f"\nours:\n{ours.stderr}\nclang:\n{self.result.stderr}"
        assert ours.returncode == self.result.returncode, both
        assert _by_target(messages) == _by_target(self.result.stderr.splitlines()), both
        files = self._folder / "ours.out", self._folder / "clang.out"
        assert files[0].exists() == files[1].exists(), both
        if files[1].exists():
            try:
                assert_same(self._toolchain, *files, self._flags)
            except AssertionError as error:
                raise AssertionError(f"the outputs differ: {error}{both}") from None
        return explanation


def groups(explanation):
    """The groups as `gfx1100 gfx1101 | gfx90a`."""
    (listed,) = re.findall(r"front end groups: \[([^;\n]*)\]", explanation) or [None]
    assert listed, explanation
    return listed.replace("] [", " | ").replace(",", "")


def _by_target(lines):
    """The driver prints once what clang prints for each target, so each target's lines are counted."""
    counted, pending = defaultdict(Counter), []
    for line in lines:
        if summary := _SUMMARY.fullmatch(line):
            for target in summary[1].split(", "):
                counted[target.partition(":")[0]].update(pending)
            pending = []
        else:
            pending.append(re.sub(f"{_OWN_WORDS}|{_BUFFER_LINES}", "", line))
    return {**counted, "after the last summary": pending}
