"""Following macros through the #define lines of a view."""

import functools
from collections.abc import Collection, Iterable, Sequence

from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.sharing import views
from amdgpu_driver.reuse.sharing.views import View

Bodies = dict[bytes, list[bytes]]


@functools.lru_cache(maxsize=8)  # a survey asks about each view several times
def bodies(text: bytes) -> Bodies:
    """Each macro's definitions, in order."""
    table: Bodies = {}
    for name, body in views.definitions(text):
        table.setdefault(name, []).append(body)
    return table


def reachable(table: Bodies, words: Iterable[bytes]) -> set[bytes]:
    """The macros that expanding these words can lead to."""
    found: set[bytes] = set()
    fresh = table.keys() & words
    while fresh:
        found |= fresh
        text = b" ".join([body for name in fresh for body in table[name]])
        fresh = (table.keys() & source_text.identifiers(text)) - found
    return found


def varying(seen: Sequence[View], predefined: Collection[bytes]) -> set[bytes]:
    """The macros that are defined differently for some target, or in terms of one that is."""
    tables = [bodies(views.text_of(view.segments)) for view in seen]
    found = {name for name in set().union(*tables) if any(t.get(name) != tables[0].get(name) for t in tables)}
    words = {name: source_text.identifiers(b" ".join(texts)) for name, texts in tables[0].items()}
    fresh = found | set(predefined)
    while fresh:
        fresh = {name for name in words.keys() - found if not words[name].isdisjoint(fresh)}
        found |= fresh
    return found - set(predefined)
