"""Sorts a unit's targets into groups whose front ends provably give the same IR."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.once import side_by_side
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import source_text, tools
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.sharing import declarations, macros, profiles, survey, variation, views
from amdgpu_driver.reuse.sharing.profiles import Profile
from amdgpu_driver.reuse.sharing.variation import Classes, classes_of, refined
from amdgpu_driver.reuse.store import key_of

# The versions whose source was read for every place where the front end asks about the target.
CLANG_VERSIONS = range(19, 23)

# Where those places are not covered by a macro or by __has_builtin. Some act even on code that is never
# emitted, so one of these anywhere in a unit keeps every target apart.
_ASKS_ABOUT_TARGET = re.compile(
    rb"(?:__)?(?:cluster_dims|no_cluster)(?:__)?"
    rb"|__builtin_amdgcn_(?:image_\w+|\w*load\w*_lds|processor_is|is_invocable|s_wait_event)"
)
_TARGET_WORDS = frozenset(
    form % word for form in (b"%s", b"__%s__") for word in (b"target", b"target_version")
)
_TARGET_ATTRIBUTE = rb'target(?:_version)?(?:__)?\s*\(\s*\w*"'
_PER_TARGET = ("target", "library", "macro", "output", "dependency")


class Member(NamedTuple):
    leader: str  # the target whose front end serves this one
    attributes: Mapping[str, str]
    # Whether it reached its tokens through the leader's own macros, which diagnostics may quote.
    has_leaders_macros: bool
    # What its own front end, run without complaint, proves: that its branches of HIP's headers compile.
    proofs: tuple[str, ...]


class Groups(NamedTuple):
    members: dict[str, Member]
    reasons: list[str]  # what split them

    def describe(self) -> str:
        led: dict[str, list[str]] = {}
        for target, member in self.members.items():
            led.setdefault(member.leader, []).append(target)
        listed = " ".join(f"[{', '.join(targets)}]" for targets in led.values())
        split = f"; split by {'; '.join(dict.fromkeys(self.reasons))}" if len(led) > 1 else ""
        return f"front end groups: {listed}{split}"


def find(session: Session, run: Run, commands: Mapping[str, Cc1]) -> Groups:
    """`commands` has each target's job. The first of a group leads it."""
    known = dict(
        zip(commands, side_by_side(lambda c: profiles.of(session, run, c), commands.values()), strict=True)
    )
    groups = Groups({}, [])

    def divide(targets: Sequence[str], classes: Classes, reason: str) -> None:
        groups.reasons.extend([reason] if any(classes) else [])
        for number in sorted(set(classes)):
            alike = [target for target, own in zip(targets, classes, strict=True) if own == number]
            if len(alike) == 1:
                groups.members[alike[0]] = Member(alike[0], known[alike[0]].attributes, True, ())
                continue
            found = survey.take(session, run, [commands[t] for t in alike], [known[t] for t in alike])
            if isinstance(found, survey.Split):
                divide(alike, found.classes, found.name.decode())
            else:
                _sort(session, commands[alike[0]], {target: known[target] for target in alike}, found, groups)

    flags = ((tuple(command.without(*_PER_TARGET).words), known[t].shape) for t, command in commands.items())
    divide(list(commands), classes_of(flags), "flags that differ by target")
    return groups


def _sort(
    session: Session, command: Cc1, known: Mapping[str, Profile], found: survey.Survey, groups: Groups
) -> None:
    classes = (0,) * len(known)
    for reason, split in _differences(found):
        if refined(classes, split) != classes:
            classes = refined(classes, split)
            groups.reasons.append(reason)

    flags = command.without(*_PER_TARGET, "search", "unit", "display", "prefix_map", "action").words
    base = key_of("proof", __version__, tools.identify(session, command.clang).identity, *flags)
    proofs = [{key_of(base, variant) for variant in own} for own in found.variation.variants]
    unproven = {proof for proof in set().union(*proofs) if session.store.get(proof) is None}
    targets, leaders = list(known), list[int]()
    for index, target in enumerate(targets):
        alike = [leader for leader in leaders if classes[leader] == classes[index]]
        leader = next((leader for leader in alike if proofs[index] & unproven <= proofs[leader]), index)
        if leader == index:
            leaders.append(index)
            groups.reasons.extend(
                ["branches of HIP's headers that have not been compiled before"] * bool(alike)
            )
        has_same_macros = not found.touched or found.views[leader] is found.views[index]
        own = tuple(proofs[index] & unproven)
        groups.members[target] = Member(targets[leader], known[target].attributes, has_same_macros, own)


def _differences(found: survey.Survey) -> Iterator[tuple[str, Classes]]:
    seen = found.views
    distinct = list({id(view): view for view in seen}.values())
    library = frozenset(found.library)
    if len(distinct) > 1:
        cause = ", ".join(name.decode() for name in list(found.touched)[:4])
        cause = f" (by {cause})" if cause else ""
        yield f"which files are included{cause}", classes_of(tuple(view.order()) for view in seen)
        yield f"what the preprocessor reports{cause}", classes_of(view.messages for view in seen)
        kept = frozenset().union(*map(macros.in_pragmas, distinct))
        for path in dict.fromkeys(path for view in distinct for path in view.files):
            if any(view.files.get(path) != seen[0].files.get(path) for view in distinct):
                if path in library or path.startswith(b"<"):
                    texts = [views.text_of(view.files.get(path, ())) for view in seen]
                    split = classes_of(
                        tuple(d for d in views.definitions(text) if d[0] in kept) for text in texts
                    )
                    yield "a macro in a #pragma", split
                else:
                    yield (
                        f"the text of {os.fsdecode(path)}{cause}",
                        classes_of(variation.canonical_texts(seen, path, kept)),
                    )
    for path, split in found.variation.always.items():
        yield f"the text of {os.fsdecode(path)}", split
    for view in distinct:
        yield from _uses(view, library, found.variation.names, len(seen))


def _uses(
    view: views.View, library: frozenset[bytes], names: Mapping[bytes, Classes], count: int
) -> Iterator[tuple[str, Classes]]:
    def code(paths: Iterator[bytes]) -> bytes:
        return views.without_definitions(views.text_of(s for path in paths for s in view.files[path]))

    outside = [path for path in view.files if path not in library]
    is_toolchains = {path: b"3" in view.files[path][0].flags for path in outside}
    texts = {
        "library": code(iter(library & view.files.keys())),
        "system": code(path for path in outside if is_toolchains[path]),
        "project": code(path for path in outside if not is_toolchains[path]),
    }
    for part, text in texts.items():
        words = source_text.identifiers(text)
        asking = sorted(
            word
            for word in words
            if (b"cluster" in word or b"amdgcn" in word) and _ASKS_ABOUT_TARGET.fullmatch(word)
        )
        if asking:
            yield asking[0].decode(), tuple(range(count))
        if not words.isdisjoint(_TARGET_WORDS) and re.search(_TARGET_ATTRIBUTE, text):
            yield "a target attribute", tuple(range(count))
        if part != "library":
            for name in sorted(declarations.used(text, names, words, is_system=part == "system")):
                yield name.decode(), names[name]
