"""One kernel's machine code, by the toolchain's llvm-objdump."""

import os
import re
import shutil

from amdgpu_driver import process, settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats.reading import Bytes
from amdgpu_driver.reports import inventory, patterns, terminal
from amdgpu_driver.reports.model import Kernel, Report, distinct
from amdgpu_driver.toolchain.discovery import find_toolchain
from amdgpu_driver.toolchain.hip_amd import ToolchainRequest

_LISTED = 10


def disassemble(report: Report, pattern: str) -> str:
    """The kernel that `pattern` names, on each of the report's targets."""
    symbols = patterns.matching_symbols(pattern, report.kernels or ())
    kernels = distinct(kernel for kernel in report.kernels or () if kernel.symbol in symbols)
    if len(symbols) > 1:
        names = sorted({f"\n  {terminal.printable(f'{kernel.symbol}  {kernel.name}')}" for kernel in kernels})
        raise DriverError(
            f"{pattern!r} matches {len(names)} kernels; name one, such as:{''.join(names[:_LISTED])}"
        )
    kernels = [kernel for kernel in kernels if kernel.code_size is not None]
    if not kernels:
        raise DriverError(
            f"{pattern!r} has only SPIR-V here: run `amdgpu-driver bundle extract`, then spirv-dis"
        )
    tool = _objdump()
    return "\n\n".join(_listing(tool, kernel, _code_object(report, kernel)) for kernel in kernels)


def _objdump() -> str:
    request = ToolchainRequest(needs_headers=False, needs_device_libraries=False)
    folder = os.path.dirname(os.path.realpath(find_toolchain(settings.load(), request).clang))
    tool = shutil.which("llvm-objdump", path=folder) or shutil.which("llvm-objdump")
    if tool is None:
        raise DriverError(
            f"disassembly needs llvm-objdump, which is neither in {folder} nor on PATH: install LLVM's tools"
        )
    return tool


def _code_object(report: Report, kernel: Kernel) -> Bytes:
    file = report.bundles[kernel.bundle].file
    position = sum(bundle.file == file for bundle in report.bundles[: kernel.bundle])
    for index, bundle in enumerate(inventory.bundles_of(file) if os.path.isfile(file) else ()):
        if index == position:
            return dict(inventory.device_entries(bundle))[kernel.target].payload
    raise DriverError(f"'{file}' cannot be read a second time: disassembly needs a regular file")


def _listing(tool: str, kernel: Kernel, code: Bytes) -> str:
    outcome = process.run(
        [tool, f"--disassemble-symbols={kernel.symbol}", "--symbolize-operands", "-"], bytes(code)
    )
    _, found, body = outcome.stdout.decode(errors="replace").partition(">:\n")
    if outcome.status or not found:
        problem = outcome.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise DriverError(
            f"{tool} could not disassemble code for {kernel.target}; it may be too old: {problem}"
        )
    lines = [f"; {kernel.name} on {kernel.target}, {kernel.code_size} bytes"]
    start = None
    for line in body.rstrip().expandtabs(4).split("\n"):
        # objdump goes on into the padding after the kernel.
        if address := re.search(r"// ([0-9A-F]+):", line):
            start = int(address[1], 16) if start is None else start
            if kernel.code_size and int(address[1], 16) >= start + kernel.code_size:
                break
        lines.append(line)
    return "\n".join(map(terminal.printable, lines))
