"""Plain text for a terminal or a log. rich's tables take minutes for the kernels of a large library."""

from collections.abc import Sequence

_LEAST_LAST_COLUMN = 24


def printable(text: str) -> str:
    """Names come from files, so their control characters are spelled out and never acted on."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def size(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >= 1 << shift:
            return f"{count / (1 << shift):.1f} {unit}"
    return f"{count} B"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], width: int | None = None) -> str:
    """A heading that starts with > is right-aligned. With `width`, the last column is cut to fit."""
    lines = [[heading.lstrip(">") for heading in headings]]
    lines += [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)][:-1]
    start = "".join(
        f"{{:{'>' if heading.startswith('>') else '<'}{each}}}  "
        for heading, each in zip(headings, widths, strict=False)
    )
    room = width and max(width - sum(widths) - 2 * len(widths), _LEAST_LAST_COLUMN)
    return "\n".join((start.format(*line[:-1]) + _cut(line[-1], room)).rstrip() for line in lines)


def _cut(text: str, room: int | None) -> str:
    return text[: room - 3] + "..." if room and len(text) > room else text
