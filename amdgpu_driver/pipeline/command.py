"""One compiler command line, from its words to its exit status."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TypeVar

from amdgpu_driver import atomic, locations, process
from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.execution.jobserver import Jobserver
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.options import hipcc, personality, response_files
from amdgpu_driver.options import invocation as options
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.pipeline import planners, resolution
from amdgpu_driver.pipeline.console import Console
from amdgpu_driver.pipeline.planners import Desk, Planned
from amdgpu_driver.pipeline.resolution import Command
from amdgpu_driver.planning import clang_command
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import command_cache, facts
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

if TYPE_CHECKING:
    from amdgpu_driver.pipeline.context import Toolchain

_Tools = TypeVar("_Tools", bound="Toolchain")


class _Caller(NamedTuple):
    """What differs between the command line and a call from Python."""

    console: Console
    started: int  # before anything was read
    make: Jobserver | None = None
    command_key: str | None = None  # to record the whole command under
    stdin: bytes | None = None  # None means this process's own


def run(words: Sequence[str], command_key: str, make: Jobserver | None, shim: str = "") -> int:
    """As a program. A command without offload work does not return: clang takes over the process."""
    caller = _Caller(Console(is_shown=True), facts.now(), make, command_key)
    atomic.remember_outputs()
    who, rest = personality.detect(words, shim)
    if who.is_foreign:
        process.replace_self(rest)
    command = _resolve(options.parse(rest, who), caller.console)
    invocation = command.invocation
    if resolution.is_for_nvcc(command):
        return 0 if _is_replayed(command, command_key) else _by_nvcc(command, caller)
    if invocation.compiler and _has_nothing_for_us(invocation):
        _hand_over(clang_command.as_typed(invocation, invocation.compiler))
    if invocation.has("--version") or (who.is_hipcc and invocation.has(*hipcc.table()["questions"])):
        from amdgpu_driver.pipeline import answers

        return answers.give(command)
    if _is_replayed(command, command_key):
        return 0
    toolchain = resolution.toolchain_for(command)
    if who.is_hipcc and hipcc.verbosity():
        from amdgpu_driver.pipeline import answers

        answers.narrate_hipcc(rest, invocation, toolchain)
        caller = caller._replace(command_key=None)  # a repeat would not print this
    planner = planners.choose(command, toolchain)
    if isinstance(planner, str):
        if invocation.explain or invocation.verify or invocation.trace:
            caller.console.say(f"clang runs this command whole: {planner}")
        _hand_over(clang_command.for_clang_whole(invocation, toolchain))
    return _build(command, toolchain, planner, caller)


def capture(words: Sequence[str], stdin: bytes = b"") -> Outcome:
    """From Python, in any thread: the exit status, and the messages as `stderr`. Name the output with -o.

    A mistake in the words themselves, or in the toolchain, is raised as a DriverError.
    """
    caller = _Caller(Console(is_shown=False), facts.now(), stdin=stdin)
    who, rest = personality.detect(words)
    if who.is_foreign:
        return process.run(rest, stdin)
    command = _resolve(options.parse(rest, who), caller.console)
    if resolution.is_for_nvcc(command):
        return Outcome(_by_nvcc(command, caller), stderr=caller.console.messages)
    toolchain = resolution.toolchain_for(command)
    planner = planners.choose(command, toolchain)
    if isinstance(planner, str):
        outcome = process.run(clang_command.for_clang_whole(command.invocation, toolchain), stdin)
        return outcome._replace(stderr=caller.console.messages + outcome.stderr)
    status = _build(command, toolchain, planner, caller)
    return Outcome(status, stderr=caller.console.messages)


def _resolve(invocation: Invocation, console: Console) -> Command:
    if invocation.trace:
        from amdgpu_driver.execution import trace

        trace.check_destination(invocation.trace)
    command = resolution.resolve(invocation)
    for warning in invocation.warnings:
        console.say(f"warning: {warning}")
    for note in command.notes if invocation.explain else ():
        console.say(note)
    return command


def _is_replayed(command: Command, command_key: str) -> bool:
    """The entry point has looked in the usual place already."""
    chosen = command.settings
    is_elsewhere = chosen.cache and chosen.cache_dir != locations.cache_folder()
    return is_elsewhere and command_cache.replay(Store(chosen.cache_dir, chosen.cache_size), command_key)


def _by_nvcc(command: Command, caller: _Caller) -> int:
    return _build(command, resolution.nvidia_toolchain_for(command), planners.for_nvcc, caller)


def _has_nothing_for_us(invocation: Invocation) -> bool:
    is_hip = invocation.compiles_hip or invocation.links_device_code or clang_command.links_hip(invocation)
    return not (is_hip or invocation.explain or invocation.verify or invocation.trace)


def _hand_over(argv: Sequence[str]) -> NoReturn:
    if response_files.is_needed(argv):
        # A file in memory, since nobody will be left to remove one.
        with open(os.memfd_create("arguments", 0), "wb", closefd=False) as file:
            file.write(response_files.join(argv[1:]))
            argv = [argv[0], f"@/proc/self/fd/{file.fileno()}"]
    process.replace_self(argv)


def _build(
    command: Command,
    toolchain: _Tools,
    planner: Callable[[Invocation, _Tools, Desk], Planned | int],
    caller: _Caller,
) -> int:
    chosen = command.settings
    store = Store(chosen.cache_dir, chosen.cache_size) if chosen.cache else None
    try:
        with Scratch() as scratch, HeadStart(scratch, chosen.jobs, caller.make) as head_start:
            desk = Desk(scratch, caller.console, head_start, store, caller.command_key)
            planned = planner(command.invocation, toolchain, desk)
            if isinstance(planned, int):
                return planned
            return _carry_out(command, toolchain, planned, desk, caller)
    finally:
        if store:
            store.close()


def _carry_out(
    command: Command, toolchain: "Toolchain", planned: Planned, desk: Desk, caller: _Caller
) -> int:
    from amdgpu_driver.pipeline import repeat, report
    from amdgpu_driver.pipeline import run as pipeline

    invocation, plan, console, store = command.invocation, planned.plan, caller.console, desk.store
    if invocation.has("-###"):
        console.write(report.jobs(plan))
        return 0
    stdin = caller.stdin or b""
    if caller.stdin is None and any(job.reads_stdin for job in plan.jobs):
        stdin = sys.stdin.buffer.read()
    resources = pipeline.Resources(
        command.settings.jobs, caller.make, store, command.settings, desk.head_start
    )
    finished = pipeline.run(plan, toolchain, resources, stdin)
    verbose = invocation.has("-v")
    console.write(report.messages(finished.results, verbose=verbose))
    for hint in report.hints(finished.results, lacks_device_link=command.lacks_device_link):
        console.say(f"note: {hint}")
    if invocation.explain:
        trouble = [store.trouble] if store else ["nothing is reused: the cache is turned off"]
        for note in filter(None, [*trouble, *report.explanation(finished.notes)]):
            console.say(note)
    if invocation.trace:
        from amdgpu_driver.execution import trace

        atomic.write_output(invocation.trace, trace.chrome_json(finished.spans))
    if finished.succeeded and invocation.verify and isinstance(toolchain, HipAmdToolchain):
        from amdgpu_driver.pipeline import verify

        console.say(verify.verify(plan, toolchain, resources, invocation.words, stdin))
    is_plain = not (invocation.verify or invocation.explain or invocation.trace or verbose)
    if finished.succeeded and store and caller.command_key and is_plain:
        store.count(f"{command_cache.STAGE} misses")
        consulted = [*command.settings.consulted, *toolchain.consulted]
        repeat.record(
            caller.command_key, invocation, planned, finished, console.messages, consulted, caller.started
        )
    return report.exit_status(finished.results)
