"""__AMDGCN_WAVEFRONT_SIZE, which clang 22 dropped and HIP headers before 7.0 still need."""

from collections.abc import Sequence

from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning.jobs import HOST
from amdgpu_driver.targets.processors import SPIRV, wave_size
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

MACRO = "__AMDGCN_WAVEFRONT_SIZE"


def job_flags(argv: Sequence[str], target: str, toolchain: HipAmdToolchain) -> list[str]:
    """What to add to one cc1 job."""
    if not _is_needed(toolchain) or target == SPIRV or _is_the_users(argv):
        return []
    return ["-D", _definition(target, "+wavefrontsize64" in argv)]


def driver_flags(invocation: Invocation, toolchain: HipAmdToolchain) -> list[str]:
    """The same definitions, for a command that clang runs whole."""
    if not _is_needed(toolchain) or _is_the_users(invocation.words):
        return []
    wide = invocation.is_on("-mwavefrontsize64", "-mno-wavefrontsize64")
    scopes = [(HOST, HOST), *((target, target) for target in invocation.targets if target != SPIRV)]
    if not invocation.targets:
        scopes.append(("device", "gfx906"))  # clang's default
    return [
        word for scope, target in scopes for word in (f"-Xarch_{scope}", "-D" + _definition(target, wide))
    ]


def _is_needed(toolchain: HipAmdToolchain) -> bool:
    return toolchain.clang_major >= 22 and (0, 0) < toolchain.hip_version < (7, 0)


def _is_the_users(words: Sequence[str]) -> bool:
    return any(word.removeprefix("-D").removeprefix("-U").partition("=")[0] == MACRO for word in words)


def _definition(target: str, wide: bool) -> str:
    return f"{MACRO}={64 if wide or target == HOST else wave_size(target)}"
