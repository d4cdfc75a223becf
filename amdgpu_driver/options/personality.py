"""Who we are asked to be: ourselves, hipcc, or a launcher in front of another compiler."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError


class Personality(NamedTuple):
    is_hipcc: bool = False
    compiler: str | None = None  # the clang that we were launched in front of
    is_foreign: bool = False  # launched in front of something that is not clang


def detect(words: Sequence[str], shim: str = "") -> tuple[Personality, list[str]]:
    """The personality, and the words that are left for it. `shim` is the name that we were called by."""
    if shim:
        return Personality(is_hipcc=shim == "hipcc"), ["--driver-mode=gcc"] * (shim == "clang") + list(words)
    kind = _kind_of_program(words[0]) if words else None
    if kind == "ours":
        return detect(words[1:])
    if kind == "clang":
        return Personality(compiler=words[0]), list(words[1:])
    if kind == "hipcc":
        return Personality(is_hipcc=True), [*_root_of_hipcc(words[0]), *words[1:]]
    return Personality(is_foreign=kind is not None), list(words)


def _kind_of_program(word: str) -> str | None:
    """The name decides: were any program taken for a compiler, a slip of the hand could run one."""
    if word.startswith(("-", "@")) or ("/" not in word and os.path.exists(word)):
        return None
    patterns = datafiles.load("configs/flags.yaml")["launcher"]
    name = os.path.basename(word)
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, name)), None)


def _root_of_hipcc(word: str) -> list[str]:
    """hipcc uses the ROCm that it is part of, unless ROCM_PATH names another."""
    import shutil

    path = shutil.which(word)
    if not path:
        raise DriverError(
            f"the compiler '{word}' is not a program that can be run. Name a hipcc or a clang++."
        )
    root = os.path.dirname(os.path.dirname(os.path.realpath(path)))
    return [] if os.environ.get("ROCM_PATH") else [f"--rocm-path={root}"]
