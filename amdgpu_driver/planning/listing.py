"""Asks clang which jobs it would run. clang translates every flag itself, so none is translated wrongly."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver import process
from amdgpu_driver.files import write_file
from amdgpu_driver.options import response_files
from amdgpu_driver.planning import fat_binary_wrapper

_WORD = r' "((?:[^"\\]|\\.)*+)"'
_JOB = rf"(?ms)^(?:(?:{_WORD})++| \(in-process\))\n"
_MESSAGE = r"(?m)^(?:\x1b\[[0-9;]*m)*[^ :\n]+: (?:\x1b\[[0-9;]*m)*(?:error|warning|note|remark): .*\n"


class Listing(NamedTuple):
    commands: tuple[tuple[str, ...], ...]
    messages: str  # the driver's own warnings and errors
    banner: str  # everything else: the version, and with -v what was found where
    status: int
    wrapper: str = ""  # see fat_binary_wrapper


class Question:
    """Asked when made, so that the caller can do other work until it needs the answer."""

    def __init__(self, command: Sequence[str], scratch: str) -> None:
        """`command` starts with clang. Temporary files are named inside `scratch`."""
        argv = [command[0], "-###", *command[1:]]
        if response_files.is_needed(argv):
            path = os.path.join(scratch, "arguments.rsp")
            write_file(path, response_files.join(argv[1:]))
            argv = [argv[0], f"@{path}"]
        self._child = process.Child(argv, environment={"TMPDIR": scratch})

    def answer(self) -> Listing:
        outcome = self._child.finish()
        return read(os.fsdecode(outcome.stderr), outcome.status)


def read(text: str, status: int) -> Listing:
    wrapper = "".join(re.findall(fat_binary_wrapper.PATTERN, text)) if "HIP Object Generator" in text else ""
    text = text.replace(wrapper, "") if wrapper else text
    commands = (tuple(map(_unescape, re.findall(f"(?s){_WORD}", job[0]))) for job in re.finditer(_JOB, text))
    rest = re.sub(_JOB, "", text)
    messages = "".join(re.findall(_MESSAGE, rest))
    return Listing(tuple(filter(None, commands)), messages, re.sub(_MESSAGE, "", rest), status, wrapper)


def show(argv: Sequence[str], *, quote_all: bool) -> str:
    """A command as clang prints it, for -### (every word quoted) or for -v."""

    def shown(word: str, quote: bool) -> str:
        needed = quote or re.search(r'[ "\\$]', word)
        return '"' + re.sub(r'(["\\$])', r"\\\1", word) + '"' if needed else word

    return "".join(f" {shown(word, quote_all or not index)}" for index, word in enumerate(argv)) + "\n"


def _unescape(word: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", word) if "\\" in word else word
