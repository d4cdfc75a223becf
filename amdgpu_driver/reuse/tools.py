"""The identity of a program: its contents and those of every library that it loads."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from blake3 import blake3

from amdgpu_driver import __version__, process
from amdgpu_driver.reuse import facts
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import join_words, key_of, split_words

# Variables that change which libraries are loaded, or what lld writes.
_VARIABLES = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LLD_VERSION")
# The C library is each machine's own, and conda writes its folder into libxml2, which LLVM needs only for
# Windows manifests. Neither has a part in what a compiler writes. libm has: LLVM folds constants with it.
_SYSTEM_LIBRARY = r"(ld-linux.*|lib(c|dl|rt|pthread|xml2))\.so\.\d+"


class Tool(NamedTuple):
    identity: str
    files: tuple[str, ...]


def identify(session: Session, program: str) -> Tool:
    return session.memo.get(("tool", program), lambda: _identify(session, program))


def confirm(session: Session, programs: Iterable[str]) -> None:
    """Raises if one was replaced during this run, so that a job may have run another than was identified."""
    session.recorder.stamps(path for program in programs for path in identify(session, program).files)


def _identify(session: Session, program: str) -> Tool:
    if not os.path.isabs(program):
        raise Unkeyable(f"clang did not find {program}")
    if os.environ.get("LLD_REPRODUCE"):
        raise Unkeyable("LLD_REPRODUCE asks for a second output")
    variables = [os.environ.get(name, "") for name in _VARIABLES]
    key = key_of("tool", __version__, program, *variables)
    fields = session.store.get(key)
    if fields is None or session.checker.change([fields[0].decode()]):
        files = _loaded_files(program)
        # A library of the same name could appear earlier on the loader's path.
        folders = {*map(os.path.dirname, files), *(variables[0].split(":") if variables[0] else ())}
        folders.add(os.path.join(os.path.dirname(os.path.realpath(program)), "../lib"))
        names = [os.fsencode(os.path.basename(path)) for path in files[1:]]
        contents = [_digest(session, path) for path in files if not _is_system_library(path)]
        taken = session.recorder.stamps([*files, "/etc/ld.so.cache"])
        taken += session.recorder.lookups(sorted(map(os.fsencode, folders)), names).facts
        identity = key_of(*contents, *variables[2:])
        fields = [session.save(taken).encode(), identity.encode(), join_words(files)]
        session.store.put(key, fields)
    session.keyed.append(fields[0].decode())
    return Tool(fields[1].decode(), tuple(split_words(fields[2])))


def _digest(session: Session, path: str) -> bytes:
    """clang and lld load the same 200 MB of LLVM, which is read once."""
    key = ("tool's file", facts.stamp(os.fsencode(path)), os.path.realpath(path))
    return session.memo.get(key, lambda: blake3().update_mmap(path).digest())


def _loaded_files(program: str) -> list[str]:
    with open(program, "rb") as file:
        if file.read(4) != b"\x7fELF":
            raise Unkeyable(f"{program} is a script, so what it runs cannot be known")
    # The loader lists the libraries and exits. A static program runs, and gets a harmless flag.
    listing = process.run([program, "--version"], environment={"LD_TRACE_LOADED_OBJECTS": "1"})
    if listing.status < 0:
        raise Unkeyable(f"{program} was killed while it listed its libraries")
    return [program, *re.findall(r"(?m)^\t(?:\S+ => )?(.*/.*) \(0x", os.fsdecode(listing.stdout))]


def _is_system_library(path: str) -> bool:
    return re.fullmatch(_SYSTEM_LIBRARY, os.path.basename(path)) is not None
