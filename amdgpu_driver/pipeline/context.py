"""What every job of one run shares."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.executor import Executor
from amdgpu_driver.planning.jobs import Job, Plan
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

if TYPE_CHECKING:
    from amdgpu_driver.pipeline.remote import Servers

SHORTCUTS = ("pch", "cache", "split", "share")

# Front ends go first: the jobs after them are short, and fill the gaps.
FRONT, BACK = 0, 1

# clang makes millions of small allocations. Larger steps and pages save it a tenth of its time.
_TUNABLES = ("hugetlb=1", "top_pad=8388608", "tcache_count=1000", "mmap_threshold=33554432")
_MALLOC = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{tunable}" for tunable in _TUNABLES)}


class Result(NamedTuple):
    """How a job ended. A shortcut may end the job that follows in the same breath."""

    job: Job
    outcome: Outcome
    # What a repeat of the whole command would rest on; None when this job rules that out.
    evidence: tuple[str, ...] | None = None


class JobFailed(Exception):
    """A job failed in just the way that it does under clang."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Context(NamedTuple):
    plan: Plan
    toolchain: HipAmdToolchain
    executor: Executor
    session: Session | None  # None when nothing may be reused
    shortcuts: frozenset[str]
    stdin: bytes
    notes: list["Note"]
    servers: "Servers | None" = None

    def note(self, index: int, text: str, *, for_all_targets: bool = False) -> None:
        job = self.plan.jobs[index]
        self.notes.append(
            Note(index, job.source or job.kind.value, "" if for_all_targets else job.target, text)
        )

    def runner(self, index: int, urgency: int = FRONT) -> "Runner":
        return Runner(self.executor, (urgency, index), self.plan.jobs[index])


class Note(NamedTuple):
    """A line for --explain."""

    job_index: int
    subject: str
    target: str
    text: str


class Runner(NamedTuple):
    """Runs processes on behalf of one job."""

    executor: Executor
    priority: tuple[int, int]
    job: Job
    time_limit: float | None = None  # seconds after which a process is killed

    def __call__(self, argv: Sequence[str], label: str, stdin: bytes = b"") -> Outcome:
        name = " ".join(filter(None, (label, self.job.target, os.path.basename(self.job.source))))
        is_tuned = "-cc1" in argv[1:2] and _MALLOC.keys().isdisjoint(os.environ)
        return self.executor.run(
            argv, name, self.priority, stdin, _MALLOC if is_tuned else None, self.time_limit
        )


def enabled_shortcuts() -> frozenset[str]:
    """AMDGPU_DRIVER_DISABLE turns single ones off, to measure them or to corner a fault."""
    disabled = set(os.environ.get("AMDGPU_DRIVER_DISABLE", "").replace(",", " ").split())
    for name in sorted(disabled.difference(SHORTCUTS)):
        raise DriverError(f"AMDGPU_DRIVER_DISABLE names '{name}'; it takes {', '.join(SHORTCUTS)}")
    return frozenset(SHORTCUTS) - disabled


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write_file(path: str, data: bytes) -> None:
    """For intermediate files, which nobody sees half written."""
    with open(path, "wb") as file:
        file.write(data)
