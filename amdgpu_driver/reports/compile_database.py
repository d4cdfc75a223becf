"""The HIP compiles in a compile_commands.json, stripped of what they would write."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from amdgpu_driver.options import arguments, response_files
from amdgpu_driver.options.arguments import INPUT, Argument
from amdgpu_driver.reports.findings import CannotCheck

# A check must leave the build folder as it was.
_OUTPUT_FLAGS = (
    *("-o", "-c", "-S", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ", "-MJ", "-save-temps"),
    *("--serialize-diagnostics", "-serialize-diagnostics", "-fsyntax-only", "--offload-host-only", "--trace"),
)
# hipcc's older spellings too.
_TARGET_FLAGS = ("--offload-arch", "--amdgpu-target")
_HIPCC_SOURCES = (".hip", ".cpp", ".cc", ".cxx", ".cu")


class Unit(NamedTuple):
    source: str  # absolute, or relative to our own folder
    folder: str  # where to compile
    flags: tuple[str, ...]  # with the source among them


def load(path: str) -> list[Unit]:
    cure = "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    try:
        with open(path, "rb") as file:
            entries = json.load(file)
    except OSError as error:
        raise CannotCheck(f"cannot read '{path}': {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CannotCheck(f"'{path}' is not valid JSON: {error}. {cure}") from None
    if not isinstance(entries, list):
        raise CannotCheck(
            f"'{path}' is not a compilation database, which is a list. A report goes after --baseline"
        )
    units = []
    for number, entry in enumerate(entries, 1):
        try:
            units.append(_unit(entry, os.path.dirname(path)))
        except ValueError as error:
            raise CannotCheck(f"entry {number} of '{path}' is not usable: {error}. {cure}") from None
    if not any(units):
        raise CannotCheck(
            f"none of the {len(entries)} commands in '{path}' compiles HIP (-x hip, .hip or hipcc)"
        )
    return list(dict.fromkeys(filter(None, units)))


def _unit(entry: Any, base: str) -> Unit | None:
    if not isinstance(entry, dict) or not all(
        isinstance(entry.get(key), str) for key in ("directory", "file")
    ):
        raise ValueError('it needs a "directory" and a "file"')
    command = entry.get("command")
    words = entry.get("arguments") or (shlex.split(command) if isinstance(command, str) else None)
    if (
        not isinstance(words, list)
        or not words
        or not all(isinstance(w, str) and "\0" not in w for w in words)
    ):
        raise ValueError('it needs a "command" string or an "arguments" list of strings')
    folder = os.path.abspath(os.path.join(base, entry["directory"]))
    source = os.path.normpath(os.path.join(folder, entry["file"]))
    words = [f"@{os.path.join(folder, word[1:])}" if word.startswith("@") else word for word in words]
    every = list(arguments.split(response_files.expand(words)[0]))
    # The compiler and any launchers come first. They are replaced by our own driver, never run.
    programs = []
    while every and every[0].name == INPUT and not _same_file(folder, every[0].value, source):
        programs.append(os.path.basename(every.pop(0).value))
    if not _is_hip(every, programs, source):
        return None
    if not os.path.isdir(folder):
        raise ValueError(f"its folder '{folder}' does not exist, so it was made elsewhere or has moved")
    implied = ("-O3", "-x", "hip") if _by_hipcc(programs) else ("-x", "hip")  # later flags override these
    return Unit(os.path.relpath(source), folder, (*implied, *_kept(every)))


def _same_file(folder: str, word: str, source: str) -> bool:
    return os.path.realpath(os.path.join(folder, word)) == os.path.realpath(source)


def _is_hip(every: list[Argument], programs: list[str], source: str) -> bool:
    if named := [argument.value for argument in every if argument.name == "-x" and argument.value != "none"]:
        return named[-1] == "hip"
    if _by_hipcc(programs):
        return source.endswith(_HIPCC_SOURCES)
    return source.endswith((".hip", ".cu") if "amdgpu-driver" in programs else ".hip")


def _by_hipcc(programs: list[str]) -> bool:
    return any(re.fullmatch(r"hipcc(\.\w+)?", program) for program in programs)


def _kept(every: list[Argument]) -> Iterator[str]:
    for argument in every:
        if argument.name in _TARGET_FLAGS:
            yield f"--offload-arch={argument.value}"
        elif argument.name not in _OUTPUT_FLAGS and not argument.words[0].startswith("-Wp,-M"):
            yield from argument.words
