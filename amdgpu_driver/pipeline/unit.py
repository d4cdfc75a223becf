"""Compiles the passes of one source with every shortcut that is safe, and falls back where one is not."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from amdgpu_driver import atomic
from amdgpu_driver.execution import diagnostics
from amdgpu_driver.formats import bitcode, depfile, host_object
from amdgpu_driver.formats.reading import FormatError
from amdgpu_driver.once import Memo, Once
from amdgpu_driver.pipeline import back_end, front_end
from amdgpu_driver.pipeline.context import Context, Result, read_file, write_file
from amdgpu_driver.pipeline.front_end import Reading
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.planning.cc1 import Cc1, Flag
from amdgpu_driver.planning.jobs import HOST
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import ledger, pass_cache, search_path
from amdgpu_driver.reuse.evidence import ChangedMeanwhile, Unkeyable
from amdgpu_driver.reuse.pass_cache import Product, Query
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import key_of

if TYPE_CHECKING:
    from amdgpu_driver.reuse.sharing.groups import Member

_TO_IR = (Flag("action", ("-emit-llvm-bc",)), Flag("code", ("-emit-llvm-uselists", "-disable-llvm-passes")))


class _Failed(Exception):
    """A job failed in just the way that it does under clang."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Unit:
    def __init__(self, context: Context, session: Session, passes: Sequence[Pass]) -> None:
        self._context, self._session, self._passes = context, session, passes
        self._memo = Memo()
        self._members = Once(self._group)
        # Once a back end has had something to say, the other targets' are likely to, next time as well.
        self._talks_key = key_of("back end talks", passes[0].job.source, *passes[0].command.values("-cuid"))
        self._back_end_talks = session.store.get(self._talks_key) is not None

    def compile(self, unit_pass: Pass, wait_for_inputs: Callable[[], object]) -> Result | None:
        """Writes the pass's outputs. None means that its jobs must be run as they stand."""
        try:
            found = self._look_up(unit_pass)
            product = found if isinstance(found, Product) else self._make(unit_pass, found)
            output = product.output
            for flag in unit_pass.command.having("fat_binary"):
                wait_for_inputs()
                output = host_object.with_fat_binary(output, read_file(flag.value))
        except _Failed as failure:
            return failure.result
        except (Unkeyable, FormatError, OSError) as reason:
            self._context.note(unit_pass.place, f"compiled the plain way: {reason}")
            return None
        for path in unit_pass.files()[-1:]:
            atomic.write_output(path, output, 0o777 if unit_pass.link else 0o666)
        if unit_pass.job.depfile:
            self._write_depfile(unit_pass, product.files)
        is_repeatable = product.evidence and not (
            unit_pass.link and self._context.plan.results(unit_pass.link)
        )
        outcome = Outcome(stderr=product.messages, seconds=product.seconds)
        return Result(unit_pass.job, outcome, product.evidence if is_repeatable else None)

    def _look_up(self, unit_pass: Pass) -> Product | Query | None:
        """The cached product, or the query under which to record a new one."""

        def look() -> Product | Query | None:
            if "cache" not in self._context.shortcuts:
                return None
            session = self._session
            query = pass_cache.query(session, unit_pass.command, unit_pass.job.target, unit_pass.link_flags)
            found = pass_cache.look_up(session, query)
            stage = "host pass" if unit_pass.job.target == HOST else "device pass"
            if isinstance(found, str):
                session.store.count(f"{stage} misses")
                self._context.note(unit_pass.place, f"cache miss: {found}")
                return query
            session.store.count(f"{stage} hits")
            session.store.count(ledger.MILLISECONDS_SAVED, found.seconds * 1000)
            self._context.note(unit_pass.place, "cache hit: nothing that it reads has changed")
            return found

        return self._memo.get(("look up", unit_pass.place), look)

    def _make(self, unit_pass: Pass, query: Query | None) -> Product:
        made = self._split(unit_pass) if self._is_split(unit_pass) else None
        reading, output, messages, seconds = made or self._fused(unit_pass)
        evidence = front_end.evidence(self._session, reading, (output, messages)) if query else ()
        product = Product(output, messages, reading.files, evidence, seconds)
        if query and evidence:
            pass_cache.record(self._session, query, product)
        elif query:
            self._context.note(unit_pass.place, f"not cached: {reading.doubt}")
        return product

    def _is_split(self, unit_pass: Pass) -> bool:
        shortcuts = self._context.shortcuts
        is_useful = "split" in shortcuts and not shortcuts.isdisjoint(("cache", "share"))
        return is_useful and not unit_pass.no_split and not self._back_end_talks

    def _fused(self, unit_pass: Pass) -> tuple[Reading, bytes, bytes, float]:
        context, session, command = self._context, self._session, unit_pass.command
        if unit_pass.link and (unit_pass.no_split or self._back_end_talks):
            reason = unit_pass.no_split or "its back end prints messages, which need the source"
            context.note(unit_pass.place, f"compiled in one job: {reason}")
        if command.having("fat_binary"):
            placeholder = session.temporary(".hipfb")
            write_file(placeholder, host_object.PLACEHOLDER)
            stand_in = Flag("fat_binary", ("-fcuda-include-gpubinary", placeholder))
            command = command._replace(flags=(*command.without("fat_binary").flags, stand_in))
        for with_header in (True, False):
            reading = front_end.read(context, session, unit_pass, command, with_header=with_header)
            if reading.outcome.status:
                raise _Failed(Result(unit_pass.job, reading.outcome))
            linked, output = back_end.link(context, session, unit_pass, reading.output)
            if not linked.status or not reading.known.files:
                break
        if reading.outcome.stdout or linked.stdout:
            raise Unkeyable("it writes to standard output")
        messages = reading.outcome.stderr + linked.stderr
        if linked.status and unit_pass.link:
            raise _Failed(Result(unit_pass.link, linked._replace(stderr=messages)))
        if self._back_end_talks and unit_pass.link and not messages:
            session.store.drop(self._talks_key)
        return reading, output, messages, reading.outcome.seconds + linked.seconds

    def _split(self, unit_pass: Pass) -> tuple[Reading, bytes, bytes, float] | None:
        """None when the back end's result cannot stand in for clang's."""
        context, session, target = self._context, self._session, unit_pass.job.target
        reading, module = self._module(unit_pass)
        messages = diagnostics.retargeted(reading.outcome.stderr, target)
        if unit_pass.command.action == "-fsyntax-only":
            return reading, b"", messages, reading.outcome.seconds
        key = (
            back_end.key(session, unit_pass, module)
            if reading.inputs and "cache" in context.shortcuts
            else ""
        )
        found = back_end.look_up(session, key) if key else None
        if found:
            context.note(unit_pass.place, "back end reused: its IR has been compiled before")
        elif not self._back_end_talks and (found := back_end.run(context, session, unit_pass, module)):
            if key:
                back_end.record(session, key, *found)
        else:
            self._back_end_talks = True
            session.store.put(self._talks_key, [])
            return None
        return reading, found[0], messages, reading.outcome.seconds + found[1]

    def _module(self, unit_pass: Pass) -> tuple[Reading, bytes]:
        """This target's IR, from its group's front end where it has a group."""
        target = unit_pass.job.target
        if unit_pass is self._candidates()[0]:
            # The first always leads, so it need not wait to hear whom.
            self._members.start()
            self._parse(unit_pass)
        members = self._members()
        member = members.get(target)
        if member and member.leader != target:
            leader = next(other for other in self._passes if other.job.target == member.leader)
            reading = self._parse(leader)
            try:
                if not member.has_leaders_macros and b"expanded from" in reading.outcome.stderr:
                    raise FormatError("its messages quote macros that may differ")
                if not reading.output:
                    return reading, b""
                module = self._memo.get(("module", leader.place), lambda: bitcode.Module(reading.output))
                return reading, module.with_attributes(members[member.leader].attributes, member.attributes)
            except FormatError as reason:
                self._context.note(unit_pass.place, f"needs a front end of its own after all: {reason}")
        reading = self._parse(unit_pass)
        if member and b"/hip/" not in reading.outcome.stderr:
            for proof in member.proofs:
                self._session.store.put(proof, [])
        return reading, reading.output

    def _parse(self, unit_pass: Pass) -> Reading:
        def parse() -> Reading:
            command: Cc1 = unit_pass.command
            if command.action != "-fsyntax-only":
                command = command._replace(flags=(*command.without("action", "library").flags, *_TO_IR))
            return front_end.read(self._context, self._session, unit_pass, command, with_header=True)

        reading = self._memo.get(("parse", unit_pass.place), parse)
        if reading.outcome.status:
            # The leader comes first in the plan, so its failure is the one that is reported.
            raise _Failed(Result(unit_pass.job, reading.outcome))
        return reading

    def _candidates(self) -> list[Pass]:
        """The passes that need a front end and could share one."""

        def find() -> list[Pass]:
            return [p for p in self._passes if not p.no_split and not isinstance(self._look_up(p), Product)]

        return self._memo.get("candidates", find)

    def _group(self) -> "dict[str, Member]":
        context, candidates = self._context, self._candidates()
        if len(candidates) < 2 or "share" not in context.shortcuts:
            return {}
        from amdgpu_driver.reuse.sharing import groups

        first = candidates[0]
        try:
            commands = {candidate.job.target: candidate.command for candidate in candidates}
            if context.toolchain.clang_major not in groups.CLANG_VERSIONS:
                raise Unkeyable(f"clang {context.toolchain.clang_major} may ask about the target in new ways")
            if len(commands) != len(candidates):
                raise Unkeyable("the source is named twice")
            found = groups.find(self._session, context.runner(first.place), commands)
        except ChangedMeanwhile:
            raise
        except Unkeyable as reason:
            context.note(first.place, f"no front end is shared: {reason}", for_all_targets=True)
            return {}
        context.note(first.place, found.describe(), for_all_targets=True)
        return found.members

    def _write_depfile(self, unit_pass: Pass, files: Sequence[str]) -> None:
        command = unit_pass.command
        if not command.has("-sys-header-deps"):
            folders = search_path.folders(command, self._session.hip_include)
            files = search_path.without_system_headers(files, folders, files[0])
        write_file(unit_pass.job.depfile, depfile.write(command.values("-MT"), files))
