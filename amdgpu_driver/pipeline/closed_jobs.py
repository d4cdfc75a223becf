"""Keys for the jobs of device inputs, which read nothing but the files that their commands name."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver.files import read_file
from amdgpu_driver.planning import cc1
from amdgpu_driver.planning.jobs import Job, Kind, Plan
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.session import Session

KINDS = (Kind.LOWER, Kind.PREPARE, Kind.GENERATE, Kind.ASSEMBLE)

# An assembler reads directives in any letter case, and a macro can paste one together.
_READS_FILE = rb"(?i)\.inc(?:bin|lude|\\)"
_PLAIN_ASSEMBLER_FLAG = (
    r"-(?:cc1as|triple|filetype|main-file-name|target-(?:cpu|feature)|mrelocation-model|o|I|defsym|mllvm"
    r"|-amdhsa-code-object-version=\d|(?:fdebug-compilation-dir|fdebug-prefix-map|object-file-name)=.*"
    r"|dwarf-debug-producer|debug-info-kind=.*|dwarf-version=\d|xnack|sramecc|cumode|wavefrontsize64)"
)


class Key(NamedTuple):
    programs: list[str]
    words: list[str]  # the command without this run's file names, and the digests of lasting files
    intermediates: list[str]
    lasting: list[str]  # the user's file and libraries, which must not change while the job runs


def key(session: Session, plan: Plan, job: Job) -> Key:
    if job.reads_stdin:
        raise Unkeyable("it reads standard input")
    intermediates = [path for need in job.needs for path in plan.jobs[need].outputs]
    programs, lasting = [job.argv[0]], [job.source] if job.source else []
    if job.kind is Kind.PREPARE:
        programs = list(_values(job, "--translate="))
        lasting += [llvmlite_version_file(), *_values(job, "--libdevice=")]
    elif job.kind is Kind.GENERATE:
        command = cc1.parse(job.argv)
        for flag in command.having(cc1.UNKNOWN):
            if flag.name not in ("--embed-dir", "-disable-llvm-optzns"):  # nothing is embedded in IR
                raise Unkeyable(f"what {flag.words[0]} reads or writes is not known")
        lasting += [flag.value for flag in command.having("library", "reads_file")]
    elif job.kind is Kind.ASSEMBLE:
        for word in job.argv[1:]:
            if word.startswith("-") and not re.fullmatch(_PLAIN_ASSEMBLER_FLAG, word):
                raise Unkeyable(f"what {word} reads or writes is not known")
    digests = session.digests(lasting)
    if job.kind in (Kind.GENERATE, Kind.ASSEMBLE):
        text = session.recorder.file(job.source).data if job.source else read_file(job.argv[-1])
        if re.search(_READS_FILE, text):
            raise Unkeyable("it has the assembler read a file (.incbin or .include)")
    words = [re.sub(f"(?s){re.escape(plan.scratch)}.*", "TEMPORARY", word) for word in job.argv[1:]]
    return Key(programs, [*words, *digests], intermediates, lasting)


def llvmlite_version_file() -> str:
    import llvmlite

    return os.path.join(os.path.dirname(llvmlite.__file__), "_version.py")


def _values(job: Job, prefix: str) -> Iterator[str]:
    return (word.removeprefix(prefix) for word in job.argv if word.startswith(prefix))
