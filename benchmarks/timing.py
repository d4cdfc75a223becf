"""Runs one build and times it."""

import resource
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click


class Step(NamedTuple):
    directory: Path
    command: tuple[str, ...]
    after: tuple[int, ...] = ()  # the steps that must finish first


class Timing(NamedTuple):
    wall: float
    cpu: float  # user and system time of every process in the build


def time_build(steps: Sequence[Step], environment: Mapping[str, str], jobs: int, folder: Path) -> Timing:
    """Several steps run under make. One runs by itself, since make would be a large part of a cache hit."""
    directory, command, _ = steps[0]
    if len(steps) > 1:
        (folder / "Makefile").write_text(_makefile(steps))
        directory, command = folder, ("make", "--silent", "--no-builtin-rules", f"-j{jobs}")
    cpu, start = _children_cpu(), time.perf_counter()
    try:
        done = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise click.ClickException(f"cannot run '{command[0]}' in '{directory}': {error.strerror}") from None
    timing = Timing(time.perf_counter() - start, _children_cpu() - cpu)
    if done.returncode:
        raise click.ClickException(f"this build failed: {shlex.join(command)}\n{done.stderr[-4000:]}")
    return timing


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _makefile(steps: Sequence[Step]) -> str:
    names = [f"step{number}" for number in range(len(steps))]
    rules = [f"all: {' '.join(names)}"]
    for name, step in zip(names, steps, strict=True):
        recipe = f"cd {shlex.quote(str(step.directory))} && exec {shlex.join(step.command)}".replace(
            "$", "$$"
        )
        # With "+", make 4.3 hands its jobserver to the command, as 4.4 always does.
        rules.append(f"{name}: {' '.join(names[number] for number in step.after)}\n\t+{recipe}")
    return "\n".join(rules) + "\n"
