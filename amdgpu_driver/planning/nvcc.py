"""The Plan of a command for NVIDIA: an nvcc job for each source, and one that links.

nvcc's -x covers every input, objects too, so a command cannot be handed over whole.
"""

import os

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options.invocation import Input, Invocation
from amdgpu_driver.planning import nvidia_flags
from amdgpu_driver.planning.jobs import HOST, Job, Kind, Plan
from amdgpu_driver.toolchain.hip_nvidia import HipNvidiaToolchain

_LANGUAGES = {"hip": "cu", "cuda": "cu", "cu": "cu", "c": "c", "c++": "c++"}


def plan(invocation: Invocation, toolchain: HipNvidiaToolchain, scratch: str) -> Plan:
    if invocation.is_probe or (invocation.has("-v") and not invocation.inputs):
        question = invocation.word_starting_with(("--help", "-help", "-print-", "--print-", "-dump"))
        return Plan((Job(Kind.TOOL, (toolchain.nvcc, question or "--version"), "", ()),), (), scratch)
    if not invocation.inputs:
        raise DriverError("no input files")
    output = invocation.last("-o")
    if output and not invocation.links and len(invocation.inputs) > 1:
        raise DriverError("cannot specify -o when generating multiple output files")
    common = _common(invocation, toolchain)
    jobs: list[Job] = []
    linked = []
    for number, source in enumerate(invocation.inputs):
        if not os.path.isfile(source.path):
            raise DriverError(f"no such file: '{source.path}'; nvcc reads only regular files")
        if not invocation.links:
            jobs.append(_compile(invocation, common, source, output))
        elif source.language:
            jobs.append(_compile(invocation, common, source, f"{scratch}/{number}.o"))
            linked.append(jobs[-1].outputs[0])
        else:
            linked.append(source.path)
    if invocation.links:
        argv = (*common, *map(nvidia_flags.path, linked), "-o", nvidia_flags.path(output or "a.out"))
        jobs.append(Job(Kind.LINK, argv, HOST, (output or "a.out",), tuple(range(len(jobs)))))
    return Plan(tuple(jobs), (), scratch)


def _common(invocation: Invocation, toolchain: HipNvidiaToolchain) -> list[str]:
    # Each target gets its machine code, and PTX that the driver can compile for a later GPU.
    virtual = {target: target.replace("sm_", "compute_") for target in invocation.targets}
    return [
        *(toolchain.nvcc, "--forward-unknown-to-host-compiler", "-Wno-deprecated-gpu-targets"),
        *nvidia_flags.table()["like_clang"],
        *(f"-gencode=arch={ptx},code=[{target},{ptx}]" for target, ptx in virtual.items()),
        "-D__HIP_PLATFORM_NVIDIA__",
        *nvidia_flags.for_nvcc(invocation.arguments),
        *("-isystem", nvidia_flags.path(toolchain.hip_include)),
    ]


def _compile(invocation: Invocation, common: list[str], source: Input, output: str | None) -> Job:
    if source.language and source.language not in _LANGUAGES:
        raise DriverError(f"nvcc cannot compile -x {source.language}; it takes hip, c and c++")
    action, suffix = _action(invocation)
    if suffix:
        output = output or os.path.splitext(os.path.basename(source.path))[0] + suffix
    language = ["-x", _LANGUAGES[source.language]] if source.language else []
    named = ["-o", nvidia_flags.path(output)] if output and output != "-" else []
    if suffix and not named:
        raise DriverError("nvcc cannot write code to standard output; name a file with -o")
    argv = (*common, *action, *language, nvidia_flags.path(source.path), *named)
    return Job(Kind.COMPILE, argv, "", (output or "-",), source=source.path)


def _action(invocation: Invocation) -> tuple[list[str], str]:
    """nvcc's flag for what to make, and the suffix of the default output if that is a file."""
    if invocation.has("-E", "-M", "-MM"):
        return [], ""  # spelt as in clang, and so among the flags already
    if invocation.has("-S"):
        if not invocation.has("--offload-device-only") or len(invocation.targets) > 1:
            raise DriverError("for NVIDIA, -S writes PTX: give it --offload-device-only and one target")
        return ["--ptx"], ".ptx"
    return (["--fatbin"], ".fatbin") if invocation.has("--offload-device-only") else (["-c"], ".o")
