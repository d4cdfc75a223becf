"""What a Dask worker runs: a job's commands, on programs that it has proved to be the driver's own."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from amdgpu_driver import __version__, process, settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.remote_cluster import Answer
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import evidence, tools
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.toolchain.discovery import find_toolchain
from amdgpu_driver.toolchain.hip_amd import ToolchainRequest

FOLDER = "\0"  # starts a word that names a file in the job's folder; no real argument can hold it
OUTPUT = "output"


class Job(NamedTuple):
    identities: dict[str, str]  # of each program, by its path on the driver's machine
    files: dict[str, bytes]
    commands: list[list[str]]


def run(version: str, *fields: Any) -> Answer[Outcome]:
    """`fields` make a Job. The outcome's `stdout` is the output file."""
    from distributed import get_worker

    worker = get_worker().address
    if version != __version__:
        return Answer(worker, None, f"{worker} has amdgpu-driver {__version__}, not {version}")
    job = Job(*fields)
    try:
        with Scratch() as scratch:
            programs = _prove(job, scratch)
            return Answer(worker, _carry_out(job, programs, scratch))
    except (DriverError, OSError) as error:
        return Answer(worker, None, f"on {worker}, {error}")


def _prove(job: Job, scratch: str) -> dict[str, str]:
    """This machine's path for each program. Asked for every job, as a toolchain can be upgraded."""
    chosen = settings.load({"offline": True})
    store = Store(chosen.cache_dir, chosen.cache_size)
    session = Session.begin(store, scratch)

    def is_same(path: str, identity: str) -> bool:
        try:
            return tools.identify(session, path).identity == identity
        except (evidence.Unkeyable, OSError):
            return False

    programs = {}
    try:
        for program, identity in job.identities.items():
            found = next((path for path in _candidates(program, chosen) if is_same(path, identity)), None)
            if found is None:
                raise DriverError(f"{os.path.basename(program)} is missing or differs from the driver's")
            programs[program] = found
    finally:
        store.close()
    return programs


def _candidates(program: str, chosen: settings.Settings) -> Iterator[str]:
    """At the driver's own path, as on a shared file system, and then in this machine's toolchain."""
    yield program
    request = ToolchainRequest(needs_headers=False, needs_device_libraries=False)
    folder = os.path.dirname(os.path.realpath(find_toolchain(chosen, request).clang))
    yield os.path.join(folder, os.path.basename(program))


def _carry_out(job: Job, programs: dict[str, str], scratch: str) -> Outcome:
    for name, data in job.files.items():
        write_file(os.path.join(scratch, name), data)
    seconds = 0.0
    for program, *words in job.commands:
        outcome = process.run([programs[program], *(word.replace(FOLDER, f"{scratch}/") for word in words)])
        seconds += outcome.seconds
        if outcome.status or outcome.stderr or outcome.stdout:
            return Outcome(outcome.status, b"", outcome.stderr + outcome.stdout, seconds)
    return Outcome(stdout=read_file(os.path.join(scratch, OUTPUT)), seconds=seconds)
