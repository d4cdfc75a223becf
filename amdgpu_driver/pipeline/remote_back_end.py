"""Sends long back-end jobs to the cluster, and keeps short ones here.

The size of the IR says little about the time, since loops are unrolled later. So a source's first job
starts here under a time limit, and its fate decides for the other targets and for the next compile.
"""

import os
import signal
import time
from typing import NamedTuple, Protocol

from amdgpu_driver import __version__
from amdgpu_driver.execution.executor import Span
from amdgpu_driver.execution.remote_cluster import Cluster
from amdgpu_driver.patience import Fault
from amdgpu_driver.pipeline import remote_worker
from amdgpu_driver.pipeline.context import Context
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.pipeline.remote_worker import FOLDER, OUTPUT, Job
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import tools
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import key_of


class RunHere(Protocol):
    def __call__(self, time_limit: float | None = None) -> Outcome: ...


class Placement(NamedTuple):
    """Chooses where one job runs."""

    context: Context
    session: Session
    unit_pass: Pass
    cluster: Cluster
    run_here: RunHere

    def run(self, command: Cc1, module: bytes, link_flags: list[str]) -> Outcome:
        """`command` compiles IR, and lacks only its files. The outcome's `stdout` is the code."""
        store, min_seconds = self.session.store, self.cluster.min_seconds
        key = key_of("back end seconds", self.unit_pass.job.source, *command.values("-cuid"))
        tried: list[Outcome] = []

        def is_long() -> bool:
            if not min_seconds:
                return True
            if last_time := store.get(key):
                return float(last_time[0]) >= min_seconds
            tried.append(self.run_here(min_seconds))
            return tried[0].status == -signal.SIGKILL

        if trouble := self.cluster.trouble():
            outcome = self._keep(trouble)
        elif self.session.memo.get(key, is_long):
            outcome = self._send(self._job(command, module, link_flags))
        else:
            outcome = self._keep("it is a short job", *tried)
        store.put(key, [b"%f" % outcome.seconds])
        return outcome

    def _keep(self, reason: str, done: Outcome | None = None) -> Outcome:
        self.context.note(self.unit_pass.place, f"back end run here: {reason}")
        return done or self.run_here()

    def _send(self, job: Job) -> Outcome:
        started, planned = time.monotonic(), self.unit_pass.job
        answer = self.cluster.run(self._keep, remote_worker.run, __version__, *job)
        if isinstance(answer, Outcome):
            return answer
        label = f"generate {planned.target} {os.path.basename(planned.source)} on {answer.worker}"
        self.context.executor.spans.append(Span(label, started, time.monotonic()))
        if answer.value is None or answer.value.status:
            # Either the code is at fault or the worker is, as when it has too little memory.
            outcome = self._keep(f"it failed on {answer.worker}")
            if not outcome.status:
                self.cluster.patience.give_up(Fault(f"a job that runs here failed on {answer.worker}"))
            return outcome
        self.cluster.patience.credit(answer.value.seconds)
        self.context.note(self.unit_pass.place, f"back end run on the cluster, by {answer.worker}")
        return answer.value

    def _job(self, command: Cc1, module: bytes, link_flags: list[str]) -> Job:
        """The libraries travel with it, so that a worker needs only the programs."""
        files = {"module.bc": module}
        flags = []
        for flag in command.flags:
            if flag.role == "library":
                name = f"{len(files)}-{os.path.basename(flag.value)}"
                files[name] = self.session.recorder.file(flag.value).data
                flag = flag._replace(words=(flag.name, FOLDER + name))
            flags.append(flag)
        link = self.unit_pass.link
        compiled = FOLDER + ("module.o" if link else OUTPUT)
        commands = [command._replace(flags=tuple(flags)).argv("-o", compiled, source=FOLDER + "module.bc")]
        if link:
            renamed = dict(zip(self.unit_pass.files(), (compiled, FOLDER + OUTPUT), strict=True))
            commands.append([renamed.get(word, word) for word in (*link.argv, *link_flags)])
        identities = {argv[0]: tools.identify(self.session, argv[0]).identity for argv in commands}
        return Job(identities, files, commands)
