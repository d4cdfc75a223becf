"""Completes a command line with what it leaves unsaid: its targets, how it links, and its toolchain."""

import os
from typing import TYPE_CHECKING, NamedTuple

from amdgpu_driver import settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import device_inputs, runtimes
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import clang_command
from amdgpu_driver.settings import Settings
from amdgpu_driver.targets import selection
from amdgpu_driver.toolchain.discovery import ToolchainRequest, find_toolchain
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

if TYPE_CHECKING:
    from amdgpu_driver.toolchain.hip_nvidia import HipNvidiaToolchain


class Command(NamedTuple):
    invocation: Invocation
    settings: Settings
    notes: tuple[str, ...]  # for --explain: what was filled in
    # Objects that were compiled with -fgpu-rdc are linked without it. That fails if any of them is used.
    lacks_device_link: bool
    sources: tuple[device_inputs.DeviceInput, ...] = ()  # GPU code that is not HIP


def resolve(invocation: Invocation) -> Command:
    command = Command(invocation, settings.load({"jobs": invocation.jobs}), (), False)
    if sources := device_inputs.find(invocation):
        command = command._replace(sources=sources)
        if not invocation.targets and command.settings.targets:  # otherwise a file may name its own
            command = _with_default_targets(command)
    elif (invocation.links or invocation.links_device_code) and not invocation.is_probe:
        command = _with_link_flags(command)
    invocation = command.invocation
    if not (invocation.targets or sources) and (invocation.compiles_hip or invocation.links_device_code):
        command = _with_default_targets(command)
    selection.check_combination(command.invocation.targets)
    return command


def is_for_nvcc(command: Command) -> bool:
    """A launcher's clang keeps its sm_* targets, and so does GPU code such as MLIR, which we plan."""
    invocation = command.invocation
    by_setting = [word.lower() for word in command.settings.targets if selection.is_nvidia(word.lower())]
    targets = invocation.targets or by_setting
    may_be = os.environ.get("HIP_PLATFORM") or any(map(selection.is_nvidia, targets))
    if not may_be or invocation.compiler or command.sources:
        return False
    from amdgpu_driver.targets import native

    return native.builds_for_nvidia(targets)


def toolchain_for(command: Command) -> HipAmdToolchain:
    invocation = command.invocation
    uses_device = invocation.compiles_hip and not invocation.is_probe
    request = ToolchainRequest(
        clang=invocation.compiler,
        rocm_path=invocation.last("--rocm-path"),
        hip_path=invocation.last("--hip-path"),
        device_lib_paths=tuple(invocation.values("--rocm-device-lib-path")),
        needs_headers=uses_device and not invocation.has("-nogpuinc", "-nostdinc"),
        needs_device_libraries=(uses_device or bool(command.sources))
        and not invocation.has("-nogpulib", "--hip-device-lib"),
    )
    toolchain = find_toolchain(command.settings, request)
    if toolchain.link_problem and clang_command.links_hip(invocation):
        raise DriverError(toolchain.link_problem)
    return toolchain


def nvidia_toolchain_for(command: Command) -> "HipNvidiaToolchain":
    from amdgpu_driver.toolchain import hip_nvidia

    invocation = command.invocation
    if invocation.verify:
        raise DriverError("--verify compares with clang, and NVIDIA targets are built by nvcc; leave it out")
    if invocation.runtime == runtimes.HSA:
        raise DriverError("the HSA runtime loads only AMD code; leave out --runtime for NVIDIA targets")
    paths = invocation.last("--cuda-path"), invocation.last("--hip-path")
    return hip_nvidia.find_toolchain(command.settings, *paths)


def _with_link_flags(command: Command) -> Command:
    """clang links HIP objects only when told that they are. A launcher leaves that to the build."""
    invocation, notes = command.invocation, []
    if invocation.compiler:
        return command
    from amdgpu_driver.options import link_inputs

    held = link_inputs.read(invocation)
    # A partial link leaves the runtime to the final one.
    wants_runtime = held.has_hip and (invocation.links_device_code or not invocation.has("-r"))
    if wants_runtime and not invocation.compiles_hip and not invocation.has("--hip-link"):
        invocation = invocation.adding("--hip-link")
        notes.append("--hip-link is implied: the inputs hold HIP code")
    if held.has_new_drivers_format and not invocation.has("--offload-new-driver", "--no-offload-new-driver"):
        invocation = invocation.adding("--offload-new-driver")
    if invocation.links_device_code and held.relocatable_targets and not invocation.targets:
        invocation = invocation._replace(targets=held.relocatable_targets)
        notes.append(f"no target is named, so the inputs' own are linked: {', '.join(invocation.targets)}")
    lacks_device_link = bool(held.relocatable_targets) and not invocation.links_device_code
    return command._replace(invocation=invocation, notes=tuple(notes), lacks_device_link=lacks_device_link)


def _with_default_targets(command: Command) -> Command:
    invocation, words = command.invocation, command.settings.targets
    asks_machine = invocation.asks_machine or "native" in map(str.lower, words)
    if words:
        note = f"they come from the targets setting ({command.settings.origins['targets']})"
    else:
        note = "clang's default is used, which is gfx906; name yours with --offload-arch"
    if invocation.is_hipcc and not words:
        from amdgpu_driver.targets import native

        asks_machine = True
        if native.amd_devices():
            words, note = ("native",), "this machine's GPUs are used, as hipcc does"
    return command._replace(
        invocation=invocation._replace(targets=selection.resolve(words), asks_machine=asks_machine),
        notes=(*command.notes, f"no target is named, so {note}"),
    )
