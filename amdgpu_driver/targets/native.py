"""The targets of this machine's AMD GPUs, from the kernel driver's topology in sysfs."""

import os

from amdgpu_driver.errors import DriverError

KFD_TOPOLOGY = "/sys/class/kfd/kfd/topology"


def gpu_nodes(root: str = KFD_TOPOLOGY) -> list[dict[str, int]]:
    """The properties of each GPU, in the driver's order."""
    folder = os.path.join(root, "nodes")
    nodes = []
    for name in sorted(filter(str.isdecimal, os.listdir(folder) if os.path.isdir(folder) else ()), key=int):
        try:
            with open(os.path.join(folder, name, "properties"), encoding="ascii", errors="replace") as file:
                rows = [line.split() for line in file]
        except OSError:
            continue  # a container sees the nodes of GPUs it was not given, but may not read them
        properties = {row[0]: int(row[1]) for row in rows if len(row) == 2 and row[1].isdecimal()}
        if properties.get("gfx_target_version"):  # 0 on a CPU's node
            nodes.append(properties)
    return nodes


def node_target(properties: dict[str, int]) -> str:
    """The version is decimal MMmmss, and the name has minor and step in hex: 90010 is gfx90a."""
    version = properties["gfx_target_version"]
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}"


def local_targets(root: str = KFD_TOPOLOGY) -> tuple[str, ...]:
    targets = tuple(dict.fromkeys(node_target(node) for node in gpu_nodes(root)))
    if not targets:
        raise DriverError(
            f"the target 'native' needs an AMD GPU on this machine, and {root} lists none. "
            "Name the GPU to build for, such as --offload-arch=gfx90a; `amdgpu-driver targets` lists them"
        )
    return targets
