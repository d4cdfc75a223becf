"""What we print about ourselves in place of compiling: --version, and hipcc's questions."""

import os
import re
import shlex
from collections.abc import Sequence

from amdgpu_driver import __version__, atomic, process
from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import hipcc
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.pipeline import resolution
from amdgpu_driver.pipeline.resolution import Command
from amdgpu_driver.planning import clang_command
from amdgpu_driver.settings import PORTABLE
from amdgpu_driver.toolchain import components, hipconfig
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def give(command: Command) -> int:
    invocation = command.invocation
    if invocation.has("--version"):
        # Ours comes last: build systems take the first version that they see for the compiler's.
        _print(f"{_compilers_banner(command)}amdgpu-driver {__version__}\n")
        return 0
    toolchain = resolution.toolchain_for(command)
    if invocation.has("--short-version"):
        _print(hipconfig.version(toolchain) + "\n")
    if invocation.has("--cxxflags"):
        _print(shlex.join(["-O3", *toolchain.clang_flags]))
    if invocation.has("--ldflags"):
        _print(shlex.join(["--driver-mode=g++", "-O3", "--hip-link", *toolchain.link_flags]))
    return 0


def narrate_hipcc(words: Sequence[str], invocation: Invocation, toolchain: HipAmdToolchain) -> None:
    """What HIPCC_VERBOSE asks for."""
    if hipcc.verbosity() & hipcc.SHOWS_PATHS:
        _print("".join(f"{name}={value}\n" for name, value in hipconfig.variables(toolchain).items()))
    if hipcc.verbosity() & hipcc.SHOWS_ARGUMENTS:
        _print(f"hipcc-args: {shlex.join(words)}\n")
    if hipcc.verbosity() & hipcc.SHOWS_COMMAND:
        _print(f"hipcc-cmd: {shlex.join(clang_command.for_clang_whole(invocation, toolchain))}\n")


def _compilers_banner(command: Command) -> str:
    """Asking for a version starts no download."""
    try:
        toolchain = resolution.toolchain_for(
            command._replace(settings=command.settings._replace(offline=True))
        )
    except DriverError:
        is_named = os.environ.get("ROCM_PATH") or command.invocation.has("--rocm-path")
        if is_named or command.settings.toolchain not in (None, PORTABLE):
            raise
        if components.is_installed(components.CORE) and components.is_installed(components.SYSROOT):
            raise
        packages = " ".join(row["file"] for row in components.table()["components"][components.CORE]["conda"])
        version = re.findall(r"/clang-\d+-([\d.]+)-", packages)[0]
        return f"clang version {version} (the portable toolchain, which the first compile installs)\n"
    outcome = process.run([toolchain.clang, "--version"])
    if outcome.status:
        raise DriverError(f"{toolchain.clang} does not start: {os.fsdecode(outcome.stderr).strip()}")
    heading = f"HIP version: {hipconfig.version(toolchain)}\n" if command.invocation.is_hipcc else ""
    return heading + os.fsdecode(outcome.stdout)


def _print(text: str) -> None:
    atomic.write_output("-", os.fsencode(text))
