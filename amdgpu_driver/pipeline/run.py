"""Runs a plan to its end. Afterwards its outputs are whole, or gone."""

import os
from typing import NamedTuple

from amdgpu_driver import atomic
from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution import jobserver, machine
from amdgpu_driver.execution.executor import Executor, Span
from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.files import read_file
from amdgpu_driver.formats import depfile
from amdgpu_driver.pipeline import passes
from amdgpu_driver.pipeline.context import Context, Note, Result, Toolchain, enabled_shortcuts
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.pipeline.schedule import Schedule
from amdgpu_driver.planning.jobs import DependencyFile, Kind, Plan
from amdgpu_driver.reuse import checkout
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.settings import Settings


class GivenText(NamedTuple):
    """Sources that were written into the scratch folder for this run, as a kernel generator's are."""

    folder: str
    macros: frozenset[str]  # the values of the -D and -U flags that came with them


class Resources(NamedTuple):
    job_limit: int | None = None  # None means one job for each CPU
    make: jobserver.Jobserver | None = None
    store: Store | None = None  # None means the plain way throughout
    settings: Settings | None = None  # for the servers that they name
    head_start: HeadStart | None = None
    text: GivenText | None = None


class Finished(NamedTuple):
    results: list[Result]  # in the plan's order, up to the first failure
    notes: list[Note]
    spans: list[Span]
    session: Session | None

    @property
    def succeeded(self) -> bool:
        return not any(result.outcome.status for result in self.results)

    @property
    def seconds(self) -> float:
        return sum(result.outcome.seconds for result in self.results)

    @property
    def evidence(self) -> tuple[str, ...]:
        """What the jobs' results rest on. Empty when a repeat must run them again."""
        if self.session is None or any(result.evidence is None for result in self.results):
            return ()
        own = (key for result in self.results for key in result.evidence or ())
        return tuple(dict.fromkeys([*self.session.keyed, *own]))


def run(plan: Plan, toolchain: Toolchain, resources: Resources, stdin: bytes = b"") -> Finished:
    executor = Executor(resources.job_limit or machine.cpu_count(), resources.make, resources.head_start)
    context = Context(plan, toolchain, executor, None, _shortcuts(resources), stdin, [])
    found = _passes(context) if resources.store else []
    if resources.store:
        context = context._replace(session=_session(resources.store, resources.text, context, found))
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
            _clear_up(plan, results)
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


def _shortcuts(resources: Resources) -> frozenset[str]:
    # Generated text has no host code to edit and a small front end, so a second process would not pay.
    is_whole = resources.text and not (resources.settings and resources.settings.cluster)
    return enabled_shortcuts() - {"split", "share"} if is_whole else enabled_shortcuts()


def _session(store: Store, text: GivenText | None, context: Context, found: list[Pass]) -> Session:
    root = text.folder if text else checkout.root_of([unit_pass.command for unit_pass in found])
    session = Session.begin(store, context.plan.scratch, context.toolchain.hip_include, root)
    return session._replace(passing_macros=text.macros) if text else session


def _write_dependency_files(files: tuple[DependencyFile, ...]) -> None:
    rules: dict[str, bytes] = {}
    for file in files:
        # The host's list first, so that the result starts as clang's does.
        targets = file.targets_in_parts or file.rule_targets
        parts = [depfile.read(read_file(part), targets) for part in reversed(file.parts)]
        read = dict.fromkeys(path for part in parts for path in part)
        main = "".join(depfile.spellings(file.source, read)[:1])
        rule = depfile.write(file.rule_targets, read, phony=file.phony, source=main)
        rules[file.path] = rules.get(file.path, b"") + rule
    for path, text in rules.items():
        atomic.write_output(path, text)


def _clear_up(plan: Plan, results: list[Result]) -> None:
    """After a failure. The objects that were finished stay, so they need their new dependency files."""
    finished = sum(not result.outcome.status for result in results)
    written = {job.depfile for job in plan.jobs[:finished]}
    try:
        _write_dependency_files(tuple(f for f in plan.dependency_files if written.issuperset(f.parts)))
    except (DriverError, OSError):
        finished = 0
    _remove_unfinished(plan, finished)


def _remove_unfinished(plan: Plan, finished: int) -> None:
    """An object from an earlier build would pass for this one's, so it goes too."""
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
