"""What is compiled: files of the corpus or of a compilation database, and the edits made to them."""

import json
import re
import secrets
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

CORPUS = Path(__file__).parent / "corpus"

# The runner sets these itself, so that all contenders share a toolchain and none writes into the project.
_DROPPED_WITH_VALUE = ("-o", "-MF", "-MT", "-MQ", "-MJ")
_DROPPED = re.compile(r"-c|-M(M?D|P|[FTQJ].+)|-o(?!bj|pt).+|(-cuid|--rocm-path|--hip-path)=.*")
_TARGETS = re.compile(r"--(?:offload-arch|cuda-gpu-arch|amdgpu-target)=(.*)")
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
    try:
        units = [
            _unit(
                path.resolve().parent / row["directory"],
                row["file"],
                row.get("arguments") or shlex.split(row["command"]),
            )
            for row in json.loads(path.read_text())
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise click.ClickException(f"'{path}' is not a compilation database: {error!r}") from None
    return [unit for unit in units if unit]


def _unit(directory: Path, file: str, command: Sequence[str]) -> Unit | None:
    source = (directory / file).resolve()
    words = iter(command[1:] if Path(command[0]).name in ("ccache", "sccache") else command)
    flags = ["-x", "hip"] if Path(next(words)).name == "hipcc" and source.suffix != ".c" else []
    targets: list[str] = []
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif named := _TARGETS.fullmatch(word):
            targets += named[1].split(",")
        elif not _DROPPED.fullmatch(word) and (
            word.startswith("-") or (directory / word).resolve() != source
        ):
            flags.append(word)
    is_hip = source.suffix == ".hip" or re.search(r"(^| )-x ?hip( |$)", " ".join(flags))
    return Unit(directory, source, tuple(flags), tuple(targets)) if is_hip else None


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
