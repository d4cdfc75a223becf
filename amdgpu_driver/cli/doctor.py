"""`amdgpu-driver doctor`: compile, link and start a small program, and say how to cure what fails."""

import tempfile
import textwrap
from pathlib import Path

import click

from amdgpu_driver import settings
from amdgpu_driver.toolchain import checkup
from amdgpu_driver.toolchain.discovery import ToolchainRequest, find_toolchain

# One of each wave size, both known to every supported clang.
_TARGETS = ("gfx90a", "gfx1100")
_LINES_SHOWN = 12


@click.command("doctor")
@click.option("--offload-arch", "targets", multiple=True, metavar="TARGET", help="Compile for this target.")
@click.option("--rocm-path", metavar="ROOT", help="Check this toolchain.")
@click.option("--gcc-install-dir", metavar="FOLDER", help="Take the C++ library from this GCC.")
def command(targets: tuple[str, ...], rocm_path: str | None, gcc_install_dir: str | None) -> None:
    """Build and start a small HIP program, and name the cure for what fails."""
    current = settings.load()
    toolchain = find_toolchain(current, ToolchainRequest(rocm_path=rocm_path))
    versions = "clang {} and HIP {}.{}".format(toolchain.clang_major, *toolchain.hip_version)
    _show(checkup.Finding("find a toolchain", True, f"{versions} in {toolchain.root}"))
    given = {"--rocm-path": rocm_path, "--gcc-install-dir": gcc_install_dir}
    flags = [f"{flag}={value}" for flag, value in given.items() if value]
    with tempfile.TemporaryDirectory(prefix="amdgpu-driver-doctor-") as folder:
        for finding in checkup.examine(
            toolchain, targets or current.targets or _TARGETS, flags, Path(folder)
        ):
            _show(finding)
            if not finding.passed:
                raise SystemExit(1)


def _show(finding: checkup.Finding) -> None:
    if finding.passed:
        detail = f": {finding.detail}" if finding.detail else ""
        click.echo(f"{click.style('ok', fg='green')}      {finding.check}{detail}")
        return
    click.echo(f"{click.style('FAILED', fg='red')}  {finding.check}")
    click.echo(textwrap.indent("\n".join(finding.detail.splitlines()[:_LINES_SHOWN]), " " * 8))
    if finding.cure:
        click.echo(f"cure    {finding.cure}")
