"""--runtime=hsa: the code objects that would have been bundled are written out one by one."""

import os
from collections.abc import Mapping, Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import depfile, entry_id
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning.jobs import Job, Kind, Plan
from amdgpu_driver.targets.processors import SPIRV

SUFFIX = ".hsaco"


def refusal(obstacle: str) -> DriverError:
    return DriverError(
        f"--runtime=hsa cannot write bare code objects, as {obstacle}. Change that, or use --runtime=hip"
    )


def check(invocation: Invocation) -> None:
    if SPIRV in invocation.targets:
        raise refusal(f"the HSA runtime cannot load {SPIRV}")
    if invocation.is_on("-fgpu-rdc", "-fno-gpu-rdc"):
        raise refusal("-fgpu-rdc leaves the code to a later link")


def named_for(target: str, path: str, targets: Sequence[str]) -> str:
    """One target gets the name that was asked for. Several get k-gfx90a.hsaco and so on, for k.hsaco."""
    if len(targets) == 1 or path == os.devnull:
        return path
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise DriverError(
            f"'{path}' cannot take one file for each of {len(targets)} targets: name a file with -o"
        )
    stem, suffix = os.path.splitext(path)
    return f"{stem}-{target.replace(':', '_')}{suffix}"  # make cannot take a colon


def instead_of_bundles(plan: Plan, invocation: Invocation) -> Plan:
    jobs: list[Job] = []
    places: dict[int, int] = {}
    written: dict[str, list[str]] = {}
    for index, job in enumerate(plan.jobs):
        places[index] = len(jobs)
        if job.kind is not Kind.BUNDLE or "-type=o" not in job.argv:
            jobs.append(job._replace(needs=tuple(places[need] for need in job.needs)))
            continue
        source = _source_of(job, plan)
        path = invocation.last("-o") or os.path.splitext(os.path.basename(source))[0] + SUFFIX
        links = {need: plan.jobs[need] for need in job.needs}
        ids = next(word for word in job.argv if word.startswith("-targets=")).partition("=")[2].split(",")
        inputs = [word.removeprefix("-input=") for word in job.argv if word.startswith("-input=")]
        targets = {code: entry_id.parse(name).target for name, code in zip(ids, inputs, strict=True)}
        for need, link in links.items():
            target = targets[link.outputs[0]]
            output = named_for(target, path, [targets[each.outputs[0]] for each in links.values()])
            jobs.append(Job(Kind.COPY, ("cp", link.outputs[0], output), target, (output,), (places[need],)))
            written.setdefault(source, []).append(output)
    plan = plan._replace(jobs=tuple(jobs))
    return plan if invocation.word_starting_with(("-MT", "-MQ")) else _with_rule_targets(plan, written)


def _source_of(job: Job, plan: Plan) -> str:
    return job.source or _source_of(plan.jobs[job.needs[0]], plan)


def _with_rule_targets(plan: Plan, written: Mapping[str, list[str]]) -> Plan:
    """A dependency file's rule is for the files that are really written."""
    names = {source: " ".join(map(_for_make, paths)) for source, paths in written.items()}

    def renamed(job: Job) -> Job:
        pairs = zip(("", *job.argv), job.argv, strict=False)
        argv = (names.get(job.source, word) if before == "-MT" else word for before, word in pairs)
        return job._replace(argv=tuple(argv))

    rules = (
        rule._replace(rule_targets=(names[rule.source],)) if rule.source in names else rule
        for rule in plan.dependency_files
    )
    return plan._replace(jobs=tuple(map(renamed, plan.jobs)), dependency_files=tuple(rules))


def _for_make(path: str) -> str:
    return os.fsdecode(depfile.write([], [path])).removeprefix(":").strip()
