"""The evidence for one compile: every file it read, and every header it could have found instead."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import search_path, source_text
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.facts import Fact
from amdgpu_driver.reuse.session import Session

_PREDEFINED = ("linux", "unix")  # every other macro of clang's own starts with an underscore


class Known(NamedTuple):
    """What earlier evidence, that of a precompiled header, already covers."""

    evidence: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    names: frozenset[bytes] = frozenset()


class Inputs(NamedTuple):
    facts: list[Fact]
    names: frozenset[bytes]  # every header name looked up, the known ones included
    # Why the front end's result must not be cached, although IR made from these inputs is a sound key.
    doubt: str


def take(session: Session, command: Cc1, files: Sequence[str], known: Known) -> Inputs:
    """`files` is what the job's dependency file lists."""
    recorder = session.recorder
    folders = search_path.folders(command, session.hip_include)
    for folder in folders:
        if folder.prefix.startswith(("=", "$SYSROOT")) or os.path.isfile(folder.flag.value):
            raise Unkeyable(f"the search path {folder.flag.value} is not a plain folder")
    covered = frozenset(known.files)
    new = [path for path in files if path not in covered]
    recorder.confirm(new)  # those that were read before the job ran
    taken = [recorder.file(path).fact for path in new] + recorder.identities(new)
    scans = {path: recorder.scan(path) for path in new}
    macros = (flag.words[-1].removeprefix("-D").replace("=", " ", 1) for flag in command.having("macro"))
    definitions = os.fsencode("".join(f"#define {macro}\n" for macro in (*_PREDEFINED, *macros)))
    scans["the command line"] = source_text.scan(definitions)

    forced = [os.fsencode(flag.value) for flag in command.having("include")]
    names = frozenset().union(
        forced, map(os.fsencode, search_path.names_of(new, folders)), *(scan.names for scan in scans.values())
    )
    every_name = names | known.names
    ours = [os.fsencode(folder.prefix) for folder in folders if folder.is_toolchains]
    users = [os.fsencode(folder.prefix) for folder in folders if not folder.is_toolchains]
    taken += recorder.lookups(dict.fromkeys(ours), names - known.names).facts
    taken += recorder.lookups(dict.fromkeys(users), every_name).facts
    if command.source != "-":  # a precompiled header must hold in any current folder
        taken += recorder.lookups([b""], forced).facts

    # A quoted name is tried beside the file being read, which for a name in a macro can be any of them.
    beside: dict[str, frozenset[bytes]] = {}
    asked = frozenset().union(*(scan.asked_nearby for scan in scans.values()))
    for path in new:
        scan, parent = scans[path], os.path.dirname(path)
        beside[parent] = beside.get(parent, asked) | (every_name if scan.computes_names else scan.nearby)
    for path in new:
        if embedded := scans[path].embedded:
            for parent in ("", os.path.dirname(search_path.real_path(path))):
                beside[parent] = beside.get(parent, frozenset()) | embedded
    for parent, nearby in beside.items():
        taken += recorder.lookups([os.fsencode(parent)], nearby).facts

    doubt = _doubt(scans, command)
    toolchain = tuple(map(os.fsdecode, ours))
    for path, scan in scans.items():
        # libstdc++ asks for <tbb/tbb.h> in this way in every compile, and the search takes milliseconds.
        if scan.asks_in_macro and not path.startswith(toolchain):
            texts = (definitions, *(recorder.file(other).data for other in files))
            if any(word.startswith(b"_") for word in scan.asks_in_macro) or any(
                source_text.defines(text, scan.asks_in_macro) for text in texts
            ):
                doubt = f"{path} asks __has_include about a name that a macro alters"
    return Inputs(taken, every_name, doubt)


def _doubt(scans: dict[str, source_text.Scan], command: Cc1) -> str:
    doubt = ""
    for path, scan in scans.items():
        if scan.assembler_input:
            raise Unkeyable(f"{path} has the assembler read a file (.incbin or .include)")
        if scan.doubt and not (scan.doubt == source_text.READS_CLOCK and command.has("-source-date-epoch")):
            doubt = f"{path} {scan.doubt}"
    return doubt
