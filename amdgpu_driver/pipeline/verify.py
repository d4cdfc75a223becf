"""--verify: compiles the plain way too, and compares."""

import os

from amdgpu_driver.errors import DriverError
from amdgpu_driver.pipeline import run, sameness
from amdgpu_driver.pipeline.run import Resources
from amdgpu_driver.planning.jobs import Job, Kind, Plan
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def verify(
    plan: Plan, toolchain: HipAmdToolchain, resources: Resources, flags: list[str], stdin: bytes
) -> str:
    """Call it after the plan has run. Returns what was found, in words; a difference is an error."""
    # A program is the same if the objects in it are, so the link is not repeated.
    links = [job for job in plan.jobs if job.kind is Kind.LINK]
    jobs = [job for job in plan.jobs if job.kind is not Kind.LINK]
    compared = [path for job in jobs for path in plan.results(job)]
    compared += [path for link in links for need in link.needs for path in plan.jobs[need].outputs]
    compared = [path for path in dict.fromkeys(compared) if os.path.isfile(path)]
    if not compared:
        return "nothing to verify: this command writes no file"
    plain = {
        path: os.path.join(plan.scratch, f"plain-{number}{os.path.splitext(path)[1]}")
        for number, path in enumerate(compared)
    }
    again = plan._replace(jobs=tuple(_redirected(job, plain) for job in jobs), dependency_files=())
    if not run.run(again, toolchain, resources._replace(store=None), stdin).succeeded:
        raise _mismatch("compiled the plain way, it fails")
    tools = os.path.dirname(os.path.realpath(toolchain.clang))
    for ours, reference in plain.items():
        if differences := sameness.differences(ours, reference, flags, tools):
            raise _mismatch(f"{ours} differs from a plain compile: {'; '.join(differences[:5])}")
    return "verified: the output is the same as a plain compile's"


def _redirected(job: Job, plain: dict[str, str]) -> Job:
    """Only the flags that name a file to write or to read are changed: debug info may quote others."""

    def word_of(previous: str, word: str) -> str:
        name, equals, path = word.partition("=")
        if name in ("-output", "-input"):
            return name + equals + plain.get(path, path)
        return word if previous == "-MT" else plain.get(word, word)

    argv = tuple(map(word_of, ("", *job.argv), job.argv))
    return job._replace(argv=argv, outputs=tuple(plain.get(path, path) for path in job.outputs))


def _mismatch(problem: str) -> DriverError:
    return DriverError(f"--verify: {problem}. Please report this; AMDGPU_DRIVER_CACHE=0 avoids it meanwhile")
