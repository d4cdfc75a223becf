"""The plan for one request. It does not depend on the kernel's text, so clang is asked for it once."""

import os
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import invocation as command_line
from amdgpu_driver.options.invocation import Input
from amdgpu_driver.pipeline import repeat, resolution
from amdgpu_driver.planning import clang_command, listing, planner
from amdgpu_driver.planning.jobs import Plan
from amdgpu_driver.reuse import command_cache, evidence, facts
from amdgpu_driver.reuse.store import Store, join_words, key_of, split_words
from amdgpu_driver.rtc import prelude
from amdgpu_driver.rtc.program import CompileError
from amdgpu_driver.rtc.request import SOURCE_NAME, Request
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

_SCRATCH = "\x01scratch"  # stands for the run's folder in a stored list of jobs
_DEFAULTS = (
    *("--offload-device-only", "-c", "-O3", "-cuid=rtc", "-fno-color-diagnostics", "-fmessage-length=0"),
    # C99 allows these, and generated text often defines INFINITY and the like for itself.
    *("-Wno-c++11-narrowing", "-Wno-c99-designator", "-Wno-macro-redefined"),
)


class Planned(NamedTuple):
    plan: Plan
    toolchain: HipAmdToolchain
    messages: str
    evidence: str  # for what the plan came from; empty when that cannot be pinned down


def text_folder(scratch: str) -> str:
    """Where the source and the headers are written. Its name is kept out of code and messages."""
    return f"{scratch}/text/"


def output(scratch: str) -> str:
    return f"{scratch}/program"


def plan(request: Request, settings: Settings, store: Store | None, scratch: str) -> Planned:
    since = evidence.now()
    compiling = request.options.adding("-c")._replace(inputs=(Input(SOURCE_NAME, "hip"),))
    toolchain = resolution.toolchain_for(resolution.Command(compiling, settings, (), False))
    folder = text_folder(scratch)
    words = [*_DEFAULTS, f"-I{folder}", f"-ffile-prefix-map={folder}="]
    words += [*prelude.flags(request, toolchain, store, scratch), *request.options.words]
    invocation = command_line.parse([*words, "-x", "hip", folder + SOURCE_NAME, "-o", output(scratch)])
    invocation = invocation._replace(targets=request.options.targets, spirv_ids=request.options.spirv_ids)
    if reason := clang_command.reason_for_clang_whole(invocation):
        raise DriverError(f"rtc cannot take these options: {reason}")
    question = clang_command.for_listing(invocation, toolchain)

    def planned(commands: list[list[str]], messages: str, own_evidence: str) -> Planned:
        made = planner.plan(invocation, toolchain, commands, scratch, os.getcwd())
        return Planned(made, toolchain, messages, own_evidence)

    key = key_of("rtc plan", command_cache.key([word.replace(scratch, _SCRATCH) for word in question]))
    if store and (fields := store.get(key)) and not facts.Checker(store).change([fields[0].decode()]):
        stored = [split_words(field.replace(_SCRATCH.encode(), os.fsencode(scratch))) for field in fields[2:]]
        return planned(stored, os.fsdecode(fields[1]), fields[0].decode())

    listed = listing.Question(question, scratch).answer()
    if listed.status:
        raise CompileError(listed.messages or listed.banner)
    result = planned([list(command) for command in listed.commands], listed.messages, "")
    if store is None:
        return result
    try:
        consulted = [*settings.consulted, *toolchain.consulted]
        watched = repeat.plan_came_from(request.options, result.plan, consulted, listed.banner)
        saved = store.put_blob(facts.encode(evidence.Recorder(since).stamps(watched)))
    except evidence.Unkeyable:
        return result
    jobs = [join_words([word.replace(scratch, _SCRATCH) for word in each]) for each in listed.commands]
    store.put(key, [saved.encode(), os.fsencode(listed.messages), *jobs])
    return result._replace(evidence=saved)
