"""Picks out the jobs of a plan to which shortcuts apply, and says which apply to each."""

import os
import re
from typing import NamedTuple

from amdgpu_driver.planning import cc1
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.planning.jobs import HOST, Job, Kind, Plan
from amdgpu_driver.planning.planner import PLAIN_LINK_WORD
from amdgpu_driver.reuse import pass_cache
from amdgpu_driver.targets.processors import SPIRV

# A separate back end treats a library as the fused one does only if clang compiled it for a GPU.
_ROCM_LIBRARY = r"(?:hip|ocml|ockl|oclc_\w+)\.bc"
# These instrument or place data by its size, so the host pass must see the real fat binary.
_SEES_FAT_BINARY = ("-fsanitize", "-mcmodel", "-mlarge-data-threshold")


class Pass(NamedTuple):
    """One target's compile of one source, with the device link that takes its object."""

    place: int  # of its job in the plan
    job: Job
    command: Cc1
    link_index: int | None
    link: Job | None
    no_header: str  # why it cannot use a precompiled header; empty when it can
    no_ir: str  # why its front end cannot be run by itself; empty when it can
    no_split: str  # why its back end cannot; empty when it can

    @property
    def link_flags(self) -> list[str]:
        """The link without its file names."""
        return [word for word in self.link.argv if word not in self.files()] if self.link else []

    @property
    def named(self) -> pass_cache.Named:
        return pass_cache.named_by(self.command, self.link_flags)

    def files(self) -> tuple[str, ...]:
        """The compile's output, then the link's."""
        return (*self.job.outputs, *(self.link.outputs if self.link else ()))


def find(plan: Plan, index: int) -> Pass | str:
    """The pass that starts at this job, or why the job must run as it stands."""
    job = plan.jobs[index]
    command = cc1.parse(job.argv)
    if command.language not in ("hip", "cl"):
        return "it is neither HIP nor OpenCL source"
    if job.reads_stdin or not os.path.isfile(job.source):
        return "its source is not a regular file"
    for flag in command.having(cc1.UNKNOWN):
        return f"no shortcut is known to be exact with {' '.join(flag.words)}"
    if "-" in job.outputs or not command.action:
        return "it writes to standard output"
    if command.having("fat_binary") and (
        command.action != "-emit-obj" or any(flag.name.startswith(_SEES_FAT_BINARY) for flag in command.flags)
    ):
        return "its output depends on the fat binary's contents"

    readers = [at for at, other in enumerate(plan.jobs) if index in other.needs]
    link_index = next((at for at in readers if _is_plain_link(plan.jobs[at], job)), None)
    whole = next((f"{flag.words[0]} is given" for flag in command.having("whole", "reads_file")), "")
    if command.language == "cl":
        whole = "it is OpenCL C"
    # Translation to SPIR-V takes our own flags out of an embedded command line.
    is_translated = job.target == SPIRV and any(plan.jobs[at].kind is not Kind.BUNDLE for at in readers)
    if command.has("-fembed-bitcode") and not is_translated and command.action != "-fsyntax-only":
        return "its output holds its own command line"
    link = None if link_index is None else plan.jobs[link_index]
    no_ir = whole or _obstacle_to_ir(job, command)
    return Pass(index, job, command, link_index, link, whole, no_ir, no_ir or _lost_in_split(command))


def _is_plain_link(link: Job, compile_job: Job) -> bool:
    files = (*compile_job.outputs, *link.outputs)
    return (
        link.kind is Kind.DEVICE_LINK
        and len(link.needs) == 1
        and all(word in (*files, "-o") or re.fullmatch(PLAIN_LINK_WORD, word) for word in link.argv[1:])
    )


def _obstacle_to_ir(job: Job, command: Cc1) -> str:
    if job.target in (HOST, SPIRV):
        return "only passes for a gfx target are split"
    if command.action not in ("-emit-obj", "-fsyntax-only"):
        return "a separate back end would name the values in its output differently"
    return ""


def _lost_in_split(command: Cc1) -> str:
    if command.action == "-fsyntax-only":
        return ""
    for flag in command.having("fused"):
        return f"a separate back end would lose {flag.words[0]}"
    for flag in command.having("library"):
        if not re.fullmatch(_ROCM_LIBRARY, os.path.basename(flag.value)):
            return f"a separate back end would give {flag.value} other attributes"
    return ""
