"""Independent programs from conda-forge that the tests check our output with, or drive us from."""

import asyncio
import shutil
import zlib
from pathlib import Path

import filelock

from amdgpu_driver import locations

# Each set is solved by itself, in a folder of its own, so that versions of one tool can coexist.
SETS = {
    "servers": ("redis-server", "minio-server"),
    "oracles": (
        "clang-tools 22.1.0.*",
        "llvm-tools 22.1.0.*",
        "libclang13 22.*",
        "spirv-tools",
        "ccache 4.14.*",
    ),
    "build-tools": ("cmake 4.*", "make 4.4.*", "ninja", "meson", "sccache"),
    "old-cmake": ("cmake 3.25.*",),
}

# Read now, before the tests' isolation moves the user's folders.
_STORE = Path(locations.data_folder() + "-tests")


def bin_folder(name: str = "oracles") -> Path:
    """The programs of one of SETS, installed on first use and kept between runs."""
    specs = SETS[name]
    prefix = _STORE / f"{name}-{zlib.crc32(repr(specs).encode()):08x}"
    _STORE.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{prefix}.lock"):
        if not (prefix / "complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix))
            (prefix / "complete").touch()
    return prefix / "bin"


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=_STORE / "index")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=_STORE / "packages", show_progress=False)
