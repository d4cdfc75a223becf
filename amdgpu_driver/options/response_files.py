"""`@file` arguments, read by LLVM's rules for GNU systems."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence

from amdgpu_driver.errors import DriverError

_WORD = r"""(?s)(?:\\.|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^ \t\r\n])+"""
_QUOTING = r"""(?s)\\(.)|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?"""
_LONGEST_COMMAND = 100_000  # well below what the kernel allows


def expand(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words with each response file replaced by its own, and the files that were read."""
    files: list[str] = []

    def visit(words: Sequence[str], open_files: tuple[str, ...]) -> Iterator[str]:
        for word in words:
            path = word[1:]
            # clang takes a name that is not a file for an input, and reports that itself.
            if not (word.startswith("@") and os.path.exists(path)):
                yield word
                continue
            real = os.path.realpath(path)
            if real in open_files:
                raise DriverError(f"the response file '{path}' includes itself; remove '{word}' from it")
            files.append(path)
            yield from visit(split(_read(path)), (*open_files, real))

    return list(visit(words, ())), files


def split(text: str) -> list[str]:
    def unquote(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"(?s)\\(.)", r"\1", match[2] or match[3] or "")

    words = (re.sub(_QUOTING, unquote, word) for word in re.findall(_WORD, text))
    return [word for word in words if word]


def is_needed(argv: Sequence[str]) -> bool:
    return sum(map(len, argv)) > _LONGEST_COMMAND


def mode(argv: Sequence[str]) -> tuple[str, ...]:
    """clang or lld with the words that it looks for before it reads any file. Empty for another command."""
    return tuple(argv[: {"-cc1": 2, "-flavor": 3}.get("".join(argv[1:2]), 0)])


def join(words: Sequence[str]) -> bytes:
    """The contents of a response file that holds these words."""
    return os.fsencode(
        "\n".join('"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"' for word in words)
    )


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError as error:
        raise DriverError(f"cannot read the response file '{path}': {error.strerror}") from None
    # clang accepts these byte-order marks, so a file that works there must work here.
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        text = os.fsdecode(data.removeprefix(codecs.BOM_UTF8))
    if "\0" in text:
        raise DriverError(f"the response file '{path}' holds NUL bytes; save it as UTF-8 text")
    return text
