"""Runs the jobs that are not passes: links, translation, bundling, and whatever else clang listed."""

import os
import re
from collections.abc import Callable, Sequence

from amdgpu_driver import __version__, atomic
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.formats import bundler_job
from amdgpu_driver.options import response_files
from amdgpu_driver.pipeline import closed_jobs, spirv
from amdgpu_driver.pipeline.context import BACK, FRONT, Context, Result
from amdgpu_driver.planning import planner
from amdgpu_driver.planning.jobs import Job, Kind
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import bitcode_assembly, tools
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.store import digest, key_of
from amdgpu_driver.targets.processors import SPIRV
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def run(context: Context, index: int) -> Result:
    job, plan = context.plan.jobs[index], context.plan
    if job.kind is Kind.BUNDLE:
        # Standard output is written by the main thread: in order, and where a signal can interrupt it.
        held = os.path.join(plan.scratch, f"{index}.stdout")
        words = [f"-output={held}" if word == "-output=-" else word for word in job.argv[1:]]
        bundler_job.run(words, spirv_ids=plan.spirv_ids)
        if "-" in job.outputs:
            return Result(job, Outcome(stdout=read_file(held)))
        inputs = [word.removeprefix("-input=") for word in job.argv if word.startswith("-input=")]
        is_closed = all(path == os.devnull or plan.is_intermediate(path) for path in inputs)
        return Result(job, Outcome(), () if is_closed else None)
    if job.kind is Kind.COPY:
        if "-" in job.outputs:
            return Result(job, Outcome(stdout=read_file(job.argv[1])))
        atomic.write_output(job.outputs[0], read_file(job.argv[1]))
        return Result(job, Outcome(), ())
    if job.kind is Kind.SPIRV:
        translator = context.amd_toolchain.spirv_translator
        programs = [os.path.realpath(context.amd_toolchain.clang), *filter(None, [translator])]
        # llvmlite translates for an older clang.
        lasting = [] if translator else [closed_jobs.llvmlite_version_file()]
        return _cached(
            context, index, programs, (), job.argv[1:2], lambda: spirv.translate(context, index), lasting
        )
    if job.kind is Kind.NVCC and context.session and "cache" in context.shortcuts:
        from amdgpu_driver.pipeline import nvcc

        if result := nvcc.compile(context, context.session, index):
            return result

    def as_it_stands() -> Outcome:
        runner = context.runner(index, FRONT if job.kind is Kind.COMPILE else BACK)
        return runner(
            _within_limits(context, index), job.kind.value, context.stdin if job.reads_stdin else b""
        )

    for path, text in job.generated:
        write_file(path, os.fsencode(text))
    if job.kind is Kind.DEVICE_LINK:
        return _device_link(context, index, as_it_stands)
    if _only_links_bitcode(context, job):
        return _cached(context, index, job.argv[:1], (), job.argv[3:], as_it_stands)
    if job.kind in closed_jobs.KINDS:
        return _closed(context, index, as_it_stands)
    return Result(job, as_it_stands())


def _closed(context: Context, index: int, work: Callable[[], Outcome]) -> Result:
    job, session = context.plan.jobs[index], context.session
    if session is None:
        return Result(job, work())
    try:
        key = closed_jobs.key(session, context.plan, job)
    except Unkeyable as reason:
        context.note(index, f"not cached: {reason}")
        return Result(job, work())
    return _cached(context, index, key.programs, key.words, key.intermediates, work, key.lasting)


def _within_limits(context: Context, index: int) -> Sequence[str]:
    """A link of thousands of objects is too long for the kernel. nvcc reads no such files."""
    job = context.plan.jobs[index]
    is_link = job.kind in (Kind.LINK, Kind.DEVICE_LINK) and isinstance(context.toolchain, HipAmdToolchain)
    if not is_link or not response_files.is_needed(job.argv):
        return job.argv
    kept = len(response_files.mode(job.argv)) or 1
    path = os.path.join(context.plan.scratch, f"{index}.rsp")
    write_file(path, response_files.join(job.argv[kept:]))
    return [*job.argv[:kept], f"@{path}"]


def _device_link(context: Context, index: int, work: Callable[[], Outcome]) -> Result:
    """With -fgpu-rdc this is where code is generated. It is keyed on the bitcode, not on the objects."""
    job = context.plan.jobs[index]
    is_intermediate = context.plan.is_intermediate
    words = [word for word in job.argv[1:] if word not in ("-o", *job.outputs)]
    for word in words:
        if not is_intermediate(word) and not re.fullmatch(planner.PLAIN_LINK_WORD, word):
            context.note(index, f"not cached: {word} may name a file that it reads or writes")
            return Result(job, work())
    flags = ["input" if is_intermediate(word) else word for word in words]
    return _cached(context, index, job.argv[:1], flags, list(filter(is_intermediate, words)), work)


def _only_links_bitcode(context: Context, job: Job) -> bool:
    """`llvm-link -o OUTPUT INPUT...`, which clang runs before the SPIR-V translator."""
    is_linker = "llvm-link" in os.path.basename(job.argv[0]) and job.argv[1:2] == ("-o",)
    follows_spirv = all(context.plan.jobs[need].target == SPIRV for need in job.needs)
    return is_linker and follows_spirv and all(map(context.plan.is_intermediate, job.argv[2:]))


def _cached(
    context: Context,
    index: int,
    programs: Sequence[str],
    flags: Sequence[str],
    inputs: Sequence[str],
    work: Callable[[], Outcome],
    lasting: Sequence[str] = (),
) -> Result:
    """For a job whose one output depends on these programs, flags and intermediate files alone.

    `lasting` names any other files that it reads.
    """
    job, session = context.plan.jobs[index], context.session
    if session is None or "cache" not in context.shortcuts:
        return Result(job, work())
    try:
        # The result is read back, and a file of the user's may be a device or be replaced meanwhile.
        if len(job.outputs) != 1 or not context.plan.is_intermediate(job.outputs[0]):
            raise Unkeyable("it writes no intermediate file")
        identities = [tools.identify(session, program).identity for program in programs]
        identities += session.digests(lasting)
    except Unkeyable as reason:
        context.note(index, f"not cached: {reason}")
        return Result(job, work())
    store, stage = session.store, job.kind.value
    key = key_of(stage, __version__, *identities, *flags, *(digest(read_file(path)) for path in inputs))
    if found := store.get_result(stage, key):
        output, messages, seconds = found
        context.note(index, "cache hit: its inputs have not changed")
        atomic.write_output(job.outputs[0], output)
        return Result(job, Outcome(stderr=messages, seconds=seconds), ())
    outcome = work()
    if outcome.status or outcome.stdout:
        return Result(job, outcome)
    try:
        if any(map(bitcode_assembly.reads_file, map(read_file, inputs))):
            raise Unkeyable("it has the assembler read a file (.incbin or .include)")
        session.recorder.confirm(lasting)
        tools.confirm(session, programs)
    except Unkeyable as reason:
        context.note(index, f"not cached: {reason}")
        return Result(job, outcome)
    store.put_result(key, read_file(job.outputs[0]), outcome.stderr, outcome.seconds)
    return Result(job, outcome, ())
