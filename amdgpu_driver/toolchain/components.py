"""Where the components of toolchains/portable.yaml are kept. Every compile reads this, so it stays light."""

import os
import zlib
from collections.abc import Mapping
from typing import Any

from amdgpu_driver import datafiles, locations
from amdgpu_driver.errors import DriverError
from amdgpu_driver.settings import Settings

CORE = "portable"
SYSROOT = "sysroot"
MLIR = "mlir"
# Written last, inside the folder, before the folder gets its name.
RECEIPT = "receipt.json"


def table() -> Any:
    return datafiles.load("toolchains/portable.yaml")


def folder(name: str) -> str:
    """Other pins give another folder, so an upgrade never changes what a linked program loads."""
    pins = zlib.crc32(repr(table()["components"][name]).encode())
    return os.path.join(locations.data_folder(), f"{name}-{pins:08x}")


def is_installed(name: str) -> bool:
    return os.path.exists(os.path.join(folder(name), RECEIPT))


def holds(name: str, path: str) -> bool:
    return (os.path.realpath(path) + "/").startswith(os.path.realpath(folder(name)) + "/")


def ensure(name: str, settings: Settings, reason: str) -> str:
    """The component's folder, installed now if need be. `reason` says why it is wanted."""
    if not is_installed(name):
        if settings.offline:
            raise DriverError(
                f"{reason}, and the offline setting ({settings.origins['offline']}) forbids a download. "
                f"Run `amdgpu-driver toolchain install {name}` where the network can be used."
            )
        from amdgpu_driver.toolchain import installer

        installer.install(name, settings, reason)
    return folder(name)


def require(name: str, reason: str) -> str:
    """The folder of an optional component. These are large, so a compile never downloads one unasked."""
    if not is_installed(name):
        row = table()["components"][name]
        raise DriverError(
            f"{reason}, and {row['what']} is not installed. "
            f"Run `amdgpu-driver toolchain install {name}` ({download_size(row) / 1e6:.0f} MB to download)"
        )
    return folder(name)


def download_size(row: Mapping[str, Any]) -> int:
    return sum(package["size"] for package in (*row.get("conda", ()), *row.get("debian", ())))
