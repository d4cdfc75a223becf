"""Preprocesses a unit as few times as will show how it differs between targets.

A target that agrees with an observed one on every name that was touched would take the same steps, so
it needs no pass of its own. When only HIP's headers touched any, how they differ is remembered, and the
next unit that includes them the same way needs a single pass.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.reuse import search_path, source_text, tools
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.sharing import macros, pragmas, variation, views
from amdgpu_driver.reuse.sharing.profiles import Profile
from amdgpu_driver.reuse.sharing.variation import Classes, Variation, classes_of, refined
from amdgpu_driver.reuse.sharing.views import ANY_NAME, View
from amdgpu_driver.reuse.store import key_of

# A unit that spells out the target's name will differ for each, so looking further would waste time.
_TARGETS_OWN_NAME = (b"__amdgcn_processor__", b"__amdgcn_target_id__")
_NOT_CODE = rb"""(?s)'\\?"'|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/"""


class Survey(NamedTuple):
    views: list[View]  # for each target; HIP's headers in them may be another target's
    library: list[bytes]  # HIP's headers
    variation: Variation
    touched: dict[bytes, Classes]  # the macros and builtins that were touched outside them


class Split(NamedTuple):
    """The survey was given up, as these classes are all but certain to differ."""

    reason: bytes
    classes: Classes


def take(session: Session, run: Run, commands: Sequence[Cc1], profiles: Sequence[Profile]) -> Survey | Split:
    return _Surveyor(session, run, commands, profiles).take()


class _Surveyor:
    def __init__(
        self, session: Session, run: Run, commands: Sequence[Cc1], profiles: Sequence[Profile]
    ) -> None:
        self._session, self._run, self._commands = session, run, commands
        differing = {name for p in profiles[1:] for name, _ in p.values.items() ^ profiles[0].values.items()}
        self._predefined = {
            name: classes_of(p.values.get(name) for p in profiles) for name in sorted(differing)
        }
        # Defining a macro again draws a warning, even if nothing uses it.
        self._redefined = {name for p in profiles for name in p.redefined} & differing
        self._apart = tuple(range(len(commands)))
        tool = tools.identify(session, commands[0].clang).identity
        self._derived_key = key_of("derived macros", __version__, tool, session.hip_include)
        self._derived = set(session.store.get(self._derived_key) or ()) - differing
        values = [repr([p.values.get(name) for p in profiles]) for name in self._predefined]
        self._targets_key = key_of(__version__, tool, *self._predefined, *values)

    def take(self) -> Survey | Split:
        first = self._observe(0)
        touched = self._touched_outside([first])
        for name in _TARGETS_OWN_NAME:
            if name in touched:
                return Split(name, touched[name])
        asking = self._project_headers_that_ask(first)
        split_key = key_of("split", self._targets_key, *asking.values())
        if asking and (entry := self._session.store.get(split_key)):
            return Split(entry[0], tuple(entry[1]))
        library = [path for path in first.files if self._is_library(path)]
        key = "" if touched else self._library_key(first, library)
        if key and (known := self._recall(key, first)):
            return Survey([first] * len(self._commands), library, known, {})

        seen = [first] * len(self._commands)
        left = self._unlike(0, first, range(1, len(seen)))
        while left:
            view = self._observe(left[0])
            for index in left:
                seen[index] = view
            left = self._unlike(left[0], view, left[1:])
        distinct = list({id(view): view for view in seen}.values())
        library = list(
            dict.fromkeys(path for view in distinct for path in view.files if self._is_library(path))
        )
        # A header whose own tokens differ will split the next unit too. Keeping targets apart is always safe.
        by_header = {path: classes_of(variation.canonical_texts(seen, path)) for path in asking}
        if differing := [path for path in asking if any(by_header[path])]:
            classes = bytes(refined(*by_header.values()))
            self._session.store.put(split_key, [b"the text of " + differing[0], classes])
        builtins = {
            name: classes for name, classes in self._predefined.items() if name.startswith(b"__builtin_")
        }
        found = variation.find(seen, library, builtins)
        if key:
            self._remember(key, distinct, library, found)
        return Survey(seen, library, found, self._touched_outside(distinct))

    def _observe(self, index: int) -> View:
        command = self._commands[index]
        view = views.observe(self._session, self._run, command, self._predefined.keys() | self._derived)
        # -D flags come before the poison, so a name in one of their values goes unreported.
        values = b" ".join(os.fsencode(flag.words[-1]).partition(b"=")[2] for flag in command.having("macro"))
        named = source_text.identifiers(values) & (self._predefined.keys() | self._derived)
        return view._replace(uses=view.uses | {(b"<command line>", name) for name in named | self._redefined})

    def _unlike(self, observed: int, view: View, others: Sequence[int]) -> list[int]:
        """Those of `others` that disagree with `observed` on some name that it touched."""
        names = {name for _, name in view.uses}
        touched = [
            classes for name, classes in self._predefined.items() if name in names or ANY_NAME in names
        ]
        classes = refined(*touched) if touched else (0,) * len(self._commands)
        return [index for index in others if classes[index] != classes[observed]]

    def _touched_outside(self, seen: Sequence[View]) -> dict[bytes, Classes]:
        names = {name for view in seen for path, name in view.uses if not self._is_library(path)}
        return {name: self._predefined.get(name, self._apart) for name in sorted(names)}

    def _project_headers_that_ask(self, view: View) -> dict[bytes, str]:
        """Those that touched a name, each with its digest."""
        paths = {path for path, _ in view.uses if not (self._is_library(path) or path.startswith(b"<"))}
        paths.discard(os.fsencode(self._commands[0].source))
        return {path: self._session.recorder.file(os.fsdecode(path)).digest for path in sorted(paths)}

    def _is_library(self, path: bytes) -> bool:
        if b"/hip/" not in path or not self._session.hip_include:
            return False
        folder = search_path.real_path(os.path.dirname(os.fsdecode(path)))
        return f"{folder}/".startswith(search_path.real_path(f"{self._session.hip_include}/hip") + "/")

    def _library_key(self, view: View, library: Sequence[bytes]) -> str:
        """The headers as they are on disk, with every target's branches, and as this target saw them."""
        on_disk = [self._session.recorder.file(os.fsdecode(path)).digest for path in library]
        tokens = views.text_of(segment for path in library for segment in view.files[path]).translate(
            None, b" \t\n"
        )
        systems = bytes(b"3" in view.files[path][0].flags for path in library)
        return key_of("variation", self._targets_key, *on_disk, tokens, systems, *view.messages)

    def _recall(self, key: str, view: View) -> Variation | None:
        fields = self._session.store.get(key)
        if fields is None or not self._derived.issuperset(fields[0].split()):
            return None
        entry = self._session.store.get(self._context_key(key, view, fields[1].split(), fields[2:]))
        if entry is None:
            return None
        names, always, variants = json.loads(entry[0])
        names, always = ({os.fsencode(name): tuple(row) for name, row in t.items()} for t in (names, always))
        return Variation(names, always, variants)

    def _remember(self, key: str, seen: Sequence[View], library: Sequence[bytes], found: Variation) -> None:
        first, store = seen[0], self._session.store
        derived = macros.varying(seen, self._predefined)
        sensitive = [
            path
            for path in library
            if any(view.files.get(path) != first.files.get(path) or path in dict(view.uses) for view in seen)
        ]
        varying = derived | self._predefined.keys()
        words = set().union(*(self._unseen_words(first, path, varying) for path in sensitive))
        # These would carry a difference out of HIP's headers by another way than a macro or a name.
        leaks = b"__COUNTER__" in words or pragmas.hidden_in(first).macros & varying
        if leaks or any(view.order() != first.order() or view.messages != first.messages for view in seen):
            return
        # Only what HIP's headers define is worth watching in other units.
        derived &= macros.bodies(
            views.text_of(s for view in seen for p in library for s in view.files[p])
        ).keys()
        store.put(self._derived_key, sorted(derived.union(store.get(self._derived_key) or ())))
        store.put(key, [b" ".join(derived), b" ".join(words), *sensitive])
        tables = [
            {os.fsdecode(name): row for name, row in table.items()} for table in (found.names, found.always)
        ]
        store.put(
            self._context_key(key, first, words, sensitive), [json.dumps([*tables, found.variants]).encode()]
        )

    def _unseen_words(self, view: View, path: bytes, varying: set[bytes]) -> set[bytes]:
        """The words of a header that may matter to another target although `view` shows no trace of them.

        A line that gave tokens here, and names no varying macro, gives the same tokens to every target.
        """
        data = self._session.recorder.file(os.fsdecode(path)).data
        source = re.sub(_NOT_CODE, lambda match: b" " + b"\n" * match[0].count(b"\n"), data)
        shown = {
            number
            for segment in view.files[path]
            for number, line in enumerate(segment.text.split(b"\n")[1:], segment.line)
            if line.strip() and not line.startswith(b"#")
        }
        is_read_once = sum(segment.flags.startswith(b" 1") for segment in view.files[path]) == 1
        words: set[bytes] = set()
        for number, line in enumerate(source.splitlines(), 1):
            own = source_text.identifiers(line)
            if not (is_read_once and number in shown and own.isdisjoint(varying)):
                words |= own
        return words

    def _context_key(self, key: str, view: View, words: Iterable[bytes], sensitive: Sequence[bytes]) -> str:
        """What those words mean as macros, at each point where one of the `sensitive` files is being read."""
        last = max((at for at, segment in enumerate(view.segments) if segment.path in sensitive), default=0)
        before = view.segments[: last + 1]
        relevant = macros.reachable(macros.bodies(views.text_of(before)), words)
        context: list[bytes] = []
        defined: dict[bytes, bytes] = {}
        last_seen = dict(defined)
        for segment in before:
            if segment.path in sensitive and defined != last_seen:
                context += [b"%s:%d" % (segment.path, segment.line), *sorted(defined.values())]
                last_seen = dict(defined)
            for line, name in views.definition_lines(segment.text) if b"\n#" in segment.text else ():
                if name in relevant and line.startswith(b"\n#define"):
                    defined[name] = line
                else:
                    defined.pop(name, None)
        return key_of(key, b"\n".join(context))
