"""The plan for one request. It does not depend on the kernel's text, so clang is asked for it once."""

import os
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import invocation as command_line
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import clang_command, listing, planner
from amdgpu_driver.planning.jobs import Plan
from amdgpu_driver.reuse import command_cache, evidence, facts, listing_cache
from amdgpu_driver.reuse.store import Store, key_of
from amdgpu_driver.rtc import prelude
from amdgpu_driver.rtc.program import CompileError
from amdgpu_driver.rtc.request import SOURCE_NAME, Request
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

_DEFAULTS = (
    *("--offload-device-only", "-c", "-O3", "-cuid=rtc", "-fno-color-diagnostics", "-fmessage-length=0"),
    *("-Xclang", "-no-clear-ast-before-backend"),  # it would take time, to free next to nothing
    # C99 allows these, and generated text often defines INFINITY and the like for itself.
    *("-Wno-c++11-narrowing", "-Wno-c99-designator", "-Wno-macro-redefined"),
)


class Workshop(NamedTuple):
    toolchain: HipAmdToolchain
    settings: Settings
    store: Store | None
    scratch: str
    since: int  # from before the toolchain was looked for


class Planned(NamedTuple):
    plan: Plan
    messages: str
    evidence: str  # for what the plan came from; empty when that cannot be pinned down


def text_folder(scratch: str) -> str:
    """Where the source and the headers are written. Its name is kept out of code and messages."""
    return f"{scratch}/text"


def output(scratch: str) -> str:
    return f"{scratch}/program"


def plan(request: Request, workshop: Workshop) -> Planned:
    toolchain, settings, store, scratch, since = workshop
    may_use_hiprtc = prelude.suits_hiprtc_header(request)
    choices = [str(may_use_hiprtc), settings.cache_dir, toolchain.clang, *toolchain.clang_flags]
    key = key_of("rtc listing", command_cache.key(request.options.words), *request.options.targets, *choices)
    invocation = _invocation(request, scratch)

    def planned(listed: listing.Listing, own_evidence: str) -> Planned:
        made = planner.plan(invocation, toolchain, listed.commands, scratch, os.getcwd())
        return Planned(made, listed.messages, own_evidence)

    if store and (recalled := listing_cache.look_up(store, key, scratch)):
        return planned(*recalled)

    from amdgpu_driver.pipeline import repeat

    if reason := clang_command.reason_for_clang_whole(invocation):
        raise DriverError(f"rtc cannot take these options: {reason}")
    header = prelude.hiprtc_header(toolchain, store, scratch) if may_use_hiprtc else ""
    question = clang_command.for_listing(
        invocation.adding(*prelude.flags(request, toolchain, header)), toolchain
    )
    listed = listing.Question(question, scratch).answer()
    if listed.status:
        raise CompileError(listed.messages or listed.banner)
    result = planned(listed, "")
    if store is None or header.startswith(scratch):
        return result
    try:
        consulted = [*settings.consulted, *toolchain.consulted, prelude.library(toolchain), __file__]
        watched = repeat.plan_came_from(request.options, result.plan, consulted, listed.banner)
        taken = evidence.Recorder(since).stamps(watched)
        taken += [evidence.Recorder(facts.now()).file(header).fact] if header else []
    except evidence.Unkeyable:
        return result
    saved = store.put_blob(facts.encode(taken))
    listing_cache.record(store, key, scratch, listed, saved)
    return result._replace(evidence=saved)


def _invocation(request: Request, scratch: str) -> Invocation:
    folder, options = text_folder(scratch), request.options
    words = [*_DEFAULTS, f"-I{folder}", f"-ffile-prefix-map={folder}/=", *options.words]
    parsed = command_line.parse([*words, "-x", "hip", f"{folder}/{SOURCE_NAME}", "-o", output(scratch)])
    return parsed._replace(targets=options.targets, spirv_ids=options.spirv_ids)
