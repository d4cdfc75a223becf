"""Sorts a unit's targets into groups whose front ends provably give the same IR."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.once import side_by_side
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import tools
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.sharing import differences, profiles, survey
from amdgpu_driver.reuse.sharing.profiles import Profile
from amdgpu_driver.reuse.sharing.variation import Classes, classes_of, refined
from amdgpu_driver.reuse.store import key_of

# The versions whose source was read for every place where the front end asks about the target.
CLANG_VERSIONS = range(19, 23)

_PER_TARGET = ("target", "library", "macro", "output", "dependency")


class Member(NamedTuple):
    leader: str  # the target whose front end serves this one
    attributes: Mapping[str, str]
    # What its own front end, run without complaint, proves: that its branches of HIP's headers compile.
    proofs: tuple[str, ...]
    leader_once_proven: str = ""  # if it leads only to prove them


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
                groups.members[alike[0]] = Member(alike[0], known[alike[0]].attributes, ())
                continue
            found = survey.take(session, run, [commands[t] for t in alike], [known[t] for t in alike])
            if isinstance(found, survey.Split):
                divide(alike, found.classes, os.fsdecode(found.reason))
            else:
                _sort(session, commands[alike[0]], {target: known[target] for target in alike}, found, groups)

    flags = ((tuple(command.without(*_PER_TARGET).words), known[t].shape) for t, command in commands.items())
    divide(list(commands), classes_of(flags), "flags that differ by target")
    return groups


def _sort(
    session: Session, command: Cc1, known: Mapping[str, Profile], found: survey.Survey, groups: Groups
) -> None:
    classes = (0,) * len(known)
    for reason, split in differences.between_targets(session, found):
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
        own = tuple(proofs[index] & unproven)
        groups.members[target] = Member(
            targets[leader],
            known[target].attributes,
            own,
            targets[alike[0]] if leader == index and alike else "",
        )
