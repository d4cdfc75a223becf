"""How HIP's own headers differ between targets, as a set of names to look for in the rest of a unit."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.sharing import declarations, views
from amdgpu_driver.reuse.sharing.views import View
from amdgpu_driver.reuse.store import digest

# A number for each target, in order. Targets with the same number are alike.
Classes = tuple[int, ...]


def classes_of(values: Iterable[Hashable]) -> Classes:
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(value, len(numbers)) for value in values)


def refined(*every: Classes) -> Classes:
    return classes_of(zip(*every, strict=True))


class Variation(NamedTuple):
    names: dict[bytes, Classes]  # what means something else for some target, and so does all that uses it
    always: dict[bytes, Classes]  # by file: differences that no name accounts for
    variants: list[list[str]]  # for each target, the digests of its texts of the files that differ


def find(seen: Sequence[View], library: Iterable[bytes], builtins: Mapping[bytes, Classes]) -> Variation:
    """`seen` has each target's view, and `library` names the files to look into."""
    names = dict(builtins)
    always: dict[bytes, Classes] = {}
    variants: list[list[str]] = [[] for _ in seen]
    unsplit: dict[bytes, tuple[bytes, set[bytes]]] = {}
    pieces: list[tuple[bytes, declarations.Declaration, set[bytes]]] = []

    def note(table: dict[bytes, Classes], key: bytes, classes: Classes) -> bool:
        before = table.get(key, (0,) * len(seen))
        after = refined(before, classes)
        if after != before:
            table[key] = after
        return after != before

    def add(path: bytes, found: Iterable[declarations.Declaration]) -> None:
        pieces.extend((path, piece, source_text.identifiers(piece.text)) for piece in found)

    for path in library:
        texts = canonical_texts(seen, path)
        if len(set(texts)) == 1:
            unsplit[path] = texts[0], source_text.identifiers(texts[0])
            continue
        split = {text: list(declarations.split(text)) for text in set(texts)}
        add(path, {piece for found in split.values() for piece in found})
        by_name = {text: _by_name(found) for text, found in split.items()}
        for name in {name for table in by_name.values() for name in table}:
            classes = classes_of(tuple(by_name[text].get(name, ())) for text in texts)
            note(names if name else always, name or path, classes)
        for own, text in zip(variants, texts, strict=True):
            own.append(digest(text))

    fresh = set(names)
    while fresh:
        for path in [path for path, (_, words) in unsplit.items() if not words.isdisjoint(fresh)]:
            add(path, declarations.split(unsplit.pop(path)[0]))
        looked_for, fresh = fresh, set()
        visible = {scope: _visible_in(scope, looked_for) for scope in {piece.scope for _, piece, _ in pieces}}
        for path, piece, words in pieces:
            for word in declarations.used(piece.text, visible[piece.scope], words):
                classes = refined(*(names[name] for name in visible[piece.scope][word]))
                fresh.update(own for own in piece.names_for_users() if note(names, own, classes))
                if not piece.names:
                    note(always, path, classes)
    return Variation(names, always, variants)


def _visible_in(scope: bytes, names: Iterable[bytes]) -> dict[bytes, list[bytes]]:
    """The names that each word can stand for inside a namespace."""
    meanings: dict[bytes, list[bytes]] = {}
    for name in names:
        meanings.setdefault(name.removeprefix(scope + b"::"), []).append(name)
    meanings.pop(scope, None)  # inside, the members' own names tell more
    return meanings


def canonical_texts(seen: Sequence[View], path: bytes, kept: frozenset[bytes] = frozenset()) -> list[bytes]:
    files = [tuple(view.files.get(path, ())) for view in seen]
    texts = {segments: views.canonical(segments, kept) for segments in set(files)}
    return [texts[segments] for segments in files]


def _by_name(found: Iterable[declarations.Declaration]) -> dict[bytes, list[declarations.Declaration]]:
    table: dict[bytes, list[declarations.Declaration]] = {}
    for piece in found:
        for name in piece.names_for_users() or (b"",):
            table.setdefault(name, []).append(piece)
    return table
