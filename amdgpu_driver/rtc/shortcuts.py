"""Gives a request's jobs the precompiled prelude, and gathers the evidence that their result rests on.

The text is in the program's key, and its files are gone after the run, so it has no part in the evidence.
"""

import os
from collections.abc import Sequence

from amdgpu_driver import process
from amdgpu_driver.formats import depfile
from amdgpu_driver.once import side_by_side
from amdgpu_driver.pipeline import passes
from amdgpu_driver.pipeline.context import enabled_shortcuts, read_file
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.planning.cc1 import Cc1, Flag
from amdgpu_driver.planning.jobs import Kind, Plan
from amdgpu_driver.reuse import headers, inputs, pass_cache, tools
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.headers import Header
from amdgpu_driver.reuse.leading_includes import Include
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.rtc import planning, prelude
from amdgpu_driver.rtc.planning import Planned
from amdgpu_driver.rtc.request import PRELUDE, Request


class Shortcuts:
    def __init__(self, request: Request, planned: Planned, store: Store | None) -> None:
        self._request, self._planned = request, planned
        self._folder = planning.text_folder(planned.plan.scratch)
        jobs = planned.plan.jobs
        found = [passes.find(planned.plan, at) for at, job in enumerate(jobs) if job.source]
        self._passes = [each for each in found if isinstance(each, Pass)]
        self._headers: dict[int, Header] = {}
        self._session = None
        if store and len(found) == len(self._passes):
            self._session = Session.begin(store, planned.plan.scratch, planned.toolchain.hip_include)

    def plan(self, *, with_header: bool) -> Plan:
        session, jobs = self._session, list(self._planned.plan.jobs)
        if session is None:
            return self._planned.plan
        wanted = self._passes if with_header and "pch" in enabled_shortcuts() else []
        chosen = side_by_side(lambda each: (each.place, self._header(session, each)), wanted)
        self._headers = {place: header for place, header in chosen if header}
        for each in self._passes:
            flags = headers.use_flags(session, self._headers.get(each.place))
            flags += ["-dependency-file", _depfile(each), "-MT", "x", "-sys-header-deps"]
            jobs[each.place] = each.job._replace(argv=tuple(each.command.argv(*flags)))
        return self._planned.plan._replace(jobs=tuple(jobs))

    def may_have_changed(self, messages: bytes, succeeded: bool) -> bool:
        """Whether the run is to be done again without headers, for clang's own messages."""
        return bool(self._headers) and (not succeeded or headers.SOURCE_NAME in messages)

    def evidence(self) -> tuple[str, ...]:
        """Empty when the result must not be cached."""
        session, planned = self._session, self._planned
        if session is None or not planned.evidence or "cache" not in enabled_shortcuts():
            return ()
        try:
            for each in self._passes:
                pass_cache.contents_of(session, each.command, each.link_flags)
            for job in planned.plan.jobs:
                is_other_tool = job.kind in (Kind.DEVICE_LINK, Kind.TOOL)
                if is_other_tool and not any(job is each.link for each in self._passes):
                    if not all(word == "-o" or planned.plan.is_intermediate(word) for word in job.argv[1:]):
                        raise Unkeyable("a job may read files that are not known")
                    tools.identify(session, job.argv[0])
                if job.kind is Kind.SPIRV and planned.toolchain.spirv_translator:
                    tools.identify(session, planned.toolchain.spirv_translator)
            own = [key for each in self._passes for key in self._read_by(session, each)]
            library = session.save(session.recorder.stamps([prelude.library(planned.toolchain)]))
        except Unkeyable:
            return ()
        return tuple(dict.fromkeys([planned.evidence, library, *session.keyed, *own]))

    def _header(self, session: Session, unit_pass: Pass) -> Header | None:
        command = unit_pass.command.without("prefix_map")
        if unit_pass.no_header or PRELUDE not in command.values("-include"):
            return None
        # Generators vary -D from kernel to kernel. One header serves all, unless it names such a macro.
        given = {*self._request.options.values("-D"), *self._request.options.values("-U")}
        shared = tuple(flag for flag in command.flags if flag.role != "macro" or flag.value not in given)
        names = frozenset(os.fsencode(macro).partition(b"=")[0].partition(b"(")[0] for macro in given)
        choices = [(command._replace(flags=shared), names), *[(command, frozenset())] * bool(given)]
        try:
            for choice, macros in choices:
                header = headers.choose(session, _run, choice, [Include(PRELUDE, macros)])
                if isinstance(header, Header) and header.includes:
                    return header
        except Unkeyable:
            pass
        return None

    def _read_by(self, session: Session, unit_pass: Pass) -> list[str]:
        header = self._headers.get(unit_pass.place)
        known = header.known if header else inputs.Known()
        listed = depfile.read(read_file(_depfile(unit_pass)), ["x"])
        files = [path for path in listed if not os.path.normpath(path).startswith(self._folder)]
        taken = inputs.take(session, self._with_text_as_flag(unit_pass.command), files, known)
        if taken.doubt:
            raise Unkeyable(taken.doubt)
        return [*known.evidence, session.save(taken.facts)]

    def _with_text_as_flag(self, command: Cc1) -> Cc1:
        """The values of -D are searched for header names and for __TIME__, just as the text must be."""
        flags = [flag for flag in command.flags if not flag.value.startswith(self._folder)]
        text = Flag("macro", ("-D", f"TEXT=\n{os.fsdecode(self._request.text)}"))
        return command._replace(flags=(*flags, text))


def _depfile(unit_pass: Pass) -> str:
    return f"{unit_pass.job.outputs[0]}.d"


def _run(argv: Sequence[str], label: str, stdin: bytes = b"") -> process.Outcome:
    return process.run(argv, stdin)
