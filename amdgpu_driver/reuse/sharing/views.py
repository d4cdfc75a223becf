"""A unit as one target's preprocessor sees it, with each place where it touched a watched name.

The names are poisoned with `#pragma GCC poison`. clang then reports every use that it really meets, also
one that ## has made, and goes on with the name's true value.
"""

import os
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from amdgpu_driver.files import write_file
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Run, Session

ANY_NAME = b"a name that ## has made"

_MARKER = re.compile(rb'\n# (\d+) "((?:[^"\\\n]|\\.)*+)"([ \d]*+)(?=\n)')
_DEFINITION = re.compile(rb"\n#(?:define|undef) (\w+)([^\n]*)")
_USE = re.compile(rb"(.*):(\d+):(\d+): error: attempt to use a poisoned identifier")
_REPORT_PLAINLY = (
    *("-ferror-limit", "0", "-fno-caret-diagnostics", "-fno-diagnostics-use-presumed-location"),
    "-Wno-fatal-errors",
)


class Segment(NamedTuple):
    path: bytes
    line: int
    flags: bytes  # " 1" on entering the file, " 2" on coming back, " 3" in a system header
    text: bytes  # each line starts with its newline


class View(NamedTuple):
    segments: list[Segment]
    files: dict[bytes, list[Segment]]
    uses: frozenset[tuple[bytes, bytes]]  # (file, name)
    messages: tuple[bytes, ...]  # whatever else the preprocessor said

    def order(self) -> list[tuple[bytes, int, bytes]]:
        """Where each file is entered and left."""
        return [(s.path, s.line, s.flags) for s in self.segments if s.flags[:2] in (b" 1", b" 2")]


def observe(session: Session, run: Run, command: Cc1, watched: Collection[bytes]) -> View:
    poison = session.memo.get(("poison", frozenset(watched)), lambda: _poison_file(session, watched))
    plain = command.without("action", "output", "dependency", "library", "display")
    argv = plain.argv("-E", "-dD", *_REPORT_PLAINLY)
    argv[2:2] = ["-include", poison]
    outcome = run(argv, "preprocess")
    if outcome.status not in (0, 1) or b"fatal error: " in outcome.stderr:
        raise Unkeyable("it does not preprocess")

    parts = _MARKER.split(b"\n" + outcome.stdout)
    paths = {path: _unescape(path) for path in set(parts[2::4])}
    paths.update({path: b"<poison>" for path, real in paths.items() if real == os.fsencode(poison)})
    segments = list(
        map(Segment, map(paths.__getitem__, parts[2::4]), map(int, parts[1::4]), parts[3::4], parts[4::4])
    )
    files: dict[bytes, list[Segment]] = {}
    for segment in segments:
        files.setdefault(segment.path, []).append(segment)
    return View(segments, files, *_read_report(session, outcome.stderr, os.fsencode(poison), watched))


def text_of(segments: Iterable[Segment]) -> bytes:
    return b"".join([segment.text for segment in segments])


def definitions(text: bytes) -> list[tuple[bytes, bytes]]:
    """The name and the rest of each #define and #undef."""
    return _DEFINITION.findall(text)


def definition_lines(text: bytes) -> list[tuple[bytes, bytes]]:
    """Each #define and #undef whole, with its name."""
    return [(match[0], match[1]) for match in _DEFINITION.finditer(text)]


def without_definitions(text: bytes, kept: Collection[bytes] = ()) -> bytes:
    if not kept:
        return _DEFINITION.sub(b"\n", text)
    return _DEFINITION.sub(lambda match: match[0] if match[1] in kept else b"\n", text)


def canonical(segments: Iterable[Segment], kept: Collection[bytes] = ()) -> bytes:
    """A file's tokens, each on its own source line, however clang chose to bridge the gaps."""
    lines = [b"#system"]
    offset, was_system = 1, None  # `offset` grows when the file is read again from its top
    for segment in segments:
        is_system = b"3" in segment.flags
        if is_system != was_system:
            lines[0] += b" %d:%d" % (segment.line, is_system)
            was_system = is_system
        for number, line in enumerate(without_definitions(segment.text, kept).split(b"\n")[1:], segment.line):
            if line := line.strip():
                if offset + number <= len(lines):
                    lines.append(b"#line %d" % number)
                    offset = len(lines) + 1 - number
                lines += [b""] * (offset + number - 1 - len(lines))
                lines.append(line)
    return b"\n".join(lines)


def _poison_file(session: Session, watched: Collection[bytes]) -> str:
    path = session.temporary(".h")
    write_file(path, b"#pragma GCC poison %s\n" % b" ".join(sorted(watched)))
    return path


def _unescape(path: bytes) -> bytes:
    return path.decode("unicode_escape").encode("latin-1") if b"\\" in path else path


def _read_report(
    session: Session, report: bytes, poison: bytes, watched: Collection[bytes]
) -> tuple[frozenset[tuple[bytes, bytes]], tuple[bytes, ...]]:
    """clang says where a poisoned name stood, and not which, so the name is read from the file."""
    uses, messages = set(), []
    lines_of: dict[bytes, list[bytes]] = {}
    used_in = None
    for line in report.splitlines():
        if use := _USE.fullmatch(line):
            used_in = use[1]
            if used_in not in lines_of:
                is_file = not used_in.startswith(b"<")
                lines_of[used_in] = (
                    session.recorder.file(os.fsdecode(used_in)).data.splitlines() if is_file else []
                )
            source = b"".join(lines_of[used_in][int(use[2]) - 1 : int(use[2])])
            word = re.match(rb"\w++(?!\\)", source[int(use[3]) - 1 :])
            uses.add((used_in, word[0] if word and word[0] in watched else ANY_NAME))
        elif used_in is not None and b"note: " in line:
            uses.add((used_in, ANY_NAME))  # it came out of a macro, so the place is the macro's
        elif not line.startswith((b"In file included from ", poison)):
            used_in = None
            messages.append(line)
    return frozenset(uses), tuple(messages)
