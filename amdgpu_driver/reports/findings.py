"""What `check` concludes, as plain values."""

from typing import NamedTuple

from amdgpu_driver.errors import DriverError

RULES = {
    "compile": "The source compiles for every target",
    "runs-on": "The HIP runtime finds code for the GPU in every bundle",
    "budget": "Kernels stay within the limits of the budget file",
    "baseline": "Nothing is worse than in the baseline",
}


class CannotCheck(DriverError):
    """Neither a pass nor a finding."""

    exit_status = 2


class Finding(NamedTuple):
    message: str
    file: str  # where to look: the source, the budget file or the binary
    line: int | None = None
    kernel: str | None = None
    target: str | None = None
    figure: str | None = None
    value: int | None = None
    limit: int | None = None


class Check(NamedTuple):
    rule: str  # a key of RULES
    subject: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
