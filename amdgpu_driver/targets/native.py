"""This machine's GPUs: AMD's from the kernel driver's topology in sysfs, NVIDIA's from their driver."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError

KFD_TOPOLOGY = "/sys/class/kfd/kfd/topology"
AMD, NVIDIA = "amd", "nvidia"

_PLATFORMS = {AMD: AMD, "hcc": AMD, NVIDIA: NVIDIA, "nvcc": NVIDIA}
_THREADS_PER_BLOCK = 1024  # the HIP runtime's limit on every AMD GPU; the topology does not state one
_VIDEO_MEMORY = (1, 2)  # the heap types for memory that the host can, and cannot, reach


class Device(NamedTuple):
    """Field names are the keys of `devices --json`."""

    platform: str
    name: str
    target: str
    wave_size: int
    compute_units: int
    max_threads_per_block: int
    memory: int  # bytes


def named_platform() -> str | None:
    named = os.environ.get("HIP_PLATFORM")
    if named and named not in _PLATFORMS:
        raise DriverError(f"HIP_PLATFORM is '{named}'; it must be amd or nvidia, or unset")
    return _PLATFORMS[named] if named else None


def builds_for_nvidia(targets: Sequence[str]) -> bool:
    """`targets` are canonical and all of one make."""
    named = named_platform()
    implied = (NVIDIA if targets[0].startswith("sm_") else AMD) if targets else named
    if named and named != implied:
        raise DriverError(
            f"HIP_PLATFORM is {named}, but {targets[0]} is an {str(implied).upper()} target. "
            "Unset HIP_PLATFORM, or name a target of that make"
        )
    return implied == NVIDIA


def local_devices(root: str = KFD_TOPOLOGY) -> list[Device]:
    """The GPUs of one make, as no program can use both: HIP_PLATFORM's, else AMD's if there are any."""
    named = named_platform()
    found = amd_devices(root) if named != NVIDIA else []
    return found if found or named == AMD else nvidia_devices()


def local_targets(root: str = KFD_TOPOLOGY) -> tuple[str, ...]:
    targets = tuple(dict.fromkeys(device.target for device in local_devices(root)))
    if not targets:
        is_nvidia = named_platform() == NVIDIA
        raise DriverError(
            f"the target 'native' needs {wanted_gpu()} on this machine, and there is none. Name the GPU "
            f"to build for, such as --offload-arch={'sm_90' if is_nvidia else 'gfx90a'}"
            + "; `amdgpu-driver targets` lists them"
            * (not is_nvidia)
        )
    return targets


def wanted_gpu() -> str:
    named = named_platform()
    return f"an {named.upper()} GPU (HIP_PLATFORM is {named})" if named else "an AMD GPU or an NVIDIA one"


def nvidia_devices() -> list[Device]:
    from amdgpu_driver.targets import cuda_driver

    return cuda_driver.devices()


def amd_devices(root: str = KFD_TOPOLOGY) -> list[Device]:
    """In the driver's order."""
    nodes = ((node, _properties(node)) for node in _numbered(os.path.join(root, "nodes")))
    # The version is 0 on a CPU's node.
    return [_amd_device(root, node, found) for node, found in nodes if found.get("gfx_target_version")]


def _amd_device(root: str, node: str, properties: dict[str, int]) -> Device:
    # The version is decimal MMmmss, and the name has minor and step in hex: 90010 is gfx90a.
    version = properties["gfx_target_version"]
    banks = map(_properties, _numbered(os.path.join(node, "mem_banks")))
    card = os.path.normpath(f"{root}/../../../drm/renderD{properties.get('drm_render_minor')}/device")
    return Device(
        platform=AMD,
        # Only server boards know their product's name.
        name=_text(f"{card}/product_name").strip() or f"AMD GPU 1002:{properties.get('device_id', 0):04x}",
        target=f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}",
        wave_size=properties.get("wave_front_size", 0),
        compute_units=properties.get("simd_count", 0) // (properties.get("simd_per_cu") or 1),
        max_threads_per_block=_THREADS_PER_BLOCK,
        memory=sum(bank.get("size_in_bytes", 0) for bank in banks if bank.get("heap_type") in _VIDEO_MEMORY),
    )


def _numbered(folder: str) -> list[str]:
    names = filter(str.isdecimal, os.listdir(folder) if os.path.isdir(folder) else ())
    return [os.path.join(folder, name) for name in sorted(names, key=int)]


def _properties(folder: str) -> dict[str, int]:
    rows = [line.split() for line in _text(os.path.join(folder, "properties")).splitlines()]
    return {row[0]: int(row[1]) for row in rows if len(row) == 2 and row[1].isdecimal()}


def _text(path: str) -> str:
    try:
        with open(path, encoding="ascii", errors="replace") as file:
            return file.read()
    except OSError:
        return ""  # a container sees the nodes of GPUs it was not given, but may not read them
