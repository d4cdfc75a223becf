"""One compiler command line, from its words to its exit status."""

import os
import re
import sys
from collections.abc import Sequence

from amdgpu_driver import atomic, locations, process, settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.jobserver import Jobserver
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.options import invocation as options
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import clang_command
from amdgpu_driver.reuse import command_cache, evidence
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.settings import Settings
from amdgpu_driver.targets import selection
from amdgpu_driver.toolchain.discovery import ToolchainRequest, find_toolchain
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def run(words: Sequence[str], command_key: str, make: Jobserver | None, compiler: str | None = None) -> int:
    """A command without offload work does not return: clang takes over the process."""
    started = evidence.now()
    invocation = options.parse(words, compiler)
    chosen = settings.load({"jobs": invocation.jobs})
    if not invocation.targets and invocation.compiles_hip and chosen.targets:
        asks_machine = invocation.asks_machine or "native" in map(str.lower, chosen.targets)
        invocation = invocation._replace(targets=selection.resolve(chosen.targets), asks_machine=asks_machine)
    selection.check_combination(invocation.targets)
    store = Store(chosen.cache_dir, chosen.cache_size) if chosen.cache else None
    # The entry point has looked in the usual place already.
    if store and chosen.cache_dir != locations.cache_folder() and command_cache.replay(store, command_key):
        return 0
    toolchain = _toolchain(invocation, chosen)
    if reason := clang_command.reason_for_clang_whole(invocation):
        if invocation.explain or invocation.verify:
            say(f"clang runs this command whole: {reason}")
        process.replace_self(clang_command.for_clang_whole(invocation, toolchain))
    try:
        with Scratch() as scratch:
            return _build(invocation, chosen, toolchain, make, store, scratch, command_key, started)
    finally:
        if store:
            store.close()


def say(text: str) -> None:
    _to_stderr(os.fsencode(f"amdgpu-driver: {text}\n"))


def _to_stderr(data: bytes) -> None:
    sys.stderr.buffer.write(data)
    sys.stderr.buffer.flush()


def _toolchain(invocation: Invocation, chosen: Settings) -> HipAmdToolchain:
    uses_device = invocation.compiles_hip and not invocation.is_probe
    request = ToolchainRequest(
        clang=invocation.compiler,
        rocm_path=invocation.last("--rocm-path"),
        hip_path=invocation.last("--hip-path"),
        device_lib_paths=tuple(invocation.values("--rocm-device-lib-path")),
        needs_headers=uses_device and not invocation.has("-nogpuinc", "-nostdinc"),
        needs_device_libraries=uses_device and not invocation.has("-nogpulib", "--hip-device-lib"),
    )
    toolchain = find_toolchain(chosen, request)
    if toolchain.link_problem and clang_command.links_hip(invocation):
        raise DriverError(toolchain.link_problem)
    return toolchain


def _build(
    invocation: Invocation,
    chosen: Settings,
    toolchain: HipAmdToolchain,
    make: Jobserver | None,
    store: Store | None,
    scratch: str,
    command_key: str,
    started: int,
) -> int:
    from amdgpu_driver.planning import listing, planner

    # clang lists its jobs while we import what runs them.
    asking = listing.Question(clang_command.for_listing(invocation, toolchain), scratch)
    try:
        from amdgpu_driver.pipeline import repeat, report
        from amdgpu_driver.pipeline import run as pipeline
    finally:
        listed = asking.answer()
    prints_plan, verbose = invocation.has("-###"), invocation.has("-v")
    opening = os.fsencode(listed.banner * (prints_plan or verbose) + listed.messages)
    _to_stderr(opening)
    if listed.status:
        for target in invocation.targets:
            if re.search(
                rf"(?:invalid target ID '|architecture: '?){re.escape(target)}(?!\w)", listed.messages
            ):
                raise DriverError(selection.unknown_target_message(target))
        if not listed.messages:
            _to_stderr(os.fsencode(listed.banner))
        return max(listed.status, 1)
    plan = planner.plan(invocation, toolchain, listed.commands, scratch, os.getcwd())
    if prints_plan:
        _to_stderr(os.fsencode("".join(listing.show(job.argv, quote_all=True) for job in plan.jobs)))
        return 0

    stdin = sys.stdin.buffer.read() if any(job.source == "-" for job in plan.jobs) else b""
    resources = pipeline.Resources(chosen.jobs, make, store)
    finished = pipeline.run(plan, toolchain, resources, stdin)
    messages = report.messages(finished.results, verbose=verbose)
    _to_stderr(messages)
    if invocation.explain:
        trouble = [store.trouble] if store else ["nothing is reused: the cache is turned off"]
        for note in filter(None, [*trouble, *report.explanation(finished.notes)]):
            say(note)
    if invocation.trace:
        from amdgpu_driver.execution import trace

        atomic.write_output(invocation.trace, trace.chrome_json(finished.spans))
    if finished.succeeded and invocation.verify:
        from amdgpu_driver.pipeline import verify

        say(verify.verify(plan, toolchain, resources, invocation.words, stdin))
    elif finished.succeeded and store and not (invocation.explain or invocation.trace or verbose):
        store.count(f"{command_cache.STAGE} misses")
        consulted = [*chosen.consulted, *toolchain.consulted]
        repeat.record(
            command_key, invocation, plan, finished, opening + messages, consulted, listed.banner, started
        )
    return report.exit_status(finished.results)
