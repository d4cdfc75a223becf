"""Finished passes: what one target made of one source.

An index entry is keyed by the source's path and the target, and holds the latest few candidates. Each
names its flags and tools and the evidence it rests on, so a miss can say what differs from the nearest.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.planning.cc1 import Cc1, Flag
from amdgpu_driver.reuse import tools
from amdgpu_driver.reuse.facts import ROOT
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import join_words, key_of, pack, split_words, unpack

_CANDIDATES_KEPT = 8
_FOLDER_FLAGS = ("-fdebug-compilation-dir", "-fcoverage-compilation-dir")


class Product(NamedTuple):
    output: bytes
    messages: bytes
    files: tuple[str, ...]  # every file read, system headers included
    evidence: tuple[str, ...]  # empty when the product must not be cached
    seconds: float  # the CPU time that it took


class Named(NamedTuple):
    """What a job is known to read before it has run."""

    programs: tuple[str, ...]
    files: tuple[str, ...]


class Query(NamedTuple):
    key: str  # of the index entry
    flags: tuple[str, ...]
    contents: tuple[str, ...]  # `label=digest` for each tool, each library and the source
    named: Named


def named_by(command: Cc1, link: Sequence[str]) -> Named:
    files = tuple(flag.value for flag in command.having("library", "reads_file"))
    return Named((command.clang, *link[:1]), files)


def query_of(key: str, flags: Iterable[str], contents: Mapping[str, str], named: Named) -> Query:
    return Query(key, tuple(flags), tuple(f"{label}={digest}" for label, digest in contents.items()), named)


def query(session: Session, command: Cc1, target: str, link: Sequence[str]) -> Query:
    """`link` is the device link that follows, without its file names."""
    # Remarks need source locations, so they bring some debug information with them.
    has_locations = command.has_debug_info or any(flag.name.startswith("-R") for flag in command.flags)
    flags = [
        _portable_flag(flag, session.root)
        for flag in command.without("output", "dependency").flags
        if flag.name not in _FOLDER_FLAGS[has_locations:]
    ]
    source = portable(command.source, session.root)
    cuid = command.values("-cuid")
    named = named_by(command, link)
    contents = {**contents_of(session, named), source: session.recorder.file(command.source).digest}
    if command.has("-fdiagnostics-absolute-paths") or (
        has_locations and not any(command.values(_FOLDER_FLAGS[0]))
    ):
        contents["the current folder"] = key_of(os.getcwd())
    # clang puts the source's inode in the names of OpenMP's regions, and in any that lack a unit ID.
    if command.has("-fopenmp") or (command.has("-fgpu-rdc") and not cuid):
        status = os.stat(command.source)
        contents["the source's inode"] = f"{status.st_dev}:{status.st_ino}"
    key = key_of("pass", __version__, source, target, command.action, *cuid)
    return query_of(key, (*flags, *link[1:]), contents, named)


def contents_of(session: Session, named: Named) -> dict[str, str]:
    """The digest of each program and each file."""
    programs = {program: tools.identify(session, program).identity for program in named.programs}
    return {**programs, **dict(zip(named.files, session.digests(named.files), strict=True))}


def confirm(session: Session, named: Named) -> None:
    """Raises unless what `contents_of` read before the job is what the job will have seen."""
    session.recorder.confirm(named.files)
    tools.confirm(session, named.programs)


def look_up(session: Session, wanted: Query) -> Product | str:
    """The product, or why there is none."""
    reasons = []
    for candidate in session.store.get(wanted.key) or []:
        flags, contents, evidence, files, output, messages, seconds = unpack(candidate)
        reason = _difference(wanted, split_words(flags), split_words(contents))
        reason = reason or session.checker.change(split_words(evidence))
        if not reason:
            listed, data = session.store.get_blob(files.decode()), session.store.get_blob(output.decode())
            if listed is not None and data is not None:
                paths = tuple(local(path, session.root) for path in split_words(listed))
                return Product(data, messages, paths, tuple(split_words(evidence)), float(seconds))
            reason = "its output has been evicted or damaged"
        reasons.append(local(reason, session.root))
    return reasons[0] if reasons else "it is not in the cache"


def record(session: Session, wanted: Query, product: Product) -> None:
    store = session.store
    # Targets share their evidence, which was taken when the first of them ended.
    session.recorder.confirm(product.files)
    confirm(session, wanted.named)
    files = store.put_blob(join_words([portable(path, session.root) for path in product.files]))
    key_fields = [join_words(wanted.flags), join_words(wanted.contents), join_words(product.evidence)]
    results = [
        files.encode(),
        store.put_blob(product.output).encode(),
        product.messages,
        b"%f" % product.seconds,
    ]
    older = [candidate for candidate in store.get(wanted.key) or [] if unpack(candidate)[:3] != key_fields]
    store.put(wanted.key, [pack([*key_fields, *results]), *older][:_CANDIDATES_KEPT])


def _difference(wanted: Query, flags: list[str], contents: list[str]) -> str:
    if tuple(flags) != wanted.flags:
        added = [f"{flag} was added" for flag in wanted.flags if flag not in flags]
        dropped = [f"{flag} was dropped" for flag in flags if flag not in wanted.flags]
        changes = ", ".join((added + dropped)[:4]).replace("\x1f", " ")
        return f"the flags differ: {changes or 'their order has changed'}"
    for now, then in zip_longest(wanted.contents, contents, fillvalue=""):
        label, _, digest = now.rpartition("=")
        if then.rpartition("=")[2] != digest:
            return f"{label} has changed"
    return ""


def _portable_flag(flag: Flag, root: str) -> str:
    if flag.role == "fat_binary":
        return flag.name
    if flag.role in ("search", "include"):
        return f"{flag.name}\x1f{portable(flag.value, root)}"
    if flag.role == "prefix_map" or flag.name in _FOLDER_FLAGS:
        old, equals, new = flag.value.partition("=")
        return f"{flag.name}={portable(old, root)}{equals}{new}"
    return "\x1f".join(flag.words)


def portable(path: str, root: str) -> str:
    return os.fsdecode(ROOT) + path[len(root) :] if root and f"{path}/".startswith(f"{root}/") else path


def local(text: str, root: str) -> str:
    return text.replace(os.fsdecode(ROOT), root)
