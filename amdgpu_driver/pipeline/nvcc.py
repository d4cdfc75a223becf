"""Runs one nvcc compile, or takes it from the cache. nvcc is not taken apart, so the job is one pass."""

import re

from amdgpu_driver import atomic
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.formats import depfile
from amdgpu_driver.pipeline import products
from amdgpu_driver.pipeline.context import Context, JobFailed, Result
from amdgpu_driver.planning.nvcc import RULE_TARGET, is_hip_compile
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import nvcc_inputs, nvcc_survey
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.pass_cache import Product
from amdgpu_driver.reuse.session import Session

STAGE = "nvcc"

# With -rdc, a source without an external symbol gets an ID that no two objects of a program may share.
_RANDOM_ID = rb"__fatbinwrap_\w+_[0-9a-f]{8}_\d+\0"


def compile(context: Context, session: Session, index: int) -> Result | None:
    """Writes the job's outputs. None means that it must be run as it stands."""
    job = context.plan.jobs[index]
    try:
        if not is_hip_compile(job) or atomic.is_stream(job.outputs[0]):
            raise Unkeyable("it does not compile HIP to a file")
        survey = nvcc_survey.take(session, context.runner(index), job)
        product = products.look_up(context, session, index, STAGE, survey.query)
        product = product or _make(context, session, index, survey)
    except JobFailed as failure:
        return failure.result
    except (Unkeyable, OSError) as reason:
        context.note(index, f"not cached: {reason}")
        return None
    atomic.write_output(job.outputs[0], product.output)
    if job.depfile:
        write_file(job.depfile, depfile.write([RULE_TARGET], product.files))
    return Result(job, Outcome(stderr=product.messages, seconds=product.seconds), product.evidence or None)


def _make(context: Context, session: Session, index: int, survey: nvcc_survey.Survey) -> Product:
    job = context.plan.jobs[index]
    output, rules = session.temporary(".out"), session.temporary(".d")
    runner = context.runner(index)
    outcome = runner((*job.argv[:-1], output), STAGE, environment={nvcc_inputs.RULES_VARIABLE: rules})
    if outcome.status:
        raise JobFailed(Result(job, outcome))
    if outcome.stdout:
        raise Unkeyable("it writes to standard output")
    listed = depfile.read(read_file(job.depfile), [RULE_TARGET]) if job.depfile else []
    product = Product(read_file(output), outcome.stderr, tuple(listed), (), outcome.seconds)
    try:
        if re.search(_RANDOM_ID, product.output):
            raise Unkeyable("it has no external symbol, so nvcc has given it a random ID")
        evidence = nvcc_inputs.evidence(session, survey.preprocessing, read_file(rules))
        products.keep(session, survey.query, product._replace(evidence=(evidence,)))
    except (Unkeyable, OSError) as reason:
        context.note(index, f"not cached: {reason}")
        return product
    return product._replace(evidence=(evidence,))
