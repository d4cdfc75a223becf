"""The toolchain headers that a file reaches before its first token of project code.

The walk follows project headers too. It understands a few directives, and stops at anything else.
"""

import codecs
import functools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import search_path, source_text
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Session

WRAPPER = "__clang_hip_runtime_wrapper.h"

_SPLICE = rb"\\[ \t\f\v]*(?:\r\n?|\n\r?)"
_COMMENT = rb"//(?:" + _SPLICE + rb"|[^\r\n])*+|/\*(?:[^*]++|\*(?![/\\]))*+\*/"
_BLANK = re.compile(rb"(?:\s++|" + _COMMENT + rb")*+")
# After a letter or a digit, a quote may open a raw string or separate digits, and that we do not follow.
_LITERAL = rb"""(?<![\w\r\n])(?:"(?:\\.|[^"\\\r\n])*+"|'(?:\\.|[^'\\\r\n])*+')"""
_BODY = rb"(?:%s|%s|%s|[^\r\n\"'/]|/(?![*\\]))*+" % (_SPLICE, _COMMENT, _LITERAL)
_DIRECTIVE = re.compile(
    rb'#[ \t]*(?:include[ \t]*(?:<(?P<angled>[\w./+-]+)>|"(?P<quoted>[^"\\\r\n\0]+)")'
    rb"|(?P<once>pragma[ \t]+once)|ifndef[ \t]+(?P<guard>\w+)|(?P<endif>endif)"
    rb"|(?:define|undef)[ \t]+(?P<macro>\w++)(?![\\$\x80-\xff])" + _BODY + rb")"
    rb"(?:[ \t]|" + _COMMENT + rb")*+(?:[\r\n]|\Z)"
)
# No compiler predefines a name like this, so `#ifndef` of it is true unless we have seen it defined.
_GUARD_NAME = re.compile(rb"(?i)\w*(?:_(?:h|hh|hpp|hxx|cuh)|included|guard)_*")
_TRIGRAPH_BACKSLASH = b"??/"
_DEEPEST = 50


class Include(NamedTuple):
    name: str
    macros_before: frozenset[bytes]  # what the project has defined or undefined by then


class _Stop(Exception):
    """Project code, or something that we do not follow."""


def find(session: Session, command: Cc1) -> list[Include]:
    found: dict[str, Include] = {}
    try:
        for include in _Walk(session, command).unit():
            found.setdefault(include.name, include)
    except (_Stop, Unkeyable, OSError):
        pass
    return list(found.values())


@functools.cache
def _may_precompile(name: str) -> bool:
    allowed = datafiles.load("configs/shortcuts.yaml")["precompiled_headers"]
    return name in allowed or (name.partition("/")[0] + "/" in allowed and ".." not in name)


class _Walk:
    def __init__(self, session: Session, command: Cc1) -> None:
        self._session, self._command = session, command
        self._folders = search_path.folders(command, session.hip_include)
        self._macros: frozenset[bytes] = frozenset()
        self._read_once: set[tuple[int, int]] = set()
        # A header can reach any of these through a -D value, without spelling it.
        flags = " ".join(flag.words[-1].removeprefix("-D") for flag in command.having("macro"))
        self._in_flags = source_text.identifiers(os.fsencode(flags))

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
            yield Include(name, self._macros)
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
        is_guarded = False
        for directive in _directives(text):
            if name := directive["angled"] or directive["quoted"]:
                beside = os.path.dirname(path) if directive["quoted"] else None
                yield from self._include(os.fsdecode(name), beside, depth)
            elif guard := directive["guard"]:
                if is_guarded or guard in self._macros | self._in_flags or not _GUARD_NAME.fullmatch(guard):
                    raise _Stop
                is_guarded = True
                self._macros |= {guard}  # so that a toolchain header which defines it is noticed
            elif directive["macro"] and directive["macro"] not in self._in_flags:
                self._macros |= {directive["macro"]}
            elif directive["once"] and depth:
                self._read_once.add(identity)
            elif directive["endif"] and is_guarded:
                is_guarded = False
            else:
                raise _Stop


def _directives(text: bytes) -> Iterator[re.Match[bytes]]:
    at = 0
    while (blank := _BLANK.match(text, at)) and blank.end() < len(text):
        directive = _DIRECTIVE.match(text, blank.end())
        if directive is None:
            raise _Stop
        yield directive
        at = directive.end()
