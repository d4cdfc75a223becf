"""What is compiled: files of the corpus or of a compilation database, and the edits made to them."""

import re
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple

import click

from amdgpu_driver.options import arguments
from amdgpu_driver.reports import compile_database

CORPUS = Path(__file__).parent / "corpus"

# Set by the runner, so that all contenders share a toolchain and their outputs can be compared.
_OURS_TO_SET = (arguments.INPUT, "--offload-arch", "-cuid", "--rocm-path", "--hip-path")
_KERNEL_START = re.compile(r"__global__[^{;]*\{")


class Unit(NamedTuple):
    directory: Path
    source: Path
    flags: tuple[str, ...]
    targets: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.source.parent.name}/{self.source.name}"


def copy_corpus(folder: Path) -> list[Unit]:
    """A copy, because scenarios edit the files."""
    shutil.copytree(CORPUS, folder)
    return [
        Unit(folder, source, ("-std=c++17", "-Iinclude", "-O3")) for source in sorted(folder.glob("*/*.hip"))
    ]


def read_database(path: Path) -> list[Unit]:
    """The HIP entries of a compile_commands.json."""
    units = []
    for entry in compile_database.load(str(path)):
        every = list(arguments.split(entry.flags))
        flags = tuple(word for each in every if each.name not in _OURS_TO_SET for word in each.words)
        targets = [name for each in every if each.name == "--offload-arch" for name in each.value.split(",")]
        units.append(Unit(Path(entry.folder), Path(entry.source).resolve(), flags, tuple(targets)))
    return units


def edit_kernel(original: str) -> str:
    """Changes the first kernel's code. The number is random, so no cache has seen the result."""
    edit = f" if (blockIdx.z == {secrets.randbits(31)}u) return;"
    edited, count = _KERNEL_START.subn(lambda start: start[0] + edit, original, count=1)
    if not count:
        raise click.ClickException("a kernel edit needs a file that defines a __global__ function")
    return edited


def edit_host(original: str) -> str:
    """Adds a host function below the kernels, again one that no cache has seen."""
    return f"{original}\nunsigned edited() {{ return {secrets.randbits(31)}u; }}\n"
