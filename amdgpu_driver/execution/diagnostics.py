"""Puts the jobs' messages together. One that several targets share is printed once, naming them."""

import re
from collections.abc import Iterable, Iterator

_COLOUR = rb"\x1b\[[0-9;]*m"
_SUMMARY = rb"(?:^|(?<=\n)|(?<=\x1b\[0m))(\d+) warnings? generated when compiling for [^\n]+\.\n\Z"
_HEADLINE = rb"(?:\S.*?: )?(warning|note|remark|error): "


def retargeted(text: bytes, target: str) -> bytes:
    """The messages of a shared front end, as `target`'s own would have printed them."""
    if not text:
        return text
    processor = target.partition(":")[0].encode()
    return re.sub(rb"(generated when compiling for )[^\n]+(\.\n)\Z", rb"\g<1>" + processor + rb"\2", text)


def merge(messages: Iterable[tuple[str, bytes]]) -> bytes:
    """`messages` holds the target and the standard error of each job of one source, in order."""
    # A warning that one pass prints twice is kept twice, so each is keyed with its count so far.
    targets_of: dict[tuple[bytes, int], list[str]] = {}
    verbatim = []
    for target, text in messages:
        warnings = _warnings(text) if text else None
        if warnings is None:
            verbatim.append(text)
            continue
        seen: dict[bytes, int] = {}
        for warning in warnings:
            seen[warning] = seen.get(warning, 0) + 1
            targets_of.setdefault((warning, seen[warning]), []).append(target)
    groups: dict[tuple[str, ...], list[bytes]] = {}
    for (warning, _), targets in targets_of.items():
        groups.setdefault(tuple(targets), []).append(warning)
    merged = (b"".join(warnings) + _summary(len(warnings), targets) for targets, warnings in groups.items())
    return b"".join([*merged, *verbatim])


def _summary(count: int, targets: tuple[str, ...]) -> bytes:
    return (
        f"{count} warning{'s' * (count != 1)} generated when compiling for {', '.join(targets)}.\n".encode()
    )


def _warnings(text: bytes) -> list[bytes] | None:
    """Each warning with its notes, or None unless the text is warnings alone, as many as it says."""
    summary = re.search(_SUMMARY, text)
    if summary is None:
        return None
    pieces = list(_pieces(text[: summary.start()]))
    warnings: list[bytes] = []
    for level, piece in pieces:
        if level == b"warning":
            warnings.append(piece)
        elif level == b"note" and warnings:
            warnings[-1] += piece
        else:
            return None
    return warnings if len(warnings) == int(summary[1]) else None


def _pieces(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each message's level and text, from the lines that say how it was included to its last caret."""
    level, piece, lead = b"", b"", b""
    for line in text.splitlines(keepends=True):
        plain = re.sub(_COLOUR, b"", line)
        if plain.startswith(b"In file included from "):
            lead += line
        elif headline := re.match(_HEADLINE, plain):
            if piece:
                yield level, piece
            level, piece, lead = headline[1], lead + line, b""
        else:
            piece, lead = piece + lead + line, b""
    yield level, piece + lead
