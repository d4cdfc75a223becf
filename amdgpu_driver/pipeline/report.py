"""What the user sees of the jobs: their messages in clang's order, and why one failed."""

import itertools
import os
import signal
from collections.abc import Iterator, Sequence

from amdgpu_driver.execution import diagnostics
from amdgpu_driver.pipeline import closed_jobs
from amdgpu_driver.pipeline.context import Note, Result
from amdgpu_driver.planning import listing
from amdgpu_driver.planning.jobs import Kind, Plan

_TOOL_NAMES = {Kind.LINK: "linker", Kind.DEVICE_LINK: "amdgcn-link", Kind.PREPARE: "llvmlite"}


def jobs(plan: Plan) -> bytes:
    """What -### prints."""
    return os.fsencode("".join(listing.show(job.argv, quote_all=True) for job in plan.jobs))


def messages(results: Sequence[Result], *, verbose: bool) -> bytes:
    if verbose:
        commands = (os.fsencode(listing.show(result.job.argv, quote_all=False)) for result in results)
        text = b"".join(
            command + result.outcome.stderr for command, result in zip(commands, results, strict=True)
        )
    else:
        talking = [result for result in results if result.outcome.stderr]
        by_source = itertools.groupby(talking, lambda result: result.job.source)
        text = b"".join(
            diagnostics.merge((r.job.target, r.outcome.stderr) for r in own) for _, own in by_source
        )
    return text + b"".join(_failure(result) for result in results if result.outcome.status)


def hints(results: Sequence[Result], *, lacks_device_link: bool) -> Iterator[str]:
    """The cure for a failure whose own message names only a symptom."""
    said = b"".join(result.outcome.stderr for result in results if result.outcome.status)
    if lacks_device_link and (b"__hip_fatbin" in said or b"__hip_gpubin_handle" in said):
        yield "some inputs were compiled with -fgpu-rdc, so link with -fgpu-rdc --hip-link too"
    if b"(LLVM option parsing): Unknown command line argument" in said:
        yield "this toolchain lacks that -mllvm option. If it is AMD's own, name a ROCm with --rocm-path"
    if b"cannot link module" in said and b"asanrtl.bc" in said:
        yield "this toolchain lacks an asanrtl.bc that its clang can link; name a ROCm with --rocm-path"
    if b"'cmath' file not found" in said or b"standard C++ header 'cmath'" in said:
        yield (
            "clang takes its C++ headers from the newest GCC, which may lack them. "
            "`amdgpu-driver doctor` names that folder and the package to install"
        )


def explanation(notes: Sequence[Note]) -> list[str]:
    """One line for each thing that happened, naming the targets that it happened to."""
    targets: dict[tuple[str, str], list[str]] = {}
    for note in sorted(notes, key=lambda note: (note.job_index, not note.target)):
        targets.setdefault((note.subject, note.text), []).extend(filter(None, [note.target]))
    return [
        f"{subject}{f' [{names}]' if (names := ', '.join(own)) else ''}: {text}"
        for (subject, text), own in targets.items()
    ]


def exit_status(results: Sequence[Result]) -> int:
    status = results[-1].outcome.status if results else 0
    return 1 if status < 0 else status


def _failure(result: Result) -> bytes:
    job, status = result.job, result.outcome.status
    tool = _TOOL_NAMES.get(job.kind, os.path.basename(job.argv[0]))
    if status < 0:
        what = " for ".join(filter(None, (tool, job.target)))
        cure = "; the machine may be out of memory, so try fewer jobs" * (status == -signal.SIGKILL)
        problem = f"{what} was ended by signal {-status} ({signal.strsignal(-status)}){cure}"
    elif job.kind is Kind.GENERATE and job.target:
        problem = f"the module cannot be compiled for {job.target}"  # LLVM's own message names no target
    elif job.kind in (Kind.COMPILE, Kind.NVCC, Kind.SPIRV, *closed_jobs.KINDS):
        return b""  # it has said why
    else:
        problem = f"{tool} command failed with exit code {status} (use -v to see invocation)"
    return os.fsencode(f"amdgpu-driver: error: {problem}\n")
