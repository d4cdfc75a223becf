"""Writes a request's text to files, and has the pipeline run its plan on them."""

import os

from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.pipeline import run as pipeline
from amdgpu_driver.rtc import lowering, planning
from amdgpu_driver.rtc.program import CompileError, Program
from amdgpu_driver.rtc.program_cache import Built
from amdgpu_driver.rtc.request import SOURCE_NAME, Request, encode


def run(request: Request, workshop: planning.Workshop, head_start: HeadStart) -> Built:
    folder, options, settings = planning.text_folder(workshop.scratch), request.options, workshop.settings
    texts = {**request.headers, SOURCE_NAME: lowering.marked(request.source, request.name_expressions)}
    for name, text in texts.items():
        os.makedirs(os.path.dirname(f"{folder}/{name}"), exist_ok=True)
        write_file(f"{folder}/{name}", encode(text))
    planned = planning.plan(request, workshop)
    plan = planned.plan
    listings = lowering.jobs(plan) if request.name_expressions else ()
    given = pipeline.GivenText(folder, frozenset([*options.values("-D"), *options.values("-U")]))
    resources = pipeline.Resources(settings.jobs, None, workshop.store, settings, head_start, given)
    finished = pipeline.run(plan._replace(jobs=plan.jobs + listings), workshop.toolchain, resources)
    log = planned.messages + _messages(finished).replace(f"{folder}/", "")
    if not finished.succeeded:
        raise CompileError(log)
    symbols = {job.target: lowering.symbols(read_file(job.outputs[0])) for job in listings}
    names = lowering.agreed(request.name_expressions, symbols)
    program = Program(read_file(planning.output(plan.scratch)), options.targets, log, names)
    evidence = (planned.evidence, *finished.evidence) if planned.evidence and finished.evidence else ()
    return Built(program, evidence, finished.seconds)


def _messages(finished: pipeline.Finished) -> str:
    if finished.succeeded and not any(result.outcome.stderr for result in finished.results):
        return ""
    from amdgpu_driver.pipeline import report

    return report.messages(finished.results, verbose=False).decode(errors="replace")
