"""`amdgpu-driver toolchain`: show the chosen toolchain, install the portable one, or make shims."""

import json
import shlex
from pathlib import Path

import click

from amdgpu_driver import settings
from amdgpu_driver.toolchain import components, layouts
from amdgpu_driver.toolchain.discovery import ToolchainRequest, find_toolchain


@click.group("toolchain")
def command() -> None:
    """Show or install the toolchain, or make a hipcc for it."""


@command.command()
@click.option("--rocm-path", metavar="ROOT", help="Show what a compile with this flag would use.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def show(rocm_path: str | None, as_json: bool) -> None:
    """Say which toolchain a compile would use and why, installing it as a compile would."""
    toolchain = find_toolchain(settings.load(), ToolchainRequest(rocm_path=rocm_path))
    if as_json:
        click.echo(json.dumps(toolchain._asdict(), indent=2))
        return
    rows = {
        "root": toolchain.root,
        "why": toolchain.origin,
        "clang": f"{toolchain.clang} (clang {toolchain.clang_major})",
        "headers": "{} (HIP {}.{})".format(toolchain.hip_include, *toolchain.hip_version),
        "device libraries": toolchain.device_libraries,
        "runtime": toolchain.link_problem or toolchain.runtime or "none: programs cannot be linked",
        "SPIR-V": toolchain.spirv_translator or "LLVM's back end",
        "compile flags": shlex.join(toolchain.clang_flags),
        "link flags": shlex.join(toolchain.link_flags) or "none",
    }
    for name, value in rows.items():
        click.echo(f"{name:<17} {value}")
    if toolchain.rejected:
        click.echo("\nTried first:")
        for fault in toolchain.rejected:
            click.echo(f"  {fault}")


@command.command()
@click.argument("names", nargs=-1, type=click.Choice(list(components.table()["components"])))
@click.option("--force", is_flag=True, help="Install again, to repair a damaged copy.")
def install(names: tuple[str, ...], force: bool) -> None:
    """Install the portable toolchain for this user, or the named components of it.

    This downloads even under the offline setting, which only stops compiles from doing so.
    """
    from amdgpu_driver.toolchain import installer

    if not names:
        names = (
            (components.CORE,)
            if layouts.Survey().has_cxx_headers()
            else (components.CORE, components.SYSROOT)
        )
    for name in names:
        if force or not components.is_installed(name):
            installer.install(name, settings.load(), force=force)
        click.echo(f"{name} is installed in {components.folder(name)}")


@command.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--rocm-path", metavar="ROOT", help="Use this ROCm, not the one that a compile would choose.")
def shims(folder: Path, rocm_path: str | None) -> None:
    """Make FOLDER a ROCm-shaped root whose hipcc, hipconfig and amdclang++ are this driver.

    Run it again after an upgrade. Nothing is put on PATH, so a real hipcc is never shadowed unasked.
    """
    from amdgpu_driver.toolchain.shims import make

    make(folder, find_toolchain(settings.load(), ToolchainRequest(rocm_path=rocm_path)))
    root = shlex.quote(str(folder.absolute()))
    click.echo(f"Made {root}. To use it:\n  export ROCM_PATH={root} PATH={root}/bin:$PATH")
