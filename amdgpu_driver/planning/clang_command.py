"""The clang command line that an invocation stands for."""

import os
import sys

from amdgpu_driver.options import arguments
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import wave_size
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def reason_for_clang_whole(invocation: Invocation) -> str | None:
    """Why this command is clang's alone, or None when there is offload work to plan."""
    if invocation.is_probe or not invocation.compiles_hip:
        return "it compiles no HIP"
    if invocation.links and invocation.is_on("-fgpu-rdc", "-fno-gpu-rdc"):
        return "it links relocatable device code"
    flag = invocation.word_starting_with(arguments.table()["clang_whole_prefixes"])
    if flag == "--offload-new-driver" and not invocation.is_on(flag, "--no-offload-new-driver"):
        return None
    return f"only clang's own driver can honour {flag}" if flag else None


def links_hip(invocation: Invocation) -> bool:
    return invocation.links and (invocation.compiles_hip or invocation.has("--hip-link"))


def for_listing(invocation: Invocation, toolchain: HipAmdToolchain) -> list[str]:
    """Jobs write to memory and not to the terminal, so clang is told what the terminal can do."""
    display = []
    if sys.stderr.isatty():
        if os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR"):
            display.append("-fcolor-diagnostics")
        if os.environ.get("COLUMNS", "").isdecimal():
            display.append(f"-fmessage-length={os.environ['COLUMNS']}")
    return _command(invocation, toolchain, [*display, "--no-offload-new-driver"])


def for_clang_whole(invocation: Invocation, toolchain: HipAmdToolchain) -> list[str]:
    ours = wave_size.driver_flags(invocation, toolchain) if invocation.compiles_hip else []
    return _command(invocation, toolchain, ours)


def _command(invocation: Invocation, toolchain: HipAmdToolchain, ours: list[str]) -> list[str]:
    # Build systems probe with -Werror, so a flag that we add must never be reported as unused.
    quiet = ["--start-no-unused-arguments", *ours, "--end-no-unused-arguments"] if ours else []
    return [
        toolchain.clang,
        *toolchain.clang_flags,
        *quiet,
        *(f"--offload-arch={target}" for target in invocation.targets),
        *invocation.words,
        *(toolchain.link_flags if links_hip(invocation) else ()),
    ]
