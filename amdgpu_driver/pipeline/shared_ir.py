"""Each target's IR for one source, from as few front ends as the evidence allows."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from amdgpu_driver.execution.executor import Declined
from amdgpu_driver.formats.reading import FormatError
from amdgpu_driver.once import Memo, Once
from amdgpu_driver.pipeline import front_end
from amdgpu_driver.pipeline.context import FRONT, IDLE, Context, JobFailed, Result, Runner
from amdgpu_driver.pipeline.front_end import Reading
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.planning.cc1 import Flag
from amdgpu_driver.reuse.evidence import ChangedMeanwhile, Unkeyable
from amdgpu_driver.reuse.session import Session

if TYPE_CHECKING:
    from amdgpu_driver.reuse.sharing.groups import Member

_TO_IR = (Flag("action", ("-emit-llvm-bc",)), Flag("code", ("-emit-llvm-uselists", "-disable-llvm-passes")))


class SharedIr:
    def __init__(self, context: Context, session: Session, wanted: Callable[[], Sequence[Pass]]) -> None:
        """`wanted` gives the passes that will ask, in the plan's order."""
        self._context, self._session = context, session
        self._wanted, self._members, self._memo = Once(wanted), Once(self._group), Memo()

    def of(self, unit_pass: Pass) -> Reading:
        """As the target's own front end would have given it: IR as the output, and its messages."""
        if unit_pass is self._wanted()[0]:
            # The first always leads, so it need not wait to hear whom.
            self._members.start()
            self.parse(unit_pass)
        member = self._members().get(unit_pass.job.target)
        if member is None:
            return self.parse(unit_pass)
        if member.leader_once_proven:
            if own := self._memo.get(("prove", unit_pass.place), partial(self._prove, unit_pass, member)):
                return own
            member = member._replace(leader=member.leader_once_proven)
        if member.leader != unit_pass.job.target:
            try:
                return self._from_leader(unit_pass, member)
            except FormatError as reason:
                self._context.note(unit_pass.place, f"needs a front end of its own after all: {reason}")
        return self._as_proof(self.parse(unit_pass), member)

    def parse(self, unit_pass: Pass) -> Reading:
        """The target's own front end."""
        return self._memo.get(unit_pass.place, lambda: self._read(unit_pass, with_header=True))

    def _read(self, unit_pass: Pass, *, with_header: bool, runner: Runner | None = None) -> Reading:
        context, command = self._context, unit_pass.command
        if command.action != "-fsyntax-only":
            command = command._replace(flags=(*command.without("action", "library").flags, *_TO_IR))
        reading = front_end.read(
            context, self._session, unit_pass, command, with_header=with_header, runner=runner
        )
        if reading.outcome.status:
            # A leader comes first in the plan, so its failure is the one that is reported.
            raise JobFailed(Result(unit_pass.job, reading.outcome))
        return reading

    def _prove(self, unit_pass: Pass, member: "Member") -> Reading | None:
        """None when another compile has proved its branches meanwhile.

        Drivers that start together all need the same proofs. One that another is working on is put off
        until there is nothing else to do, and is never waited for.
        """
        store = self._session.store
        with contextlib.ExitStack() as held:

            def is_unproven() -> bool:
                return any(store.get(proof) is None for proof in member.proofs)

            def is_ours() -> bool:
                try:
                    lock = is_unproven() and store.claim(f"proof {unit_pass.job.target}")
                except OSError:
                    return True
                return bool(lock and held.enter_context(lock))

            for urgency, is_wanted in ((FRONT, is_ours), (IDLE, is_unproven)):
                runner = self._context.runner(unit_pass.place, urgency)._replace(is_wanted=is_wanted)
                with contextlib.suppress(Declined):
                    # A header is not worth building for a target that will follow another from now on.
                    return self._as_proof(self._read(unit_pass, with_header=False, runner=runner), member)
        self._context.note(unit_pass.place, "shares a front end after all: its branches have been compiled")
        return None

    def _as_proof(self, reading: Reading, member: "Member") -> Reading:
        if b"/hip/" not in reading.outcome.stderr:
            for proof in member.proofs:
                self._session.store.put(proof, [])
        return reading

    def _from_leader(self, unit_pass: Pass, member: "Member") -> Reading:
        from amdgpu_driver.execution import diagnostics
        from amdgpu_driver.formats import bitcode

        leader = next(other for other in self._wanted() if other.job.target == member.leader)
        reading = self.of(leader)
        messages = reading.outcome.stderr
        outcome = reading.outcome._replace(stderr=diagnostics.retargeted(messages, unit_pass.job.target))
        if not reading.output:
            return reading._replace(outcome=outcome)
        module = self._memo.get(member.leader, lambda: bitcode.Module(reading.output))
        output = module.with_attributes(self._members()[member.leader].attributes, member.attributes)
        return reading._replace(outcome=outcome, output=output)

    def _group(self) -> "dict[str, Member]":
        context, wanted = self._context, self._wanted()
        if len(wanted) < 2 or "share" not in context.shortcuts:
            return {}
        from amdgpu_driver.reuse.sharing import groups

        place, version = wanted[0].place, context.amd_toolchain.clang_major
        commands = {unit_pass.job.target: unit_pass.command for unit_pass in wanted}
        try:
            if version not in groups.CLANG_VERSIONS:
                raise Unkeyable(f"clang {version} may ask about the target in ways that are not covered")
            if len(commands) != len(wanted):
                raise Unkeyable("the source is named twice")
            found = groups.find(self._session, context.runner(place), commands)
        except ChangedMeanwhile:
            raise
        except Unkeyable as reason:
            context.note(place, f"no front end is shared: {reason}", for_all_targets=True)
            return {}
        context.note(place, found.describe(), for_all_targets=True)
        return found.members
