"""What clang's front end knows about one target, found by asking that clang."""

import mmap
import os
import re
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import tools
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.store import digest, key_of

_ATTRIBUTES = ("target-cpu", "target-features")
_SAMPLE = b"""
__attribute__((device)) float declared(float);
__attribute__((global)) void kernel(float *x) { *x = declared(*x); }
"""
_KNOWN_BUILTIN = b"__builtin_amdgcn_s_memtime"


class Profile(NamedTuple):
    attributes: dict[str, str]  # the function attributes that name the target
    shape: str  # the digest of a sample's IR without them: equal where they are all that differs
    values: dict[bytes, bytes]  # each macro defined before the first line, and each available builtin
    redefined: set[bytes]  # those that the command line sets when they are set already


def of(session: Session, run: Run, command: Cc1) -> Profile:
    bare = command._replace(flags=tuple(command.having("code", "language", "target")), source="-")
    tool = tools.identify(session, command.clang)

    def ask() -> list[bytes]:
        questions = b"".join(
            b"#if __has_builtin(%s)\n#define %s\n#endif\n" % (name, name) for name in _builtins(session, tool)
        )
        macros = run(bare.argv("-E", "-dM", "-w"), "probe macros", questions)
        sample = run(bare.argv("-emit-llvm", "-disable-llvm-passes", "-w", "-o", "-"), "probe IR", _SAMPLE)
        pattern = rb'"(%s)"="([^"]+)"' % "|".join(_ATTRIBUTES).encode()
        pairs = sorted(set(re.findall(pattern, sample.stdout)))
        if macros.status or sample.status or len(pairs) != len(_ATTRIBUTES):
            raise Unkeyable("this clang does not name the target in function attributes alone")
        without_paths = re.sub(rb"(?m)^.*!DIFile.*$", b"", sample.stdout)
        return [
            macros.stdout,
            digest(re.sub(pattern, b"", without_paths)).encode(),
            *(value for _, value in pairs),
        ]

    macros, shape, *attributes = session.remembered(
        key_of("profile", __version__, tool.identity, *bare.words), ask
    )
    values = dict(re.findall(rb"#define (\w+)(.*)", macros))
    redefined = set()
    for flag in command.having("macro"):
        name, text = flag.macro, os.fsencode("".join(flag.words))
        redefined.update([name] * (name in values))
        values[name] = values.get(name, b"") + b"\n" + text
    named = dict(zip(_ATTRIBUTES, map(bytes.decode, attributes), strict=True))
    return Profile(named, shape.decode(), values, redefined)


def _builtins(session: Session, tool: tools.Tool) -> list[bytes]:
    """clang has no flag that lists its builtins, but their names stand in its files."""

    def read() -> list[bytes]:
        names: set[bytes] = set()
        for path in tool.files:
            if "clang" in os.path.basename(path):
                with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                    names.update(re.findall(rb"__builtin_amdgcn_\w+", data))
        return sorted(names)

    names = session.remembered(key_of("builtins", tool.identity), read)
    if _KNOWN_BUILTIN not in names:
        raise Unkeyable("this clang's builtins cannot be listed")
    return names
