"""Dependency files: one make rule, as clang, GCC and nvcc write it."""

import os
import re
from collections.abc import Iterable, Sequence


def read(data: bytes, rule_targets: Sequence[str]) -> list[str]:
    """The files that the rule lists. Its targets are passed in, as they may hold any text."""
    text = os.fsdecode(data).replace(" \\\n ", " ")
    start = 0
    for target in rule_targets:
        start = text.index(target, start) + len(target)
    # clang does not escape a line break in a name, so the rule is what is left without -MP's empty rules.
    lines = text[text.index(":", start) + 1 :].split("\n")
    while len(lines) > 1 and lines[-1][-1:] in ("", ":"):
        lines.pop()
    line = "\n".join(lines)
    if "\\" not in line and "$" not in line:
        return [word for word in line.split(" ") if word]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in re.findall(r"(?:\\ |[^ ])+", line)]


def spellings(source: str, files: Iterable[str]) -> list[str]:
    """How a rule lists `source`, which may have been typed as `./k.hip`."""
    source = os.path.normpath(source)
    name = os.path.basename(source)
    return [path for path in files if path.endswith(name) and os.path.normpath(path) == source]


def quoted(path: str) -> str:
    return path.replace(" ", "\\ ").replace("#", "\\#").replace("$", "$$")


def write(
    rule_targets: Sequence[str], files: Iterable[str], *, phony: bool = False, source: str = ""
) -> bytes:
    """With `phony`, each file but `source` gets an empty rule, so that make survives its removal."""
    words = {path: quoted(path) for path in files}
    text = " ".join(rule_targets) + ":" + " \\\n ".join(f" {word}" for word in words.values()) + "\n"
    if phony:
        text += "".join(f"{word}:\n" for path, word in words.items() if path != source)
    return os.fsencode(text)
