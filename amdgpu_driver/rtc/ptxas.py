"""The report that NVIDIA's assembler prints with -v."""

import re

from amdgpu_driver.reports.model import Kernel
from amdgpu_driver.reports.names import demangle
from amdgpu_driver.targets.processors import wave_size

_LINE = r"(?m)^ptxas +(?:info +:|\. ).*\n|^ +\d+ bytes stack frame.*\n"
_KERNEL = r"(?s)Compiling entry function '([^']+)' for '(\w+)'(.*?Used (\d+) registers[^\n]*)"


def separate(log: str) -> tuple[str, str]:
    """The report, and the rest of the log."""
    return "".join(re.findall(_LINE, log)), re.sub(_LINE, "", log)


def kernels(report: str) -> list[Kernel]:
    return [
        Kernel(
            demangle(symbol),
            symbol,
            target,
            vgprs=int(registers),
            scratch=max(_bytes(text, "stack frame"), _bytes(text, "cumulative stack size")),
            lds=_bytes(text, "smem"),
            wave_size=wave_size(target),
        )
        for symbol, target, text, registers in re.findall(_KERNEL, report)
    ]


def _bytes(text: str, what: str) -> int:
    found = re.search(rf"(\d+) bytes {what}", text)
    return int(found[1]) if found else 0
