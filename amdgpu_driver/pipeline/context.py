"""What every job of one run shares."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.executor import Executor
from amdgpu_driver.planning.jobs import Job, Kind, Plan
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

if TYPE_CHECKING:
    from amdgpu_driver.pipeline.remote import Servers
    from amdgpu_driver.toolchain.hip_nvidia import HipNvidiaToolchain

    Toolchain = HipAmdToolchain | HipNvidiaToolchain
else:
    Servers = Toolchain = object  # a field's type in quotes would cost a millisecond, for Python's compiler

SHORTCUTS = ("pch", "cache", "split", "share")

# Front ends go first: the jobs after them are short, and fill the gaps.
FRONT, BACK, LINK, IDLE = range(4)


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


class Note(NamedTuple):
    """A line for --explain."""

    job_index: int
    subject: str
    target: str
    text: str


class Context(NamedTuple):
    plan: Plan
    toolchain: Toolchain
    executor: Executor
    session: Session | None  # None when nothing may be reused
    shortcuts: frozenset[str]
    stdin: bytes
    notes: list[Note]
    servers: Servers | None = None

    @property
    def amd_toolchain(self) -> HipAmdToolchain:
        """For the jobs that only clang plans."""
        assert isinstance(self.toolchain, HipAmdToolchain)
        return self.toolchain

    def note(self, index: int, text: str, *, for_all_targets: bool = False) -> None:
        job = self.plan.jobs[index]
        self.notes.append(
            Note(index, job.source or job.kind.value, "" if for_all_targets else job.target, text)
        )

    def runner(self, index: int, urgency: int = FRONT, *, followed_by: Job | None = None) -> "Runner":
        meanwhile = partial(self._prepare_for, followed_by) if followed_by else None
        return Runner(self.executor, (urgency, index), self.plan.jobs[index], meanwhile=meanwhile)

    def _prepare_for(self, job: Job) -> None:
        """While a process runs: loads the tool that follows it, and the code that runs the later jobs."""
        compiles = sum(each.kind is Kind.COMPILE for each in self.plan.jobs)
        self.executor.load_early(job.argv, busy=2 * compiles - 1)
        import amdgpu_driver.pipeline.steps  # noqa: F401


class Runner(NamedTuple):
    """Runs processes on behalf of one job."""

    executor: Executor
    priority: tuple[int, int]
    job: Job
    time_limit: float | None = None  # seconds after which a process is killed
    meanwhile: Callable[[], object] | None = None
    is_wanted: Callable[[], bool] | None = None  # asked when a process's turn has come

    def __call__(
        self,
        argv: Sequence[str],
        label: str,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
    ) -> Outcome:
        name = " ".join(filter(None, (label, self.job.target, os.path.basename(self.job.source))))
        added = {**dict(self.job.environment), **(environment or {})}
        return self.executor.run(
            argv, name, self.priority, stdin, added, self.time_limit, self.meanwhile, self.is_wanted
        )


def enabled_shortcuts() -> frozenset[str]:
    """AMDGPU_DRIVER_DISABLE turns single ones off, to measure them or to corner a fault."""
    disabled = set(os.environ.get("AMDGPU_DRIVER_DISABLE", "").replace(",", " ").split())
    for name in sorted(disabled.difference(SHORTCUTS)):
        raise DriverError(f"AMDGPU_DRIVER_DISABLE names '{name}'; it takes {', '.join(SHORTCUTS)}")
    return frozenset(SHORTCUTS) - disabled
