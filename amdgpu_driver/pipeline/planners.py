"""Chooses what makes a command's Plan. A new kind of input adds a planner, and a line to `choose`."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.options import runtimes
from amdgpu_driver.options.device_inputs import DeviceInput
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.pipeline.console import Console
from amdgpu_driver.pipeline.resolution import Command
from amdgpu_driver.planning import clang_command
from amdgpu_driver.planning.jobs import Plan
from amdgpu_driver.reuse.store import Store, key_of
from amdgpu_driver.targets import selection
from amdgpu_driver.targets.processors import SPIRV
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

if TYPE_CHECKING:
    from amdgpu_driver.planning.listing import Listing
    from amdgpu_driver.toolchain.hip_nvidia import HipNvidiaToolchain

_OLDEST_CLANG = 19


class Desk(NamedTuple):
    """What a planner has to hand."""

    scratch: str
    console: Console
    head_start: HeadStart
    store: Store | None
    command_key: str | None


class Planned(NamedTuple):
    plan: Plan
    banner: str = ""  # clang's, which names the configuration files that shaped the plan
    # Given evidence for what the plan came from, it stores what will save time in making it again.
    keep: Callable[[str], None] | None = None


# It returns an exit status where it has said why there is no plan.
Planner = Callable[[Invocation, HipAmdToolchain, Desk], Planned | int]


def choose(command: Command, toolchain: HipAmdToolchain) -> Planner | str:
    """The planner, or why clang runs this command whole."""
    invocation, planner = command.invocation, _for_hip_runtime(command, toolchain)
    has_device_code = command.sources or (invocation.compiles_hip and not invocation.is_probe)
    if invocation.runtime != runtimes.HSA or not has_device_code:
        return planner
    from amdgpu_driver.planning import bare_objects

    if isinstance(planner, str):
        raise bare_objects.refusal(planner)
    bare_objects.check(invocation)
    return partial(_for_hsa_runtime, planner)


def for_nvcc(invocation: Invocation, toolchain: "HipNvidiaToolchain", desk: Desk) -> Planned | int:
    from amdgpu_driver.planning import nvcc

    if invocation.explain:
        desk.console.say(f"nvcc compiles this: {toolchain}")
    return Planned(nvcc.plan(invocation, toolchain, desk.scratch))


def _for_hsa_runtime(
    planner: Planner, invocation: Invocation, toolchain: HipAmdToolchain, desk: Desk
) -> Planned | int:
    from amdgpu_driver.planning import bare_objects

    planned = planner(invocation, toolchain, desk)
    if isinstance(planned, int):
        return planned
    return planned._replace(plan=bare_objects.instead_of_bundles(planned.plan, invocation))


def _for_hip_runtime(command: Command, toolchain: HipAmdToolchain) -> Planner | str:
    if toolchain.clang_major < _OLDEST_CLANG:
        return f"clang {toolchain.clang_major} is older than any that this driver plans for"
    if command.sources:
        return partial(_from_device_inputs, command.sources)
    if command.lacks_device_link and not command.invocation.has("--offload-new-driver"):
        return from_clangs_listing  # so that we see the linker's complaint, and can name the cure
    return clang_command.reason_for_clang_whole(command.invocation) or from_clangs_listing


def from_clangs_listing(invocation: Invocation, toolchain: HipAmdToolchain, desk: Desk) -> Planned | int:
    if toolchain.clang_major < 20 and SPIRV in invocation.targets and len(invocation.targets) > 1:
        raise DriverError(
            f"clang {toolchain.clang_major} cannot build {SPIRV} together with other targets: "
            "build it alone, or use clang 20 or newer"
        )
    listed, keep = _listing(invocation, clang_command.for_listing(invocation, toolchain), desk)
    if status := _pass_on(listed, invocation, desk.console):
        return status
    from amdgpu_driver.planning import planner

    plan = planner.plan(invocation, toolchain, listed.commands, desk.scratch, os.getcwd(), listed.wrapper)
    return Planned(plan, listed.banner, keep)


def _listing(
    invocation: Invocation, question: list[str], desk: Desk
) -> "tuple[Listing, Callable[[str], None] | None]":
    """While clang starts, we import what runs its jobs."""
    from amdgpu_driver.planning import listing
    from amdgpu_driver.reuse import listing_cache

    key = key_of("listing", desk.command_key or "", *question)
    store = desk.store if desk.command_key and _names_only_sources(invocation) else None
    if store and (recalled := listing_cache.look_up(store, key, desk.scratch)):
        # The command has run before and has not been replayed, so there will be something to compile.
        for busy, job in enumerate([job for job in recalled.listing.commands if "-cc1" in job[1:2]][:2]):
            desk.head_start.give(job, busy)
        return recalled.listing, None
    asking = listing.Question(question, desk.scratch)
    try:
        import amdgpu_driver.pipeline.run
        import amdgpu_driver.pipeline.steps  # noqa: F401
    finally:
        listed = asking.answer()
    return listed, partial(listing_cache.record, store, key, desk.scratch, listed) if store else None


def _names_only_sources(invocation: Invocation) -> bool:
    """clang's driver looks into objects, and checks that sources and sanitizers' lists exist."""
    are_there = all(source.language == "hip" and os.path.isfile(source.path) for source in invocation.inputs)
    return are_there and not invocation.links and not invocation.word_starting_with(["-fsanitize"])


def _from_device_inputs(
    sources: tuple[DeviceInput, ...],
    invocation: Invocation,
    toolchain: HipAmdToolchain,
    desk: Desk,
) -> Planned | int:
    from amdgpu_driver.planning.device_code.survey import Survey

    survey = Survey(invocation, sources, toolchain, desk.scratch)
    listed = survey.answer()
    return _pass_on(listed, invocation, desk.console) or Planned(survey.plan(), listed.banner)


def _pass_on(listed: "Listing", invocation: Invocation, console: Console) -> int:
    """Shows what clang said, and returns its exit status."""
    from amdgpu_driver.planning import fat_binary_wrapper

    shows_banner = invocation.has("-###", "-v") or (listed.status and not listed.messages)
    wrapper = listed.wrapper * invocation.has(fat_binary_wrapper.FLAG)
    console.write(os.fsencode((listed.banner if shows_banner else "") + listed.messages + wrapper))
    if listed.status:
        for target in invocation.targets:
            if re.search(
                rf"(?:invalid target ID '|architecture: '?){re.escape(target)}(?!\w)", listed.messages
            ):
                raise DriverError(selection.unknown_target_message(target))
        return max(listed.status, 1)
    return 0
