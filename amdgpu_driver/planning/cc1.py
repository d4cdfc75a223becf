"""A `clang -cc1` command whose flags are sorted into the roles of configs/shortcuts.yaml."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver import datafiles

UNKNOWN = "unknown"

# An LLVM option with a number or a switch for its value reads no file. Those that report are left out.
_PLAIN_LLVM_OPTION = (
    r"--?(?!.*(?:print|dump|debug|stats|time|view|remark|report))[\w-]+"
    r"(?:=(?:-?\d+|true|false)|(?<=strategy)=[\w-]+)?"
)


class Flag(NamedTuple):
    role: str
    words: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.words[0].partition("=")[0]

    @property
    def value(self) -> str:
        return self.words[1] if len(self.words) > 1 else self.words[0].partition("=")[2]

    @property
    def macro(self) -> bytes:
        """The name that a -D or -U flag sets."""
        return re.split(rb"[=(]", os.fsencode("".join(self.words))[2:], maxsplit=1)[0]


class Cc1(NamedTuple):
    clang: str
    flags: tuple[Flag, ...]
    language: str
    source: str

    def having(self, *roles: str) -> list[Flag]:
        return [flag for flag in self.flags if flag.role in roles]

    def values(self, name: str) -> list[str]:
        return [flag.value for flag in self.flags if flag.name == name]

    def has(self, name: str) -> bool:
        return any(flag.name == name for flag in self.flags)

    def without(self, *roles: str) -> "Cc1":
        return self._replace(flags=tuple(flag for flag in self.flags if flag.role not in roles))

    @property
    def words(self) -> list[str]:
        return [word for flag in self.flags for word in flag.words]

    @property
    def action(self) -> str:
        return next((flag.name for flag in reversed(self.having("action"))), "")

    @property
    def has_debug_info(self) -> bool:
        return self.has("-debug-info-kind")

    def argv(self, *extra: str, language: str = "", source: str = "") -> list[str]:
        return [self.clang, *self.words, *extra, "-x", language or self.language, source or self.source]


def parse(argv: Sequence[str]) -> Cc1:
    """`argv` ends in `-x LANGUAGE FILE`, as every cc1 command of clang's driver does."""
    return Cc1(argv[0], tuple(_flags(argv[1:-3])), argv[-2], argv[-1])


def _flags(words: Sequence[str]) -> Iterator[Flag]:
    separate = _table()[1]
    rest = iter(words)
    for word in rest:
        if word in separate:
            value = next(rest, "")
            is_understood = word != "-mllvm" or re.fullmatch(_PLAIN_LLVM_OPTION, value)
            yield Flag(separate[word] if is_understood else UNKNOWN, (word, value))
        elif word.startswith("-I") and word != "-I-":  # the folders of CPATH come joined
            yield Flag(separate["-I"], ("-I", word[2:]))
        else:
            yield _single(word)


@functools.cache
def _single(word: str) -> Flag:
    exact, _, prefixes = _table()
    role = exact.get(word) or next((role for prefix, role in prefixes if word.startswith(prefix)), UNKNOWN)
    return Flag(role, (word,))


@functools.cache
def _table() -> tuple[dict[str, str], dict[str, str], list[tuple[str, str]]]:
    exact, separate, prefixes = {}, {}, []
    for role, spellings in datafiles.load("configs/shortcuts.yaml")["cc1"].items():
        for spelling in spellings:
            if spelling.endswith(" "):
                separate[spelling[:-1]] = role
            elif spelling.endswith("*"):
                prefixes.append((spelling[:-1], role))
            else:
                exact[spelling.replace("[no-]", "")] = exact[spelling.replace("[no-]", "no-")] = role
    return exact, separate, prefixes
