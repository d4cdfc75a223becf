"""Compiles kernel text for AMD: clang's own device-only jobs, with the prelude precompiled."""

import os

from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.pipeline import report
from amdgpu_driver.pipeline import run as pipeline
from amdgpu_driver.pipeline.context import read_file, write_file
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.rtc import lowering, planning
from amdgpu_driver.rtc.program import CompileError, Program
from amdgpu_driver.rtc.program_cache import Built
from amdgpu_driver.rtc.request import SOURCE_NAME, Request, encode
from amdgpu_driver.rtc.shortcuts import Shortcuts
from amdgpu_driver.settings import Settings


def build(request: Request, settings: Settings, store: Store | None) -> Built:
    with Scratch() as scratch:
        folder = planning.text_folder(scratch)
        texts = {**request.headers, SOURCE_NAME: lowering.marked(request.source, request.name_expressions)}
        for name, text in texts.items():
            os.makedirs(os.path.dirname(folder + name), exist_ok=True)
            write_file(folder + name, encode(text))
        planned = planning.plan(request, settings, store, scratch)
        shortcuts = Shortcuts(request, planned, store)
        resources = pipeline.Resources(settings.jobs)
        for with_header in (True, False):
            plan = shortcuts.plan(with_header=with_header)
            listings = lowering.jobs(plan) if request.name_expressions else ()
            plan_with_listings = plan._replace(jobs=plan.jobs + listings)
            finished = pipeline.run(plan_with_listings, planned.toolchain, resources)
            messages = report.messages(finished.results, verbose=False)
            if not shortcuts.may_have_changed(messages, finished.succeeded):
                break
        log = planned.messages + messages.decode(errors="replace").replace(folder, "")
        if not finished.succeeded:
            raise CompileError(log)
        symbols = {job.target: lowering.symbols(read_file(job.outputs[0])) for job in listings}
        names = lowering.agreed(request.name_expressions, symbols)
        program = Program(read_file(planning.output(scratch)), request.options.targets, log, names)
        return Built(program, shortcuts.evidence(), sum(each.outcome.seconds for each in finished.results))
