"""The preprocessor conditions ahead of a file's includes whose value is certain without running clang."""

import os
import re

from amdgpu_driver import datafiles
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import source_text

# No compiler predefines a name like a guard's, nor a capitalised one other than these few.
_GUARD_NAME = rb"(?i)\w*(?:_(?:h|hh|hpp|hxx|cuh)|included|guard)_*"
_PROJECTS_NAME = rb"(?!FP_FAST_|\w+_PER_THREAD_DEFAULT_STREAM)[A-Z]\w*"
_TERM = rb"\s*(!?)\s*(?:defined\s*\(\s*(\w+)\s*\)|defined\s+(\w+)|([01]))\s*"


class Uncertain(Exception):
    """Only the preprocessor could tell."""


class Macros:
    """Which macros are defined at a point of the walk."""

    def __init__(self, command: Cc1) -> None:
        # What the project has set or asked about. The answers hold if no toolchain header mentions these.
        self.relied_on: frozenset[bytes] = frozenset()
        self._is_defined: dict[bytes, bool] = {}
        values = []
        for flag in command.having("macro"):
            text = os.fsencode("".join(flag.words))
            name, *rest = re.split(rb"[=(]", text[2:], maxsplit=1)
            self._is_defined[name] = text.startswith(b"-D")
            values += rest
        # A header can reach any of these through a -D value, without spelling it.
        self._in_flags = source_text.identifiers(b" ".join([*self._is_defined, *values]))
        triples = command.values("-triple") + command.values("-aux-triple")
        table = datafiles.load("configs/shortcuts.yaml")["platform_macros"]
        self._platform = table if any("-linux" in triple for triple in triples) else {}

    def set(self, name: bytes, is_defined: bool) -> None:
        if name in self._in_flags:
            raise Uncertain
        self._is_defined[name] = is_defined
        self.relied_on |= {name}

    def is_defined(self, name: bytes) -> bool:
        if name.decode() in self._platform:
            return self._is_defined.get(name, bool(self._platform[name.decode()]))
        if name not in self._is_defined and (
            name in self._in_flags
            or not (re.fullmatch(_GUARD_NAME, name) or re.fullmatch(_PROJECTS_NAME, name))
        ):
            raise Uncertain
        self.relied_on |= {name}
        return self._is_defined.get(name, False)

    def holds(self, condition: bytes) -> bool:
        """For `defined` tests, 0 and 1, joined by `!`, `&&` and `||`."""
        choices = [[self._term(term) for term in choice.split(b"&&")] for choice in condition.split(b"||")]
        return any(map(all, choices))

    def _term(self, text: bytes) -> bool:
        term = re.fullmatch(_TERM, text)
        if term is None:
            raise Uncertain
        value = term[4] == b"1" if term[4] else self.is_defined(term[2] or term[3])
        return value != bool(term[1])
