"""The clang command line that an invocation stands for."""

import os
import sys

from amdgpu_driver.options import arguments
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import fat_binary_wrapper, wave_size
from amdgpu_driver.toolchain.flags import quietly
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain


def reason_for_clang_whole(invocation: Invocation) -> str | None:
    """Why this command is clang's alone, or None when there is offload work to plan."""
    if invocation.is_probe or not (invocation.compiles_hip or invocation.links_device_code):
        return "it compiles no HIP"
    prefixes = arguments.table()["clang_whole_prefixes"]
    if not invocation.is_on("--offload-new-driver", "--no-offload-new-driver"):
        prefixes = [prefix for prefix in prefixes if prefix != "--offload-new-driver"]
    flag = invocation.word_starting_with(prefixes)
    return f"only clang's own driver can honour {flag}" if flag else None


def links_hip(invocation: Invocation) -> bool:
    names_runtime = not set(invocation.values("-l")).isdisjoint(arguments.table()["runtime_libraries"])
    return invocation.links and (invocation.compiles_hip or invocation.has("--hip-link") or names_runtime)


def for_listing(invocation: Invocation, toolchain: HipAmdToolchain) -> list[str]:
    """Jobs write to memory and not to the terminal, so clang is told what the terminal can do."""
    display = []
    if sys.stderr.isatty():
        if os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR"):
            display.append("-fcolor-diagnostics")
        if os.environ.get("COLUMNS", "").isdecimal():
            display.append(f"-fmessage-length={os.environ['COLUMNS']}")
    if invocation.has("--offload-device-only") and invocation.has("-MD", "-MMD"):
        # clang writes no dependency file here and calls -MF unused. We write one.
        quieted = (
            a._replace(words=quietly(*a.words)) if a.name == "-MF" else a for a in invocation.arguments
        )
        invocation = invocation._replace(arguments=tuple(quieted))
    wrapper = [fat_binary_wrapper.FLAG] * invocation.links_device_code
    return _command(invocation, toolchain, [*display, *wrapper, "--no-offload-new-driver"])


def for_clang_whole(invocation: Invocation, toolchain: HipAmdToolchain) -> list[str]:
    ours = wave_size.driver_flags(invocation, toolchain) if invocation.compiles_hip else []
    return _command(invocation, toolchain, ours)


def as_typed(invocation: Invocation, compiler: str) -> list[str]:
    """For a launcher with nothing to do."""
    return [compiler, *_target_flags(invocation), *invocation.words]


def _target_flags(invocation: Invocation) -> list[str]:
    return [f"--offload-arch={target}" for target in invocation.targets]


def _command(invocation: Invocation, toolchain: HipAmdToolchain, ours: list[str]) -> list[str]:
    if (
        invocation.is_hipcc
        and toolchain.hip_include
        and not all(s.language == "hip" for s in invocation.inputs)
    ):
        ours = [*ours, "-idirafter", toolchain.hip_include]  # hipcc offers HIP's headers to C and C++ too
    if invocation.is_hipcc and not invocation.compiles_hip:
        ours = [*ours, *_target_flags(invocation)]  # projects give hipcc one set of flags for every file
        invocation = invocation._replace(targets=())
    return [
        toolchain.clang,
        *toolchain.clang_flags,
        *quietly(*ours),
        *_target_flags(invocation),
        *invocation.words,
        *(toolchain.link_flags if links_hip(invocation) else ()),
    ]
