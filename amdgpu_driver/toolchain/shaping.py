"""Turning unpacked packages into the folder that users see, as a component's row directs."""

import os
import re
import shutil
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amdgpu_driver import process
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain import layouts


def shape(root: Path, row: Mapping[str, Any]) -> None:
    prefix = root / row.get("conda_prefix", "")
    for pattern in row.get("runtime", ()):
        for library in sorted(prefix.glob(f"lib/{pattern}")):
            _publish_library(library, root / "lib", prefix)
    if "runtime" in row and not _system_libstdcxx_is_new_enough():
        _link(root / "lib/libstdc++.so.6", prefix / "lib/libstdc++.so.6")
    if "tools" in row:
        _publish_tools(row["tools"], root / "bin", prefix / "bin")
    for source, target in row.get("moves", {}).items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        (root / source).rename(root / target)
    for pattern in row.get("remove", ()):
        for path in list(root.glob(pattern)):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, target in row.get("links", {}).items():
        _link(root / name, root / target)
    for pattern, edits in row.get("edits", {}).items():
        for path in root.glob(pattern):
            _edit(path, edits)
    for name, text in row.get("files", {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _edit(path: Path, edits: Mapping[str, str]) -> None:
    text = path.read_text(encoding="utf-8")
    for pattern, replacement in edits.items():
        text = re.sub(pattern, replacement, text)
    path.write_text(text, encoding="utf-8")


def _link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def _publish_tools(names: list[str], public: Path, private: Path) -> None:
    """Link each tool into `public` and drop the other programs."""
    for name in names:
        if not (private / name).exists():  # the package has only clang-22, say
            _link(private / name, next(private.glob(f"{name}-[0-9]*")))
        _link(public / name, private / name)
    needed = {os.path.realpath(private / name) for name in names}
    for path in [path for path in private.iterdir() if os.path.realpath(path) not in needed]:
        path.unlink()


def _publish_library(library: Path, public: Path, prefix: Path) -> None:
    """Move a library to where programs look, leaving its own dependencies where only it looks.

    Otherwise a program's rpath would give it conda's zlib, libstdc++ and the rest.
    """
    moved = library.rename(public / library.name)
    if moved.is_symlink():
        return
    moved.write_bytes(_without_gcc14_symbol(moved.read_bytes()))
    search = f"$ORIGIN:$ORIGIN/{os.path.relpath(prefix / 'lib', public)}"
    command = [str(prefix / "bin/patchelf"), "--force-rpath", "--set-rpath", search, str(moved)]
    done = process.run(command)
    if done.status:
        raise DriverError(f"cannot set the search path of {moved.name}: {os.fsdecode(done.stderr).strip()}")


def _without_gcc14_symbol(library: bytes) -> bytes:
    """Call std::terminate, as GCC 13 would have, where an exception leaves a noexcept function.

    GCC 14's __cxa_call_terminate is all that these libraries need from a libstdc++ newer than GCC 12's.
    With it, g++ on Debian 12 or Ubuntu 22.04 could not link a program against them.
    """
    symbol, version = b"\0__cxa_call_terminate\0", b"\0CXXABI_1.3.15\0"
    # An Elf64_Vernaux starts with the ELF hash of the version's name and 16 bits of flags.
    need = struct.pack("<IH", 0x0AFD17F5, 0)
    if symbol not in library:
        return library
    library = library.replace(symbol, b"\0_ZSt9terminatev".ljust(len(symbol), b"\0"), 1)
    library = library.replace(version, b"\0GLIBCXX_3.4".ljust(len(version), b"\0"), 1)
    return library.replace(need, struct.pack("<IH", 0x08922974, 0), 1)


def _system_libstdcxx_is_new_enough() -> bool:
    """Whether it is GCC 12's or later. The file is read, as a conda Python would load a copy of its own."""
    copies = (Path(folder, "libstdc++.so.6") for folder in layouts.places("runtime", "/usr"))
    return any(copy.exists() and b"GLIBCXX_3.4.30\0" in copy.read_bytes() for copy in copies)
