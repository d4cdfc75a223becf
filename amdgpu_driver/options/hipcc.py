"""hipcc's defaults and variables, as the flags that they stand for."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import arguments, response_files
from amdgpu_driver.options.arguments import INPUT, Argument

# The bits of HIPCC_VERBOSE.
SHOWS_COMMAND, SHOWS_PATHS, SHOWS_ARGUMENTS = 1, 2, 4


def table() -> Any:
    return datafiles.load("configs/flags.yaml")["hipcc"]


def languages() -> Mapping[str, str]:
    """By suffix."""
    as_hip = () if os.environ.get("HIP_COMPILE_CXX_AS_HIP") == "0" else table()["cxx_suffixes"]
    return {**table()["languages"], **dict.fromkeys(as_hip, "hip")}


def verbosity() -> int:
    text = os.environ.get("HIPCC_VERBOSE", "")
    return int(text) if text.isdecimal() else 0


def with_defaults(typed: Sequence[Argument]) -> tuple[list[Argument], list[str]]:
    """The arguments that hipcc would pass on, and the response files that its variables name."""
    swallowed = tuple(table()["swallowed_prefixes"])
    kept = [argument for argument in typed if not argument.words[0].startswith(swallowed)]
    names = {argument.name for argument in kept}
    if INPUT not in names:
        return kept, []
    links = names.isdisjoint([*arguments.table()["stops_before_link"], "--offload-device-only"])
    suffixes = (*table()["languages"], *table()["cxx_suffixes"], ".hip")
    compiles = "-x" in names or any(a.name == INPUT and a.value.endswith(suffixes) for a in kept)

    before = [] if any(name.startswith("-O") for name in names) else ["-O3"]
    after = _words_of("HIPCC_COMPILE_FLAGS_APPEND") if compiles else []
    if links:
        before.append("--hip-link")
        if folder := os.environ.get("HIP_LIB_PATH"):
            before += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
        after += _words_of("HIPCC_LINK_FLAGS_APPEND")
    after, files = response_files.expand(after)
    every = [*arguments.split(before), *kept, *arguments.split(after)]
    targets = os.environ.get("HCC_AMDGPU_TARGET")
    if targets and not any(argument.name in ("--offload-arch", "--amdgpu-target") for argument in every):
        every.insert(0, Argument("--offload-arch", targets, (f"--offload-arch={targets}",)))
    return every, files


def _words_of(variable: str) -> list[str]:
    text = os.environ.get(variable)
    if not text:
        return []
    import shlex

    try:
        return shlex.split(text)
    except ValueError as problem:
        raise DriverError(f"{variable} is {text!r}: {problem}. Quote its words as for a shell") from None
