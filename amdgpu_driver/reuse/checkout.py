"""Lets two checkouts of one project share entries, where -ffile-prefix-map makes their outputs equal."""

import os
from collections.abc import Iterable, Sequence

from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import facts
from amdgpu_driver.reuse.facts import Fact

_NAMES_PATHS = ("search", "include", "prefix_map", "unit", "output", "dependency", "fat_binary")


def root_of(commands: Sequence[Cc1]) -> str:
    """The folder that every job's output hides, or nothing."""
    roots = {_hidden_folder(command) for command in commands}
    return roots.pop() if len(roots) == 1 else ""


def _hidden_folder(command: Cc1) -> str:
    # Only an object file holds its strings bare, so that `pins` can see the folder's name in it.
    if command.action != "-emit-obj" or command.having("whole", "reads_file", "unknown"):
        return ""
    for mapping in command.values("-fmacro-prefix-map"):
        folder = mapping.partition("=")[0].rstrip("/")
        covers_source = os.path.abspath(command.source).startswith(f"{folder}/")
        if folder and covers_source and mapping in command.values("-fdebug-prefix-map"):
            is_named = any(folder in word for word in command.without(*_NAMES_PATHS).words)
            # A map of a folder above may win, and leave the checkout's own name in the output.
            olds = (flag.value.partition("=")[0].rstrip("/") for flag in command.having("prefix_map"))
            is_overruled = any(old != folder and folder.startswith(old) for old in olds)
            return "" if is_named or is_overruled else folder
    return ""


def pins(root: str, results: Iterable[bytes], files: Iterable[str], names: Iterable[bytes]) -> list[Fact]:
    """A fact that ties an entry to this checkout, if the folder's name got past the map."""
    name = os.fsencode(root)
    is_tied = root and (
        any(name in data for data in (*results, *names))
        or any(path.startswith(root) and not path.startswith(f"{root}/") for path in files)
    )
    return [(facts.CHECKOUT, b"", b"", name)] if is_tied else []
