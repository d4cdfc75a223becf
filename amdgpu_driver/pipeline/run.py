"""Runs a plan to its end. Afterwards its outputs are whole, or gone."""

import os
from typing import NamedTuple

from amdgpu_driver import atomic
from amdgpu_driver.execution import jobserver, machine
from amdgpu_driver.execution.executor import Executor, Span
from amdgpu_driver.formats import depfile
from amdgpu_driver.pipeline import passes
from amdgpu_driver.pipeline.context import Context, Note, Result, enabled_shortcuts, read_file
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.pipeline.schedule import Schedule
from amdgpu_driver.planning.jobs import DependencyFile, Kind, Plan
from amdgpu_driver.reuse import checkout
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


class Resources(NamedTuple):
    job_limit: int | None = None  # None means one job for each CPU
    make: jobserver.Jobserver | None = None
    store: Store | None = None  # None means the plain way throughout
    settings: Settings | None = None  # for the servers that they name


class Finished(NamedTuple):
    results: list[Result]  # in the plan's order, up to the first failure
    notes: list[Note]
    spans: list[Span]
    session: Session | None

    @property
    def succeeded(self) -> bool:
        return not any(result.outcome.status for result in self.results)


def run(plan: Plan, toolchain: HipAmdToolchain, resources: Resources, stdin: bytes = b"") -> Finished:
    executor = Executor(resources.job_limit or machine.cpu_count(), resources.make)
    context = Context(plan, toolchain, executor, None, enabled_shortcuts(), stdin, [])
    found = _passes(context) if resources.store else []
    if resources.store:
        context = context._replace(session=_session(resources.store, context, found))
    if resources.store and (chosen := resources.settings) and (chosen.shared_cache or chosen.cluster):
        from amdgpu_driver.pipeline.remote import Servers

        context = context._replace(servers=Servers(resources.store, chosen))
    schedule = Schedule(context, found)
    results: list[Result] = []
    is_whole = False
    try:
        for result in schedule.results():
            results.append(result)
            if result.outcome.stdout:
                atomic.write_output("-", result.outcome.stdout)
        if not any(result.outcome.status for result in results):
            _write_dependency_files(plan.dependency_files)
            is_whole = True
            if context.servers:
                context.servers.finish(context)
    finally:
        if context.servers:
            context.servers.close()
        schedule.stop()
        if not is_whole:
            remove_unfinished(plan, results)
    return Finished(results, context.notes, executor.spans, context.session)


def _passes(context: Context) -> list[Pass]:
    found = []
    for index, job in enumerate(context.plan.jobs):
        if job.kind is Kind.COMPILE and job.source:
            unit_pass = passes.find(context.plan, index)
            if isinstance(unit_pass, str):
                context.note(index, f"compiled the plain way and not cached: {unit_pass}")
            else:
                found.append(unit_pass)
    return found


def _session(store: Store, context: Context, found: list[Pass]) -> Session:
    root = checkout.root_of([unit_pass.command for unit_pass in found])
    return Session.begin(store, context.plan.scratch, context.toolchain.hip_include, root)


def _write_dependency_files(files: tuple[DependencyFile, ...]) -> None:
    rules: dict[str, bytes] = {}
    for file in files:
        # The host's list first, so that the result starts as clang's does.
        parts = [depfile.read(read_file(part), file.rule_targets) for part in reversed(file.parts)]
        read = dict.fromkeys(path for part in parts for path in part)
        main = "".join(depfile.spellings(file.source, read)[:1])
        rule = depfile.write(file.rule_targets, read, phony=file.phony, source=main)
        rules[file.path] = rules.get(file.path, b"") + rule
    for path, text in rules.items():
        atomic.write_output(path, text)


def remove_unfinished(plan: Plan, results: list[Result]) -> None:
    """An object from an earlier build would pass for this one's, so it goes too."""
    finished = sum(not result.outcome.status for result in results)
    sources = {os.path.realpath(job.source) for job in plan.jobs if job.source}
    for job in plan.jobs[finished if finished < len(plan.jobs) else 0 :]:
        for path in plan.results(job):
            is_input = os.path.realpath(path) in sources or (
                job.kind is Kind.LINK and job.argv.count(path) > 1
            )
            if not (is_input or atomic.is_stream(path)):
                try:
                    os.unlink(path)
                except OSError:
                    pass
