"""The folders in which a job looks for headers."""

import functools
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from amdgpu_driver.planning.cc1 import Cc1, Flag

_DRIVERS_OWN = ("-internal-isystem", "-internal-externc-isystem")
_NOT_SYSTEM = ("-I", "-iquote")

real_path = functools.cache(os.path.realpath)


class Folder(NamedTuple):
    flag: Flag
    prefix: str  # as dependency files spell it: ends in a slash, or is empty for the current folder
    is_toolchains: bool

    @property
    def is_system(self) -> bool:
        return self.flag.name not in _NOT_SYSTEM


def folders(command: Cc1, hip_include: str) -> list[Folder]:
    """A folder is the toolchain's when clang itself adds it, however the user spells it besides."""
    flags = list(dict.fromkeys(command.having("search")))
    own = {real_path(flag.value) for flag in flags if flag.name in _DRIVERS_OWN}
    own.update([real_path(hip_include)] if hip_include else [])
    return [Folder(flag, prefix_of(flag.value), real_path(flag.value) in own) for flag in flags]


def prefix_of(folder: str) -> str:
    prefix = os.path.join(folder, "")
    while prefix.startswith("./"):
        prefix = prefix[2:].lstrip("/")
    return prefix


def is_under(path: str, prefix: str) -> bool:
    return path.startswith(prefix) if prefix else not path.startswith("/")


def names_of(files: Iterable[str], searched: Iterable[Folder]) -> Iterator[str]:
    """Every name by which one of these files could have been found."""
    prefixes = {folder.prefix for folder in searched}
    return (path[len(prefix) :] for path in files for prefix in prefixes if is_under(path, prefix))


def without_system_headers(files: Iterable[str], searched: list[Folder], source: str) -> list[str]:
    """What -MMD lists. A file that may have been found either way is kept, which is safe for make."""
    real_system = {real_path(folder.prefix) for folder in searched if folder.is_system}
    prefixes = [prefix_of(os.path.dirname(source)), *(folder.prefix for folder in searched)]
    user = [prefix for prefix in prefixes if real_path(prefix) not in real_system]
    system = tuple(prefix for prefix in prefixes if prefix and prefix not in user)
    toolchain = tuple(
        folder.prefix for folder in searched if folder.is_toolchains and folder.prefix in system
    )

    def may_be_users(path: str) -> bool:
        # A project in the home folder does not make the toolchain beside it the project's.
        return any(
            is_under(path, p) and (p.startswith(toolchain) or not path.startswith(toolchain)) for p in user
        )

    return [path for path in files if path == source or not path.startswith(system) or may_be_users(path)]
