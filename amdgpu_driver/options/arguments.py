"""Splits a command line into flags and inputs, by the table in configs/flags.yaml."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError

INPUT = ""


class Argument(NamedTuple):
    name: str  # the flag's usual spelling without its value, or INPUT
    value: str
    words: tuple[str, ...]  # as typed


def table() -> Any:
    return datafiles.load("configs/flags.yaml")["driver"]


def split(words: Sequence[str]) -> Iterator[Argument]:
    known = table()
    separate, prefixes = frozenset(known["separate"]), tuple(known["separate_prefixes"])
    joined, not_joined, aliases = tuple(known["joined"]), tuple(known["not_joined"]), known["aliases"]
    rest = iter(words)
    for word in rest:
        if word == "--":
            yield from (Argument(INPUT, path, ("./" * path.startswith("-") + path,)) for path in rest)
        elif word == "-" or (word and not word.startswith("-")):
            yield Argument(INPUT, word, (word,))
        elif word in separate or word.startswith(prefixes):
            value = next(rest, None)
            if value is None:
                raise DriverError(f"argument to '{word}' is missing (expected 1 value)")
            yield Argument(aliases.get(word, word), value, (word, value))
        elif word.startswith(joined) and not word.startswith(not_joined):
            name = next(name for name in joined if word.startswith(name))
            yield Argument(name, word[len(name) :], (word,))
        elif word:
            name, _, value = word.partition("=")
            yield Argument(aliases.get(name, name), value, (word,))
