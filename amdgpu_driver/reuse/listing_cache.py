"""What `clang -###` said of a command. No source's text has a part in that, so it outlasts every edit."""

import os
from typing import NamedTuple

from amdgpu_driver.planning.listing import Listing
from amdgpu_driver.reuse.facts import Checker
from amdgpu_driver.reuse.store import Store, join_words, split_words

_SCRATCH = b"\x01scratch"  # stands for the run's folder


class Recalled(NamedTuple):
    listing: Listing
    evidence: str


def look_up(store: Store, key: str, scratch: str) -> Recalled | None:
    fields = store.get(key)
    if fields is None or Checker(store).change([fields[0].decode()]):
        return None
    evidence, messages, banner, *jobs = fields
    commands = tuple(tuple(split_words(job.replace(_SCRATCH, os.fsencode(f"{scratch}/")))) for job in jobs)
    return Recalled(Listing(commands, os.fsdecode(messages), os.fsdecode(banner), 0), evidence.decode())


def record(store: Store, key: str, scratch: str, listing: Listing, evidence: str) -> None:
    """`evidence` covers all that clang's driver looked at, but for whether the sources exist."""
    jobs = (join_words(job).replace(os.fsencode(f"{scratch}/"), _SCRATCH) for job in listing.commands)
    store.put(key, [evidence.encode(), os.fsencode(listing.messages), os.fsencode(listing.banner), *jobs])
