"""Makes a folder that looks like a ROCm install, and whose compilers are this driver."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from amdgpu_driver import atomic
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain import layouts
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

# Each program, and the name that it gives the entry point.
PROGRAMS = {
    "bin/hipcc": "hipcc",
    "bin/hipconfig": "hipconfig",
    "bin/amdclang": "clang",
    "bin/amdclang++": "clang++",
    "bin/clang-offload-bundler": "clang-offload-bundler",
    "llvm/bin/clang": "clang",
    "llvm/bin/clang++": "clang++",
    "llvm/bin/amdclang": "clang",
    "llvm/bin/amdclang++": "clang++",
    "llvm/bin/clang-offload-bundler": "clang-offload-bundler",
}
# Lists what we made, so that a second run replaces that and nothing else.
RECEIPT = ".amdgpu-driver-shims"
# Of a distribution's /usr, only ROCm's own files are shown.
_ROCM_NAMES = ("hip", "roc", "hsa", "amd", "thrust", "rccl", "miopen")
_RELEASE = ".info/version"
_LONGEST_SHEBANG = 127


def make(root: Path, toolchain: HipAmdToolchain) -> None:
    root = Path(os.path.abspath(root))
    earlier = [name for name in _earlier_entries(root) if _is_still_ours(root, name)]
    # The links are resolved now: the toolchain may have been found through this very folder.
    links = {name: os.path.realpath(target) for name, target in _links(toolchain) if os.path.exists(target)}
    files = {name: _script(shim, root) for name, shim in PROGRAMS.items()}
    # Builds read ROCm's release here. Where the toolchain does not state one, HIP's has the same start.
    release = Path(toolchain.root, _RELEASE)
    files[_RELEASE] = release.read_text() if release.exists() else "{}.{}.0\n".format(*toolchain.hip_version)
    added_by_user = {name for name in links if os.path.lexists(root / name)} - set(earlier)
    links = {name: target for name, target in links.items() if not (name in files or name in added_by_user)}
    for name in [*files, *links]:
        if name not in earlier and os.path.lexists(root / name):
            raise DriverError(f"'{root / name}' exists and is no shim of ours. Name a new or empty folder")
    root.mkdir(parents=True, exist_ok=True)
    atomic.write(str(root / RECEIPT), os.fsencode("\0".join(dict.fromkeys([*earlier, *files, *links]))))
    for name in earlier:
        (root / name).unlink(missing_ok=True)
    for name, target in links.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        atomic.write(str(root / name), os.fsencode(text), 0o777 if name in PROGRAMS else 0o666)


def _earlier_entries(root: Path) -> list[str]:
    if (root / RECEIPT).exists():
        names = os.fsdecode((root / RECEIPT).read_bytes()).split("\0")
        return [name for name in names if name and not os.path.isabs(name) and ".." not in Path(name).parts]
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise DriverError(
            f"'{root}' is not an empty folder, nor one of our shims. Name a new or empty folder"
        )
    return []


def _is_still_ours(root: Path, name: str) -> bool:
    """The user may have installed a file or a folder over one of our links."""
    path = root / name
    if name in PROGRAMS and path.is_file() and not path.is_symlink():
        return b"amdgpu_driver" in path.read_bytes()[:4096]
    return path.is_symlink() or name == _RELEASE


def _links(toolchain: HipAmdToolchain) -> Iterator[tuple[str, str]]:
    """Folders are our own and their entries are links, so users can add libraries without touching ROCm."""
    hip = os.path.dirname(toolchain.hip_include)
    is_shared = os.path.realpath(hip) in layouts.table()["system"]["prefixes"]

    def entries(name: str, folder: str, *, rocm_only: bool = is_shared) -> Iterator[tuple[str, str]]:
        for entry in os.listdir(folder) if os.path.isdir(folder) else ():
            is_wanted = not rocm_only or entry.lower().removeprefix("lib").startswith(_ROCM_NAMES)
            if is_wanted and entry not in ("cmake", "llvm"):
                yield f"{name}/{entry}", os.path.join(folder, entry)

    llvm = os.path.dirname(os.path.dirname(os.path.realpath(toolchain.clang)))
    yield from entries("bin", f"{toolchain.root}/bin", rocm_only=True)  # hipify-perl, rocminfo and the like
    yield from entries("include", toolchain.hip_include)
    yield from entries("share", f"{hip}/share")
    yield from entries("share/cmake", f"{hip}/share/cmake")
    if toolchain.runtime:
        yield from entries("lib", toolchain.runtime)
        yield from entries("lib/cmake", f"{toolchain.runtime}/cmake")
    if toolchain.device_libraries:
        yield "amdgcn/bitcode", toolchain.device_libraries
    yield "lib/llvm", llvm  # the real clang, which is how a search of this folder finds it
    yield "llvm/lib", f"{llvm}/lib"
    yield from entries("llvm/bin", f"{llvm}/bin", rocm_only=False)


def _script(shim: str, root: Path) -> str:
    """A file and not a link: builds find the root from hipcc's real path."""
    python = sys.executable
    if " " in python or len(os.fsencode(python)) + 2 > _LONGEST_SHEBANG:
        # The shell runs the second line, and Python takes it for a string. pip does the same.
        start = f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''\n"
    else:
        start = f"#!{python}\n"
    return f"{start}from amdgpu_driver.cli.entry import shim\n\nshim({shim!r}, {str(root)!a})\n"
