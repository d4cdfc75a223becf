"""The values that a plan is made of."""

import enum
from typing import NamedTuple

HOST = "host"


class Kind(enum.Enum):
    COMPILE = "compile"  # clang -cc1
    DEVICE_LINK = "device link"  # lld, for one target
    SPIRV = "SPIR-V translation"  # ours; argv is (translator, input, output)
    BUNDLE = "bundle"  # ours; argv is clang-offload-bundler's
    LINK = "link"  # the host linker or archiver
    TOOL = "tool"
    COPY = "copy"  # ours; argv is cp's
    NVCC = "nvcc"  # one source for every NVIDIA target; argv ends in its output
    # For inputs that are not HIP.
    LOWER = "MLIR lowering"  # mlir-opt
    PREPARE = "IR preparation"  # pipeline/ir_tool
    GENERATE = "IR compile"  # clang -cc1 -x ir
    ASSEMBLE = "assembly"  # clang -cc1as


class Job(NamedTuple):
    kind: Kind
    argv: tuple[str, ...]
    target: str  # a target ID, HOST, or empty when the job serves no one target
    outputs: tuple[str, ...]  # "-" is standard output
    needs: tuple[int, ...] = ()  # the earlier jobs whose outputs it reads
    source: str = ""  # the user's file, in a job that reads it
    depfile: str = ""  # this job's private dependency file
    generated: tuple[tuple[str, str], ...] = ()  # the paths and texts of files to write before it runs
    environment: tuple[tuple[str, str], ...] = ()  # added to our own

    @property
    def reads_stdin(self) -> bool:
        return self.source in ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


class DependencyFile(NamedTuple):
    """One make rule that lists what several jobs read."""

    path: str
    source: str
    rule_targets: tuple[str, ...]  # already quoted for make
    phony: bool
    parts: tuple[str, ...]
    targets_in_parts: tuple[str, ...] = ()  # if the jobs cannot be told the real ones


class Plan(NamedTuple):
    jobs: tuple[Job, ...]  # in clang's order, which is also the order of their messages
    dependency_files: tuple[DependencyFile, ...]
    scratch: str  # the folder that holds every intermediate file
    spirv_ids: str = "both"

    def is_intermediate(self, path: str) -> bool:
        return path.startswith(self.scratch + "/")

    def results(self, job: Job) -> list[str]:
        """The files of the user's that `job` writes."""
        return [path for path in job.outputs if path != "-" and not self.is_intermediate(path)]
