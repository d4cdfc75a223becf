"""Looking for the parts of a toolchain in the places that toolchains/layouts.yaml lists."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError

HIP_HEADER = "include/hip/hip_runtime.h"


class Compiler(NamedTuple):
    path: str
    major: int
    folder: str  # where the real program and its sister tools are
    resources: str  # clang's resource folder


def table() -> Any:
    return datafiles.load("toolchains/layouts.yaml")


def numbers_in(name: str) -> list[int]:
    """A sort key under which rocm-6.10 is newer than rocm-6.9."""
    return [int(digits) for digits in re.findall("[0-9]+", name)]


class Survey:
    """Looks at the file system and remembers where, so that a cached result can be checked later."""

    def __init__(self) -> None:
        self.consulted: dict[str, None] = {}

    def exists(self, path: str) -> bool:
        self.consulted[path] = None
        return os.path.exists(path)

    def expand(self, pattern: str) -> Iterator[str]:
        """The paths that `pattern` stands for, newest first. Its names may end in `*`."""
        head, star, tail = pattern.partition("*")
        if not star or tail[:1] not in ("", "/"):
            yield pattern
            return
        folder, start = os.path.split(head)
        self.consulted[folder] = None
        try:
            names = [name for name in os.listdir(folder) if name.startswith(start)]
        except OSError:
            return
        for name in sorted(names, key=lambda name: (numbers_in(name), name), reverse=True):
            yield from self.expand(os.path.join(folder, name.replace("*", "?")) + tail)

    def folders_with(self, name: str, patterns: Iterable[str]) -> Iterator[str]:
        for pattern in patterns:
            yield from (folder for folder in self.expand(pattern) if self.exists(os.path.join(folder, name)))

    def on_path(self, name: str) -> Iterator[str]:
        folders = [folder for folder in dict.fromkeys(os.get_exec_path()) if os.path.isabs(folder)]
        return (os.path.join(folder, name) for folder in self.folders_with(name, folders))

    def compilers(self, patterns: Iterable[str]) -> Iterator[Compiler]:
        """Each real clang++ in these folders: a wrapper, ours or ccache's, has no resource folder."""
        for folder in self.folders_with("clang++", patterns):
            path = os.path.join(folder, "clang++")
            if os.access(path, os.X_OK) and not _calls_us(path) and (compiler := self._by_layout(path)):
                yield compiler

    def compiler(self, path: str) -> Compiler | None:
        """A compiler that the user named, unless it is us. Only a wrapper has to be run and asked."""
        self.consulted[path] = None
        return None if _calls_us(path) else self._by_layout(path) or _by_asking(path)

    def _by_layout(self, path: str) -> Compiler | None:
        folder, name = os.path.split(os.path.realpath(path))
        if "clang" not in name and name != "amdllvm":
            return None
        version = str(numbers_in(name)[0]) if numbers_in(name) else "*"
        patterns = [f"{os.path.dirname(folder)}/{lib}/clang/{version}" for lib in ("lib", "lib64")]
        for resources in self.folders_with("include/stddef.h", patterns):
            if major := numbers_in(os.path.basename(resources)):
                return Compiler(path, major[0], folder, resources)
        return None

    def has_cxx_headers(self) -> bool:
        return any(self.folders_with("cmath", table()["system"]["cxx_headers"]))

    def note_gcc_installs(self) -> None:
        """clang takes its C++ library from the newest GCC, so a new one changes every compile."""
        for pattern in table()["system"]["gcc"]:
            self.consulted.update(dict.fromkeys(self.expand(pattern)))

    def hip_version(self, root: str) -> tuple[int, int]:
        """Read from the headers themselves: the version files move about, and some packages lack them."""
        path = os.path.join(root, "include/hip/hip_version.h")
        self.consulted[path] = None
        try:
            with open(path, encoding="utf-8", errors="replace") as file:
                macros = {words[1]: words[2] for words in map(str.split, file) if len(words) == 3}
            return int(macros["HIP_VERSION_MAJOR"]), int(macros["HIP_VERSION_MINOR"])
        except (OSError, KeyError, ValueError):
            return 0, 0


def places(part: str, root: str, compiler: Compiler | None = None) -> list[str]:
    """The folders in which an install at `root` may keep `part`."""
    names = {"root": root.rstrip("/"), "machine": os.uname().machine}
    if compiler:
        names |= {"resources": compiler.resources, "llvm": os.path.dirname(compiler.folder)}
    return [pattern.format_map(names) for pattern in table()["parts"][part]]


def _calls_us(path: str) -> bool:
    """Whether `path` is this driver or one of its shims. Running it as clang would never end."""
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
    except OSError:
        return False
    # A script that merely runs a clang from our data folder has "amdgpu-driver/" in it.
    return head.startswith(b"#!") and re.search(rb"amdgpu[-_]driver(?![/\w-])", head) is not None


def _by_asking(path: str) -> Compiler:
    from amdgpu_driver import process

    def ask(flag: str) -> str:
        return os.fsdecode(process.run([path, flag]).stdout).strip()

    banner = ask("--version")
    version = re.search(r"clang version (\d+)", banner)
    if not version:
        raise DriverError(f"'{path}' is not clang: its --version has no 'clang version'. Name a clang++.")
    folder = re.search(r"^InstalledDir: (.*)", banner, re.MULTILINE)
    return Compiler(
        path, int(version[1]), folder[1] if folder else os.path.dirname(path), ask("-print-resource-dir")
    )
