"""The toolchain headers that a file reaches before its first token of project code.

The walk follows project headers too. It understands a few directives, and stops at anything else.
"""

import codecs
import enum
import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import search_path
from amdgpu_driver.reuse.conditions import Macros, Uncertain
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Session

WRAPPER = "__clang_hip_runtime_wrapper.h"

_SPLICE = rb"\\[ \t\f\v]*(?:\r\n?|\n\r?)"
_COMMENT = rb"//(?:" + _SPLICE + rb"|[^\r\n])*+|/\*(?:[^*]++|\*(?![/\\]))*+\*/"
_BLANK = re.compile(rb"(?:\s++|" + _COMMENT + rb")*+")
# After a letter or a digit, a quote may open a raw string or separate digits, and that we do not follow.
_LITERAL = rb"""(?<![\w\r\n])(?:"(?:\\.|[^"\\\r\n])*+"|'(?:\\.|[^'\\\r\n])*+')"""
_BODY = rb"(?:%s|%s|%s|[^\r\n\"'/]|/(?![*\\]))*+" % (_SPLICE, _COMMENT, _LITERAL)
_END = rb"(?:[ \t]|" + _COMMENT + rb")*+(?:[\r\n]|\Z)"
_DIRECTIVE = (
    rb'#[ \t]*(?:include[ \t]*(?:<(?P<angled>[\w./+-]+)>|"(?P<quoted>[^"\\\r\n\0]+)")'
    rb"|(?P<once>pragma[ \t]+once)"
    # A precompiled header is built without a message, and a later one from inside it is never trusted.
    rb'|(?P<harmless>pragma[ \t]+(?:clang|GCC)[ \t]+diagnostic[ \t]+ignored[ \t]+"-W[\w#+=-]+")'
    rb"|(?P<branch>ifdef|ifndef|if|elif|else|endif)\b(?P<condition>[\w \t()!&|]*+)"
    rb"|(?P<verb>define|undef)[ \t]+(?P<macro>\w++)(?![\\$\x80-\xff])"
    + _BODY
    +
    # Any other is understood well enough to be skipped, unless it opens or closes a branch.
    rb"|(?!if|el|endif)[a-z]++[ \t]"
    + _BODY
    + rb")"
    + _END
)
_TRIGRAPH_BACKSLASH = b"??/"
_DEEPEST = 50


class Include(NamedTuple):
    name: str
    macros_before: frozenset[bytes]  # what the project has set or asked about by then


class _Branch(enum.Enum):
    TAKEN = enum.auto()
    OPEN = enum.auto()  # not taken, but a later #elif or #else may be
    DONE = enum.auto()


class _Stop(Exception):
    """Project code, or something that we do not follow."""


def find(session: Session, command: Cc1) -> list[Include]:
    found: dict[str, Include] = {}
    try:
        for include in _Walk(session, command).unit():
            found.setdefault(include.name, include)
    except (_Stop, Uncertain, Unkeyable, OSError):
        pass
    return list(found.values())


@functools.cache
def _may_precompile(name: str) -> bool:
    table = datafiles.load("configs/shortcuts.yaml")
    allowed = [*table["precompiled_headers"], table["precompiled_prelude"]]
    return name in allowed or (name.partition("/")[0] + "/" in allowed and ".." not in name)


class _Walk:
    def __init__(self, session: Session, command: Cc1) -> None:
        self._session, self._command = session, command
        self._folders = search_path.folders(command, session.hip_include)
        self._macros = Macros(command)
        self._read_once: set[tuple[int, int]] = set()

    def unit(self) -> Iterator[Include]:
        for flag in self._command.having("include"):
            if flag.value != WRAPPER:
                yield from self._include(flag.value, "", 0)
        yield from self._file(self._command.source, 0)

    def _include(self, name: str, beside: str | None, depth: int) -> Iterator[Include]:
        """`beside` is the folder that is tried first for a quoted name."""
        if beside is not None and os.path.isfile(path := os.path.join(beside, name)):
            yield from self._file(path, depth + 1)
            return
        holders = [
            folder
            for folder in self._folders
            if (beside is not None or folder.flag.name != "-iquote") and os.path.isfile(folder.prefix + name)
        ]
        if holders and all(folder.is_toolchains for folder in holders) and _may_precompile(name):
            yield Include(name, self._macros.relied_on)
        elif (
            len({search_path.real_path(folder.prefix) for folder in holders}) == 1
            and not holders[0].is_toolchains
        ):
            yield from self._file(holders[0].prefix + name, depth + 1)
        else:
            raise _Stop

    def _file(self, path: str, depth: int) -> Iterator[Include]:
        status = os.stat(path)
        identity = status.st_dev, status.st_ino  # as clang tells files apart
        if identity in self._read_once:
            return
        text = self._session.recorder.file(path).data.removeprefix(codecs.BOM_UTF8)
        if depth > _DEEPEST or _TRIGRAPH_BACKSLASH in text:
            raise _Stop
        for directive in self._active(_directives(text)):
            if name := directive["angled"] or directive["quoted"]:
                beside = os.path.dirname(path) if directive["quoted"] else None
                yield from self._include(os.fsdecode(name), beside, depth)
            elif directive["macro"]:
                self._macros.set(directive["macro"], directive["verb"] == b"define")
            elif directive["once"] and depth:
                self._read_once.add(identity)
            elif not directive["harmless"]:
                raise _Stop

    def _active(self, directives: Iterator[re.Match[bytes]]) -> Iterator[re.Match[bytes]]:
        """Those outside the branches that are not taken."""
        branches: list[_Branch] = []
        for directive in directives:
            word, condition = directive["branch"], (directive["condition"] or b"").strip()
            if word is None:
                if all(branch is _Branch.TAKEN for branch in branches):
                    yield directive
            elif word.startswith(b"if"):
                is_reached = all(branch is _Branch.TAKEN for branch in branches)
                branches.append(self._branch(word, condition) if is_reached else _Branch.DONE)
            elif not branches:
                raise _Stop
            elif word == b"endif":
                branches.pop()
            else:
                branches[-1] = self._branch(word, condition) if branches[-1] is _Branch.OPEN else _Branch.DONE
        if branches:
            raise _Stop

    def _branch(self, word: bytes, condition: bytes) -> _Branch:
        test = {b"ifdef": b"defined ", b"ifndef": b"!defined "}.get(word, b"") + condition
        if word.endswith(b"def") and not re.fullmatch(rb"\w+", condition):
            raise _Stop
        return _Branch.TAKEN if word == b"else" or self._macros.holds(test) else _Branch.OPEN


def _directives(text: bytes) -> Iterator[re.Match[bytes]]:
    at = 0
    while (blank := _BLANK.match(text, at)) and blank.end() < len(text):
        # The pattern takes a millisecond to compile, and generated text often has no directive.
        directive = text.startswith(b"#", blank.end()) and re.compile(_DIRECTIVE).match(text, blank.end())
        if not directive:
            raise _Stop
        yield directive
        at = directive.end()
