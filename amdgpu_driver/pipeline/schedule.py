"""Runs a plan's jobs side by side, and hands back their results in the plan's order."""

import threading
from collections.abc import Iterator
from functools import partial

from amdgpu_driver.execution.executor import Cancelled
from amdgpu_driver.once import Once
from amdgpu_driver.pipeline.context import Context, Result
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.pipeline.unit import Unit
from amdgpu_driver.process import Outcome

# Enough to keep a large machine busy, without a thread for every job of a thousand-file command.
_JOBS_AHEAD = 256


class Schedule:
    def __init__(self, context: Context, passes: list[Pass]) -> None:
        self._context = context
        self._passes = {unit_pass.place: unit_pass for unit_pass in passes}
        self._units: dict[str, Unit] = {}
        for source in dict.fromkeys(unit_pass.job.source for unit_pass in passes):
            if context.session:
                own = [unit_pass for unit_pass in passes if unit_pass.job.source == source]
                self._units[source] = Unit(context, context.session, own)
        self._jobs = [Once(partial(self._run, index)) for index in range(len(context.plan.jobs))]
        self._linked: set[int | None] = set()  # links that were done together with their compile
        self._threads: list[threading.Thread] = []
        self._is_stopped = False

    def results(self) -> Iterator[Result]:
        """Ends after the first failure, as clang does."""
        for index, job in enumerate(self._jobs):
            while len(self._threads) < min(index + _JOBS_AHEAD, len(self._jobs)):
                self._threads.append(self._jobs[len(self._threads)].start())
            self._threads[index].join()
            yield job()
            if job().outcome.status:
                return

    def stop(self) -> None:
        """Returns once no child is running and no thread will write another file."""
        self._is_stopped = True
        self._context.executor.cancel()
        for thread in self._threads:
            thread.join()

    def _run(self, index: int) -> Result:
        job = self._context.plan.jobs[index]

        def wait_for_inputs() -> None:
            for need in job.needs:
                self._threads[need].join()
            if self._is_stopped or any(self._jobs[need]().outcome.status for need in job.needs):
                raise Cancelled

        if unit_pass := self._passes.get(index):
            if not unit_pass.command.having("fat_binary"):
                wait_for_inputs()
            if result := self._units[job.source].compile(unit_pass, wait_for_inputs):
                self._linked.add(unit_pass.link_index)
                return result
        wait_for_inputs()
        if index in self._linked:
            return Result(job, Outcome(), ())
        from amdgpu_driver.pipeline import steps

        return steps.run(self._context, index)
