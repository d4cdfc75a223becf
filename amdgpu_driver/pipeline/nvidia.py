"""A compiler command for NVIDIA. nvcc does the work whole, so there is no shortcut to take."""

import os
from functools import partial

from amdgpu_driver import atomic
from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution import machine, trace
from amdgpu_driver.execution.executor import Executor
from amdgpu_driver.execution.jobserver import Jobserver
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.once import Once
from amdgpu_driver.options import runtimes
from amdgpu_driver.pipeline import report
from amdgpu_driver.pipeline.console import Console
from amdgpu_driver.pipeline.context import Result
from amdgpu_driver.pipeline.resolution import Command
from amdgpu_driver.pipeline.run import remove_unfinished
from amdgpu_driver.planning import nvcc
from amdgpu_driver.planning.jobs import Plan
from amdgpu_driver.toolchain import hip_nvidia


def run(command: Command, console: Console, make: Jobserver | None) -> int:
    invocation, settings = command.invocation, command.settings
    if invocation.verify:
        raise DriverError("--verify compares with clang, and NVIDIA targets are built by nvcc; leave it out")
    if invocation.runtime == runtimes.HSA:
        raise DriverError("the HSA runtime loads only AMD code; leave out --runtime for NVIDIA targets")
    cuda_path, hip_path = invocation.last("--cuda-path"), invocation.last("--hip-path")
    toolchain = hip_nvidia.find_toolchain(settings, cuda_path, hip_path)
    if invocation.explain:
        console.say(f"nvcc compiles this, and nothing is reused: {toolchain}")
    executor = Executor(settings.jobs or machine.cpu_count(), make)
    with Scratch() as scratch:
        plan = nvcc.plan(invocation, toolchain, scratch)
        if invocation.has("-###"):
            console.write(report.jobs(plan))
            return 0
        results = _run_jobs(plan, executor)
    atomic.write_output("-", b"".join(result.outcome.stdout for result in results))
    console.write(report.messages(results, verbose=invocation.has("-v")))
    if invocation.trace:
        atomic.write_output(invocation.trace, trace.chrome_json(executor.spans))
    return report.exit_status(results)


def _run_jobs(plan: Plan, executor: Executor) -> list[Result]:
    """Up to the first failure. The compiles run side by side, and the link after them."""
    # nvcc's own temporary files then go with the folder, even if it is killed.
    run_job = partial(executor.run, environment={"TMPDIR": plan.scratch})
    runs = [Once(partial(run_job, job.argv, f"nvcc {os.path.basename(job.source)}")) for job in plan.jobs]
    results: list[Result] = []
    try:
        for job, own in zip(plan.jobs, runs, strict=True):
            if not job.needs:
                own.start()
        for job, own in zip(plan.jobs, runs, strict=True):
            own.start().join()
            results.append(Result(job, own()))
            if own().status:
                break
    finally:
        executor.cancel()
        if len(results) < len(plan.jobs) or report.exit_status(results):
            remove_unfinished(plan, results)
    return results
