"""Asks clang for every target's jobs at once, and makes one plan of the answers."""

from amdgpu_driver.options.device_inputs import DeviceInput
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import listing, planner
from amdgpu_driver.planning.device_code import chain, commands, request
from amdgpu_driver.planning.jobs import Plan
from amdgpu_driver.planning.listing import Listing
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


class Survey:
    """Asked when made, as a listing.Question is."""

    def __init__(
        self,
        invocation: Invocation,
        sources: tuple[DeviceInput, ...],
        toolchain: HipAmdToolchain,
        scratch: str,
    ) -> None:
        self._invocation, self._scratch = invocation, scratch
        self._requests = request.read(invocation, sources, toolchain, scratch)
        wanted = [commands.for_listing(each) for each in self._requests]
        self._questions = [
            {target: listing.Question(command, scratch) for target, command in own.items()} for own in wanted
        ]
        self._answers: list[dict[str, Listing]] = []

    def answer(self) -> Listing:
        """What clang said, with nothing said twice. The commands are left for `plan`."""
        self._answers = [{target: asked.answer() for target, asked in own.items()} for own in self._questions]
        every = [listed for own in self._answers for listed in own.values()]
        messages = dict.fromkeys(
            line for listed in every for line in listed.messages.splitlines(keepends=True)
        )
        banners = dict.fromkeys(line for listed in every for line in listed.banner.splitlines(keepends=True))
        return Listing(
            (), "".join(messages), "".join(banners), next((x.status for x in every if x.status), 0)
        )

    def plan(self) -> Plan:
        jobs = [
            job
            for each, answers in zip(self._requests, self._answers, strict=True)
            for job in chain.jobs(each, {target: listed.commands for target, listed in answers.items()})
        ]
        return planner.connected(jobs, self._invocation, self._scratch)
