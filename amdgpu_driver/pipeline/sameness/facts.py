"""Named facts about an output, in a form that does not depend on order or numbering.

Compilers number what has no name of its own: strings, metadata, SPIR-V IDs. Emitting the same definitions
in another order changes those numbers, so a definition is spelled out with everything unnamed that it
reaches, numbered afresh by first use.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple, TypeVar

Facts = Mapping[str, Sequence[str]]  # what it is about -> lines
Key = TypeVar("Key", bound=Hashable)


class Ref(NamedTuple):
    key: Hashable


class AnyOrder(NamedTuple):
    members: Sequence[Sequence["Part"]]


Part = str | Ref | AnyOrder


class Node(NamedTuple):
    name: str
    parts: Sequence[Part]  # a newline in them starts a new line of the fact
    inline: bool = False  # the name does not identify it, so it is spelled out wherever it is used
    compared: bool = True  # it is a fact by itself, even if nothing uses it


def spell_out(graph: Mapping[Key, Node]) -> Facts:
    nodes: dict[Hashable, Node] = dict(graph.items())

    def spell(root: Sequence[Part], root_key: Hashable = None) -> str:
        queue, numbers, pieces = [root], {root_key: 0}, []
        for parts in queue:
            for part in parts:
                if isinstance(part, str):
                    pieces.append(part)
                elif isinstance(part, AnyOrder):
                    pieces += sorted(f"{spell(member, root_key)}\n" for member in part.members)
                elif (node := nodes.get(part.key)) is None or not node.inline:
                    pieces.append(node.name if node else str(part.key))
                else:
                    if part.key not in numbers:
                        numbers[part.key] = len(numbers)
                        queue.append((f"\n<{numbers[part.key]}> {node.name} ", *node.parts))
                    pieces.append(f"<{numbers[part.key]}>")
        return "".join(pieces)

    texts = defaultdict(list)
    for key, node in nodes.items():
        if node.compared:
            texts[node.name].append(spell(node.parts, key))
    return {name: "\n".join(sorted(namesakes)).split("\n") for name, namesakes in texts.items()}


def compare(ours: Facts, theirs: Facts) -> list[str]:
    found = [f"{name} is missing" for name in theirs if name not in ours]
    found += [f"{name} is not in the reference" for name in ours if name not in theirs]
    for name in theirs:
        if name in ours and ours[name] != theirs[name]:
            found.append(f"{name} differs: {_first_difference(ours[name], theirs[name])}")
    return found


def _first_difference(ours: Iterable[str], theirs: Iterable[str]) -> str:
    pair = next(pair for pair in zip_longest(ours, theirs, fillvalue="(nothing)") if pair[0] != pair[1])
    shared = sum(1 for _ in takewhile(lambda both: both[0] == both[1], zip(*pair, strict=False)))
    start = max(0, shared - 50)
    one, other = (" ".join(line[start : start + 100].split()) for line in pair)
    return f"we have {one!r} where the reference has {other!r}"
