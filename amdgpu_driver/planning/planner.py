"""From clang's list of commands to our Plan. Nothing here touches the file system."""

import os
from collections.abc import Iterator, Sequence

from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import cuid, fat_binary_wrapper, wave_size
from amdgpu_driver.planning.jobs import HOST, DependencyFile, Job, Kind, Plan
from amdgpu_driver.targets.processors import SPIRV
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

Command = Sequence[str]

# The words of a device link that name no file and write no second output.
PLAIN_LINK_WORD = (
    r"-flavor|gnu|-m|elf64_amdgpu|--no-undefined|-shared|--(?:no-)?whole-archive|--lto-[\w-]+(?:=\d+)?"
    r"|-plugin-opt=(?!.*(?:save-temps|remark|print|dump|stats|time))[\w=+,-]+"
    r"|-plugin-opt=-pass-remarks(?:-analysis|-missed)?=.*|--compress-debug-sections=\w+"
)


def plan(
    invocation: Invocation,
    toolchain: HipAmdToolchain,
    commands: Sequence[Command],
    scratch: str,
    folder: str,
    wrapper: str = "",
) -> Plan:
    """`folder` is the current folder, and `wrapper` the listing's."""
    sources = {source.path for source in invocation.inputs}
    # clang bundles the passes' dependency files, most of which nothing writes. We merge them instead.
    jobs = [_job(command, sources, toolchain) for command in commands if "-type=d" not in command[1:2]]
    jobs = [_with_wrapper(job, wrapper) for job in _without_lone_bitcode_links(jobs)]
    if cuid.is_ours_to_choose(invocation):
        jobs = _with_our_cuids(jobs, invocation, folder)
    return connected(jobs, invocation, scratch)


def connected(jobs: Sequence[Job], invocation: Invocation, scratch: str) -> Plan:
    """The plan that these jobs make, each waiting for those that write what it reads."""
    jobs, dependency_files = _with_private_depfiles(jobs, invocation, scratch)
    return Plan(tuple(_with_needs(jobs)), dependency_files, scratch, invocation.spirv_ids)


def values(argv: Command, flag: str) -> list[str]:
    """What follows each `flag`."""
    return [argv[index + 1] for index in range(len(argv) - 1) if argv[index] == flag]


def _job(command: Command, sources: set[str], toolchain: HipAmdToolchain) -> Job:
    argv, tool = tuple(command), os.path.basename(command[0])
    outputs = tuple(values(argv, "-o")[-1:])
    if "clang-offload-bundler" in tool:
        bundled = tuple(word.removeprefix("-output=") for word in argv if word.startswith("-output="))
        return Job(Kind.BUNDLE, argv, "", bundled)
    if "llvm-spirv" in tool or "-triple=spirv64-amd-amdhsa" in argv:
        module = argv[argv.index("-o") - 1]
        return Job(
            Kind.SPIRV, (toolchain.spirv_translator or "llvm-spirv-backend", module, *outputs), SPIRV, outputs
        )
    if argv[1:2] == ("-cc1",):
        return _compile_job(argv, outputs, sources, toolchain)
    if "elf64_amdgpu" in argv:
        return Job(Kind.DEVICE_LINK, argv, _link_target(argv), outputs)
    if argv[1:2] == ("rcsD",):  # the archiver, for --emit-static-lib
        return Job(Kind.LINK, argv, HOST, argv[2:3])
    is_linker = tool.split(".")[0].endswith("ld") or "--eh-frame-hdr" in argv
    return Job(Kind.LINK if is_linker else Kind.TOOL, argv, HOST if is_linker else "", outputs)


def _compile_job(
    argv: tuple[str, ...], outputs: tuple[str, ...], sources: set[str], toolchain: HipAmdToolchain
) -> Job:
    triple = "".join(values(argv, "-triple")[:1])
    if triple.startswith("spirv"):
        target = SPIRV
    elif triple.startswith("amdg"):
        target = _target_id("".join(values(argv, "-target-cpu")[-1:]), values(argv, "-target-feature"))
    else:
        target = HOST
    if argv[-3:-1] == ("-x", "hip"):
        argv = (*argv[:-3], *wave_size.job_flags(argv, target, toolchain), *argv[-3:])
    return Job(Kind.COMPILE, argv, target, outputs, source=argv[-1] if argv[-1] in sources else "")


def _link_target(argv: Command) -> str:
    options = dict(
        word.split("=", 2)[1:] for word in argv if word.startswith("-plugin-opt=") and word.count("=") > 1
    )
    return _target_id(options.get("mcpu", ""), options.get("-mattr", "").split(","))


def _target_id(processor: str, features: Sequence[str]) -> str:
    settings = {feature[1:]: feature[0] for feature in features if feature[1:] in ("sramecc", "xnack")}
    return ":".join([processor, *(name + sign for name, sign in sorted(settings.items()))])


def _without_lone_bitcode_links(jobs: Sequence[Job]) -> Iterator[Job]:
    """Before SPIR-V translation clang runs llvm-link even on one module, and some toolchains lack it."""
    lone = ""
    for job, following in zip(jobs, [*jobs[1:], None], strict=False):
        is_lone = "llvm-link" in os.path.basename(job.argv[0]) and len(job.argv) == 4
        if is_lone and following and following.kind is Kind.SPIRV and following.argv[1:2] == job.outputs:
            (lone,) = set(job.argv[1:]) - {"-o", *job.outputs}
        else:
            yield job._replace(argv=(job.argv[0], lone, *job.argv[2:])) if lone else job
            lone = ""


def _with_wrapper(job: Job, wrapper: str) -> Job:
    if job.kind is not Kind.TOOL:
        return job
    paths = [word for word in job.argv if wrapper and word.endswith(fat_binary_wrapper.SUFFIX)]
    return job._replace(generated=tuple((path, wrapper) for path in paths))


def _with_our_cuids(jobs: Sequence[Job], invocation: Invocation, folder: str) -> list[Job]:
    ours = {
        word.removeprefix("-cuid="): cuid.default(invocation, job.source, folder)
        for job in jobs
        for word in job.argv
        if job.source and word.startswith("-cuid=")
    }
    flags = {f"-cuid={old}": f"-cuid={new}" for old, new in ours.items()}
    return [
        job._replace(
            argv=tuple(flags.get(word, word) for word in job.argv),
            generated=tuple(
                (path, fat_binary_wrapper.with_cuids(text, ours)) for path, text in job.generated
            ),
        )
        for job in jobs
    ]


def _with_private_depfiles(
    jobs: Sequence[Job], invocation: Invocation, scratch: str
) -> tuple[list[Job], tuple[DependencyFile, ...]]:
    """clang lets only the host pass write the dependency file, which misses device-only headers."""
    planned = list(jobs)
    files: dict[str, DependencyFile] = {}
    for index, job in enumerate(jobs):
        rule_targets = tuple(values(job.argv, "-MT"))
        if not (job.source and rule_targets):
            continue
        private = os.path.join(scratch, f"{index}.d")
        argv, named = list(job.argv), ""
        while "-dependency-file" in argv:
            at = argv.index("-dependency-file")
            named = argv[at + 1]
            del argv[at : at + 2]
        argv[-3:-3] = ["-dependency-file", private]
        outputs = () if "-Eonly" in argv else job.outputs
        planned[index] = job._replace(argv=tuple(argv), depfile=private, outputs=outputs)
        path = default_depfile(invocation, job.source)
        file = files.get(job.source, DependencyFile(path, job.source, rule_targets, "-MP" in argv, ()))
        if named and not named.startswith(scratch + "/"):
            file = file._replace(path=named)
        files[job.source] = file._replace(parts=(*file.parts, private))
    return planned, tuple(files.values())


def default_depfile(invocation: Invocation, source: str) -> str:
    output = invocation.last("-o")
    if named := invocation.last("-MF"):
        return named
    if invocation.has("-M", "-MM") and not invocation.has("-MD", "-MMD"):
        return output or "-"
    return os.path.splitext(output or os.path.basename(source))[0] + ".d"


def _with_needs(jobs: Sequence[Job]) -> Iterator[Job]:
    """A job needs the jobs that wrote the files it names, and so waits for an earlier writer of its own."""
    writers: dict[str, int] = {}
    for index, job in enumerate(jobs):
        named = {word.partition("=")[2] if word.startswith("-") else word for word in job.argv[1:]}
        needs = {writers[path] for path in (*named, *job.outputs) if path in writers}
        if job.kind in (Kind.LINK, Kind.TOOL) and (job.generated or not needs):
            needs = set(range(index))  # its inputs may be named in a script or a response file
        yield job._replace(needs=tuple(sorted(needs)))
        writers.update((path, index) for path in job.outputs if path != os.devnull)
