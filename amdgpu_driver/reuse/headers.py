"""Precompiled toolchain headers, shared between files and between drivers.

A file's leading includes give a chain of candidates: clang's HIP wrapper, then the wrapper and the first
include, and so on. A candidate is built when a second compile asks for it, on top of the longest one that
exists. Project code is never in one, and its folders are not searched while one is built.
"""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.files import read_file
from amdgpu_driver.formats import depfile
from amdgpu_driver.planning.cc1 import Cc1, Flag
from amdgpu_driver.reuse import inputs, search_path, source_text, tools
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.inputs import Known
from amdgpu_driver.reuse.leading_includes import WRAPPER, Include
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.store import join_words, key_of, split_words

STAGE = "header"
SOURCE_NAME = b"<stdin>"  # how messages name the text that a header was built from

_NO_PART_OF_A_HEADER = (
    "action",
    "output",
    "dependency",
    "unit",
    "library",
    "fat_binary",
    "display",
    "include",
)
# Most files share these, so a longer header is built in steps that end at them.
_COMMON_ENDS = ("hip/hip_runtime.h",)
_SECONDS_BEFORE_RETRY = 86400
# clang emits a header's `extern "C"` definitions in alphabetical order, which swaps two in the wrapper.
# This host function is never emitted for a GPU, but loading it loads the right one first. The IR is then
# the same with and without the header, and so is the back end's key.
_KEEP_ORDER = """
#ifdef __HIP_DEVICE_COMPILE__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
void __amdgpu_driver_load_first(__typeof__(__cxa_pure_virtual) *) {}
#pragma clang diagnostic pop
#endif
"""


class Header(NamedTuple):
    includes: tuple[str, ...]
    blobs: tuple[str, ...]  # its own file last, after those that it builds on
    known: Known

    def describe(self) -> str:
        return " ".join(f"<{name}>" for name in self.includes) or "clang's HIP wrapper"


def choose(session: Session, run: Run, command: Cc1, leading: Sequence[Include]) -> Header | str:
    """The longest header that this job can use, or why there is none."""
    # The scratch folder has another name each time, and no header of the toolchain's is mapped with it.
    flags = [
        f for f in command.flags if f.role != "prefix_map" or not f.value.startswith(f"{session.scratch}/")
    ]
    # One header serves every value of a passing macro, unless it names that macro.
    passing = [f for f in flags if f.role == "macro" and f.value in session.passing_macros]
    names = {flag.macro for flag in passing}
    # With a header, clang would not warn of a macro that is given twice.
    if passing and leading and len(names) == len(passing):
        lasting = command._replace(flags=tuple(flag for flag in flags if flag not in passing))
        marked = [each._replace(macros_before=each.macros_before | names) for each in leading]
        chain = _Chain(session, run, lasting, marked)
        chosen = chain.choose()
        # clang's wrapper by itself has not been held against the names.
        if not chain.clashes and (isinstance(chosen, str) or chosen.includes):
            return chosen
    return _Chain(session, run, command._replace(flags=tuple(flags)), leading).choose()


class _Chain:
    def __init__(self, session: Session, run: Run, command: Cc1, leading: Sequence[Include]) -> None:
        self._session, self._run, self._leading = session, run, leading
        self._folders = search_path.folders(command, session.hip_include)
        self._has_wrapper = command.values("-include")[:1] == [WRAPPER]
        users = {folder.flag for folder in self._folders if not folder.is_toolchains}
        flags = [flag for flag in command.without(*_NO_PART_OF_A_HEADER).flags if flag not in users]
        flags += [Flag("include", ("-include", WRAPPER))] * self._has_wrapper
        self._command = command._replace(flags=tuple(flags), source="-")
        base = key_of(
            STAGE, __version__, tools.identify(session, command.clang).identity, *self._command.words
        )
        self._names = tuple(include.name for include in leading)
        self._keys = [key_of(base, *self._names[:depth]) for depth in range(len(leading) + 1)]
        self._obstacle = ""
        self.clashes = False  # whether a macro has kept a header from being used

    def choose(self) -> Header | str:
        if any(f.is_toolchains and not os.path.isabs(f.prefix) for f in self._folders):
            return "a toolchain folder is named by a relative path"
        if os.path.exists(WRAPPER):
            return f"the current folder has its own {WRAPPER}"
        store = self._session.store
        best, longest = None, len(self._names)
        for depth in range(longest, -self._has_wrapper, -1):
            header = self._load(depth)
            if header and self._fits(header):
                best = header
                break
            if header:
                longest = depth - 1  # whatever is in its way is in the way of any longer one too
        wanted = self._note_interest(len(best.includes) + 1 if best else int(not self._has_wrapper), longest)
        store.count(f"{STAGE} {'hits' if best else 'misses'}")
        for depth in self._steps(best, wanted):
            header = self._build_once(depth, best)
            if header is None or not self._fits(header):
                break
            best = header
        return best or self._obstacle or "no other compile has asked for these headers yet"

    def _note_interest(self, first: int, last: int) -> int:
        """Marks these candidates as asked for. Returns the longest that was asked for before, or -1."""
        store = self._session.store
        for depth in range(last, first - 1, -1):
            mark = key_of("asked", self._keys[depth])
            if store.get(mark) is not None:
                return depth
            store.put(mark, [])
        return -1

    def _steps(self, base: Header | None, wanted: int) -> list[int]:
        have = len(base.includes) if base else -1
        ends = [depth + 1 for depth, name in enumerate(self._names) if name in _COMMON_ENDS]
        steps = sorted(
            {depth for depth in (*[0] * self._has_wrapper, *ends, wanted) if have < depth <= wanted}
        )
        # Includes that the base has read already would cost a build and save nothing.
        read = set(search_path.names_of(base.known.files, self._folders)) if base and steps else set()
        return [] if base and read.issuperset(self._names[have:wanted]) else steps

    def _load(self, depth: int) -> Header | None:
        store = self._session.store
        fields = store.get(self._keys[depth])
        if fields is None:
            return None
        blobs, evidence, files = map(split_words, fields[:3])
        if self._session.checker.change(evidence) or not all(map(store.has_blob, blobs)):
            return None
        known = Known(tuple(evidence), tuple(files), frozenset(fields[3].split(b"\0")))
        return Header(self._names[:depth], tuple(blobs), known)

    def _fits(self, header: Header) -> bool:
        """Whatever the project did before the include must not be able to reach into it."""
        session = self._session
        if shadows := self._shadows(header.known):
            self._obstacle = f"{os.fsdecode(shadows[0])} has the name of a toolchain header"
            return False
        macros = self._leading[len(header.includes) - 1].macros_before if header.includes else frozenset()
        if not macros:
            return True

        def words() -> list[bytes]:
            texts = (session.recorder.file(path).data for path in header.known.files)
            return [b" ".join(source_text.identifiers(b" ".join(texts)))]

        (text,) = session.remembered(key_of("words", *header.known.evidence), words)
        known = session.memo.get(("words", *header.known.evidence), lambda: frozenset(text.split()))
        clashes = sorted(macro for macro in macros if _may_be_spelt(macro, known))
        self._obstacle = "".join(f"the project sets {macro.decode()} first" for macro in clashes[:1])
        self.clashes |= bool(clashes)
        return not clashes

    def _shadows(self, known: Known) -> list[bytes]:
        """The project's files that clang would have found in place of the header's own."""
        session = self._session
        users = [os.fsencode(folder.prefix) for folder in self._folders if not folder.is_toolchains]
        if not session.recorder.lookups(users, known.names).found:
            return []

        def looked_up() -> list[bytes]:
            """Many names stand in branches that were not taken, such as <omp.h> or <version>."""
            asked = (name for path in known.files for name in session.recorder.scan(path).asked)
            return [*map(os.fsencode, search_path.names_of(known.files, self._folders)), *asked]

        names = session.remembered(key_of("looked up", *known.evidence), looked_up)
        return session.recorder.lookups(users, names).found

    def _build_once(self, depth: int, base: Header | None) -> Header | None:
        """Goes without when another driver is building it: waiting would leave a job slot idle."""
        store = self._session.store
        failed = key_of("failed", self._keys[depth], str(time.time() // _SECONDS_BEFORE_RETRY))
        if fields := store.get(failed):
            self._obstacle = os.fsdecode(fields[0])
            return None
        try:
            if lock := store.claim(self._keys[depth]):
                with lock:
                    return self._load(depth) or self._build(depth, base)
            self._obstacle = "another driver is building it"
        except OSError as error:
            self._obstacle = f"it cannot be stored: {error.strerror}"
        except Unkeyable as reason:
            self._obstacle = str(reason)
            store.put(failed, [os.fsencode(self._obstacle)])
        return None

    def _build(self, depth: int, base: Header | None) -> Header | None:
        session, store = self._session, self._session.store
        output, listed = session.temporary(".pch"), session.temporary(".d")
        base = base or Header((), (), Known())
        # Our evidence goes by contents, so clang is not to refuse the header over a file's date.
        flags = ["-emit-pch", "-fno-pch-timestamp", "-o", output, *use_flags(session, base)]
        flags += ["-dependency-file", listed, "-MT", "x", "-sys-header-deps"]
        text = "".join(f"#include <{name}>\n" for name in self._names[len(base.includes) : depth])
        text += _KEEP_ORDER * (self._has_wrapper and not base.blobs)
        outcome = self._run(self._command.argv(*flags), "precompile headers", text.encode())
        if outcome.status == 0 and outcome.stderr:
            raise Unkeyable("the headers draw warnings, which a precompiled copy would not repeat")
        if outcome.status:
            self._obstacle = "the headers do not compile by themselves"
            return None
        files = tuple(dict.fromkeys([*base.known.files, *depfile.read(read_file(listed), ["x"])]))
        taken = inputs.take(session, self._command, files, base.known)
        if taken.doubt:
            raise Unkeyable(taken.doubt)
        blob = store.put_blob(read_file(output))
        if not store.has_blob(blob):
            self._obstacle = store.trouble
            return None
        known = Known((*base.known.evidence, session.save(taken.facts)), files, taken.names)
        header = Header(self._names[:depth], (*base.blobs, blob), known)
        fields = [*map(join_words, (header.blobs, known.evidence, files)), b"\0".join(known.names)]
        store.put(self._keys[depth], fields)
        return header


def _may_be_spelt(name: bytes, words: frozenset[bytes]) -> bool:
    """Whether the headers hold the name, or the parts that ## would make it from, as in `make_##type##3`."""
    stems = {name, name.rstrip(b"0123456789")}
    cuts = ((stem[:at], stem[at:]) for stem in stems for at in range(1, len(stem)))
    return not words.isdisjoint(stems) or any(left in words and right in words for left, right in cuts)


def use_flags(session: Session, header: Header | None) -> list[str]:
    return ["-include-pch", session.store.path(header.blobs[-1])] if header and header.blobs else []
