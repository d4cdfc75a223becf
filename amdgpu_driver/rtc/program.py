"""What run-time compilation gives back."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_driver.errors import DriverError

if TYPE_CHECKING:
    from amdgpu_driver.reports.model import Kernel

# clang writes `file:3:7: error: `, and NVRTC `file(3): warning #177-D: `.
_DIAGNOSTIC = (
    r"(?m)^(\S[^\n]*?)(?::(\d+):(\d+)|\((\d+)\)): (?:fatal |catastrophic )?(error|warning|note|remark)"
    r"(?: #\S+)?: (.*)"
)


class Diagnostic(NamedTuple):
    file: str
    line: int
    column: int | None  # NVRTC gives none
    level: str
    message: str


def _diagnostics(log: str) -> list[Diagnostic]:
    return [
        Diagnostic(file, int(line or nvrtc_line), int(column) if column else None, level, message)
        for file, line, column, nvrtc_line, level, message in re.findall(_DIAGNOSTIC, log)
    ]


class CompileError(DriverError):
    """No code was made. `log` is all that the compiler said, or why it could not be run."""

    @property
    def log(self) -> str:
        return str(self)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The messages in the log that have a place in the source."""
        return _diagnostics(self.log)


class Program(NamedTuple):
    code: bytes  # for hipModuleLoadData, or for cuModuleLoadData
    targets: tuple[str, ...]
    log: str
    lowered_names: Mapping[str, str]  # the symbol of each name expression
    # What ptxas said of each kernel. AMD's code objects describe themselves.
    assembler_report: str = ""
    is_from_cache: bool = False

    def __repr__(self) -> str:
        return f"<Program of {len(self.code)} bytes for {', '.join(self.targets)}>"

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return _diagnostics(self.log)

    @property
    def kernels(self) -> "list[Kernel]":
        """Each kernel's resources on each target. They are read when asked for, as few callers do."""
        from amdgpu_driver.reports import inventory
        from amdgpu_driver.rtc import ptxas
        from amdgpu_driver.targets import selection

        if selection.is_nvidia(self.targets[0]):
            return ptxas.kernels(self.assembler_report)
        return list(inventory.read_bytes(self.code).kernels or ())
