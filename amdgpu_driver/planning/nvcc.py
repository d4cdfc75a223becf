"""The Plan of a command for NVIDIA: an nvcc job for each source, and one that links.

nvcc's -x covers every input, objects too, so a command cannot be handed over whole.
"""

import os

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import depfile
from amdgpu_driver.options.invocation import Input, Invocation
from amdgpu_driver.planning import nvidia_flags, planner
from amdgpu_driver.planning.jobs import HOST, DependencyFile, Job, Kind, Plan
from amdgpu_driver.toolchain.hip_nvidia import HipNvidiaToolchain

RULE_TARGET = "x"  # of the rule in a job's private dependency file

_PREPROCESSES = ("-E", "-M", "-MM")
_DRY_RUN = ("--dryrun", "-dryrun")
_DEPENDENCY_FLAGS = ("-MD", "-MMD", "-MF", "-MT", "-MQ", "-MP")
_LANGUAGES = {"hip": "cu", "cuda": "cu", "cu": "cu", "c": "c", "c++": "c++"}
_KNOWN_TO_NVCC = (".c", ".cc", ".cpp", ".cxx", ".cu")  # as sources, without -x


def plan(invocation: Invocation, toolchain: HipNvidiaToolchain, scratch: str) -> Plan:
    if invocation.is_probe or (invocation.has("-v") and not invocation.inputs):
        question = invocation.word_starting_with(("--help", "-help", "-print-", "--print-", "-dump"))
        return Plan((Job(Kind.TOOL, (toolchain.nvcc, question or "--version"), "", ()),), (), scratch)
    if not invocation.inputs:
        raise DriverError("no input files")
    output = invocation.last("-o")
    if output and not invocation.links and len(invocation.inputs) > 1:
        raise DriverError("cannot specify -o when generating multiple output files")
    lists_inputs = invocation.has("-MD", "-MMD") and not invocation.has(*_PREPROCESSES, *_DRY_RUN)
    common = _common(invocation, toolchain, _DEPENDENCY_FLAGS * lists_inputs)
    jobs: list[Job] = []
    linked = []
    for number, source in enumerate(invocation.inputs):
        if not os.path.isfile(source.path):
            raise DriverError(f"no such file: '{source.path}'; nvcc reads only regular files")
        private = f"{scratch}/{number}.d" * lists_inputs
        if not invocation.links:
            jobs.append(_compile(invocation, common, source, output, private))
        elif source.language or source.path.endswith(_KNOWN_TO_NVCC):
            jobs.append(_compile(invocation, common, source, f"{scratch}/{number}.o", private))
            linked.append(jobs[-1].outputs[0])
        else:
            linked.append(source.path)
    if invocation.links:
        argv = (*common, *map(nvidia_flags.path, linked), "-o", nvidia_flags.path(output or "a.out"))
        jobs.append(Job(Kind.LINK, argv, HOST, (output or "a.out",), tuple(range(len(jobs)))))
    # nvcc's own temporary files then go with the folder, even if it is killed.
    jobs = [job._replace(environment=(("TMPDIR", scratch),)) for job in jobs]
    return Plan(tuple(jobs), tuple(_dependency_file(invocation, job) for job in jobs if job.depfile), scratch)


def is_hip_compile(job: Job) -> bool:
    """Whether it makes code, not preprocessed text, from a source with kernels."""
    return job.argv[-5:-3] == ("-x", "cu") and job.argv[-6] in ("-c", "--ptx", "--fatbin")


def _common(invocation: Invocation, toolchain: HipNvidiaToolchain, left_out: tuple[str, ...]) -> list[str]:
    # Each target gets its machine code, and PTX that the driver can compile for a later GPU.
    virtual = {target: target.replace("sm_", "compute_") for target in invocation.targets}
    return [
        *(toolchain.nvcc, "--forward-unknown-to-host-compiler", "-Wno-deprecated-gpu-targets"),
        *nvidia_flags.table()["like_clang"],
        *(f"-gencode=arch={ptx},code=[{target},{ptx}]" for target, ptx in virtual.items()),
        "-D__HIP_PLATFORM_NVIDIA__",
        *nvidia_flags.for_nvcc([each for each in invocation.arguments if each.name not in left_out]),
        *("-isystem", nvidia_flags.path(toolchain.hip_include)),
    ]


def _compile(
    invocation: Invocation, common: list[str], source: Input, output: str | None, private_depfile: str
) -> Job:
    if source.language and source.language not in _LANGUAGES:
        raise DriverError(f"nvcc cannot compile -x {source.language}; it takes hip, c and c++")
    action, suffix = _action(invocation)
    if suffix:
        output = output or _default_output(source.path, suffix)
    language = ["-x", _LANGUAGES[source.language]] if source.language else []
    named = ["-o", nvidia_flags.path(output)] if output and output != "-" else []
    if suffix and not named:
        raise DriverError("nvcc cannot write code to standard output; name a file with -o")
    if private_depfile:
        kind = "-MD" if invocation.has("-MD") else "-MMD"
        action = [kind, "-MF", nvidia_flags.path(private_depfile), "-MT", RULE_TARGET, *action]
    argv = (*common, *action, *language, nvidia_flags.path(source.path), *named)
    return Job(Kind.NVCC, argv, "", (output or "-",), source=source.path, depfile=private_depfile)


def _dependency_file(invocation: Invocation, job: Job) -> DependencyFile:
    """As clang writes it. nvcc would keep only the last -MT, and quote no target for make."""
    named = [
        each.value if each.name == "-MT" else depfile.quoted(each.value)
        for each in invocation.arguments
        if each.name in ("-MT", "-MQ")
    ]
    default = invocation.last("-o") or _default_output(job.source, _action(invocation)[1])
    path, targets = planner.default_depfile(invocation, job.source), tuple(named or [depfile.quoted(default)])
    return DependencyFile(path, job.source, targets, invocation.has("-MP"), (job.depfile,), (RULE_TARGET,))


def _default_output(source: str, suffix: str) -> str:
    return os.path.splitext(os.path.basename(source))[0] + suffix


def _action(invocation: Invocation) -> tuple[list[str], str]:
    """nvcc's flag for what to make, and the suffix of the default output if that is a file."""
    if invocation.has(*_PREPROCESSES):
        return [], ""  # spelt as in clang, and so among the flags already
    if invocation.has("-S"):
        if not invocation.has("--offload-device-only") or len(invocation.targets) > 1:
            raise DriverError("for NVIDIA, -S writes PTX: give it --offload-device-only and one target")
        return ["--ptx"], ".ptx"
    return (["--fatbin"], ".fatbin") if invocation.has("--offload-device-only") else (["-c"], ".o")
