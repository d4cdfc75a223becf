"""python -m benchmarks.remote [PART]..."""

import heapq
import json
import os
import re
import statistics
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.timing import Step, Timing, time_build
from benchmarks.units import Unit, copy_corpus, read_database
from tests import servers

DRIVER = os.path.join(sysconfig.get_path("scripts"), "amdgpu-driver")
PARTS = ("cache", "cluster")
TARGETS = "gfx90a,gfx942,gfx1030,gfx1100,gfx1101,gfx1201"
WORKER_CORES = (16, 256)
MIN_SECONDS = 1.0  # the default of cluster_min_seconds
_JOBS_SENT = 9


class Work(NamedTuple):
    """The measured seconds of one file."""

    local: float  # everything but the back ends
    back_ends: tuple[float, ...]


class Overhead(NamedTuple):
    first: float  # for a command's first job, which imports Dask and connects
    further: float


class Bench(NamedTuple):
    folder: Path

    def build(self, unit: Unit, words: Sequence[object], variables: Mapping[str, object]) -> Timing:
        """With an empty local cache, unless `variables` name one."""
        ours = ("AMDGPU_DRIVER_SHARED_", "AMDGPU_DRIVER_CLUSTER")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        environment["AMDGPU_DRIVER_CACHE_DIR"] = tempfile.mkdtemp(dir=self.folder)
        environment["XDG_CONFIG_HOME"] = str(self.folder)  # the user's own servers stay out of this
        environment.update({name: str(value) for name, value in variables.items()})
        command = (DRIVER, *unit.flags, *map(str, words), "--trace", str(self.folder / "trace.json"))
        return time_build([Step(unit.directory, command)], environment, 1, self.folder)

    def compile(self, unit: Unit, targets: str, variables: Mapping[str, object], *extra: str) -> Timing:
        words = [f"--offload-arch={targets}", "-c", unit.source, "-o", self.folder / "out.o", *extra]
        return self.build(unit, words, variables)

    def spans(self) -> dict[str, float]:
        """The last build's jobs, in the order of their start."""
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        return {event["name"]: event["dur"] / 1e6 for event in events}

    def back_ends(self) -> dict[tuple[str, str], float]:
        """By target and file. A job of the cluster includes its link."""
        found: dict[tuple[str, str], float] = {}
        for name, seconds in self.spans().items():
            job = re.fullmatch(r"(generate|link) (\S+) (.+?)(?: on \S+)?", name)
            if job and (job[1] == "generate" or (job[2], job[3]) in found):
                found[job[2], job[3]] = found.get((job[2], job[3]), 0.0) + seconds
        return found


def time_shared_caches(bench: Bench, unit: Unit, targets: str, repeat: int) -> None:
    click.echo(f"Shared cache, measured: {unit.name} for {targets}, from an empty local cache")
    _show("no shared cache", [bench.compile(unit, targets, {})])
    expected = (bench.folder / "out.o").read_bytes()
    with ExitStack() as stack:
        redis, s3 = (stack.enter_context(start(bench.folder)) for start in (servers.redis, servers.s3))
        places = {
            "folder": tempfile.mkdtemp(dir=bench.folder),
            "Redis": f"redis://{servers.QUOTED_PASSWORD}@127.0.0.1:{redis.port}",
            "S3": f"s3://{servers.BUCKET}",
        }
        for name, address in places.items():
            variables = {"AMDGPU_DRIVER_SHARED_CACHE": address, **servers.s3_variables(s3.port)}
            writing = {**variables, "AMDGPU_DRIVER_SHARED_CACHE_WRITE": 1}
            _show(f"{name}, miss and write", [bench.compile(unit, targets, writing)])
            _show(f"{name}, hit", [bench.compile(unit, targets, variables) for _ in range(repeat)])
            if bench.spans() or (bench.folder / "out.o").read_bytes() != expected:
                raise click.ClickException(f"the {name} cache did not give the object that was compiled")


def _show(name: str, timings: Sequence[Timing]) -> None:
    wall, cpu = map(statistics.median, zip(*timings, strict=True))
    click.echo(f"  {name:<24} {wall:6.2f} s wall {cpu:6.2f} s CPU")


def time_overhead(bench: Bench, units: Sequence[Unit], repeat: int) -> Overhead:
    """A job's time on an idle worker, from sending to result, less the same job's time here."""
    words = ["--offload-arch=gfx90a", "--offload-device-only", "--offload-jobs=1", "-c"]

    def jobs(chosen: Sequence[Unit], variables: Mapping[str, object]) -> dict[tuple[str, str], float]:
        bench.build(chosen[0], [*words, *(unit.source for unit in chosen)], variables)
        if variables and sum(" on tcp://" in name for name in bench.spans()) != len(chosen):
            raise click.ClickException("a job did not run on the cluster")
        return bench.back_ends()

    here = jobs(units, {})
    with servers.scheduler(bench.folder) as scheduler:
        address = f"tcp://127.0.0.1:{scheduler.port}"
        variables = {"AMDGPU_DRIVER_CLUSTER": address, "AMDGPU_DRIVER_CLUSTER_MIN_SECONDS": 0}
        with servers.worker(bench.folder, address, threads=len(units)):
            jobs(units[:1], variables)  # a new worker first takes its toolchain's digest
            firsts = [job for _ in range(repeat) for job in jobs(units[:1], variables).items()]
            further = list(jobs(units, variables).items())[1:]
    overhead = Overhead(*(statistics.median(s - here[job] for job, s in sent) for sent in (firsts, further)))
    click.echo("Cluster overhead, measured on loopback:")
    click.echo(f"  {overhead.first:.3f} s for a command's first job, {overhead.further:.3f} s for each other")
    return overhead


def time_work(bench: Bench, units: Sequence[Unit], targets: str | None) -> list[Work]:
    """One process at a time, so that each job's span is its own time."""
    variables = {"AMDGPU_DRIVER_CACHE_DIR": tempfile.mkdtemp(dir=bench.folder)}
    work = []
    for unit in units:
        chosen = targets or ",".join(unit.targets) or TARGETS
        timing = bench.compile(unit, chosen, variables, "--offload-jobs=1")
        back_ends = tuple(bench.back_ends().values())
        work.append(Work(timing.wall - sum(back_ends), back_ends))
    return work


def project(work: Sequence[Work], overhead: Overhead, local_cores: int, worker_cores: int) -> float:
    """The wall time of a build that starts its largest files first, each job on the first core that is free.

    A file's local work counts as one job. A long file also pays for the stopped first job, and for
    connecting. The network is taken to be as fast as loopback, and a worker's core as fast as ours.
    """
    here, there = [0.0] * local_cores, [0.0] * worker_cores

    def place(cores: list[float], ready: float, seconds: float) -> float:
        end = max(cores[0], ready) + seconds
        heapq.heapreplace(cores, end)
        return end

    for file in sorted(work, key=lambda file: -sum(file.back_ends)):
        is_sent = bool(there and file.back_ends) and file.back_ends[0] >= MIN_SECONDS
        ready = place(here, 0.0, file.local + is_sent * (MIN_SECONDS + overhead.first))
        for seconds in file.back_ends:
            if is_sent and there[0] <= max(here[0], ready):
                place(there, ready, seconds + overhead.further)
            else:
                place(here, ready, seconds)
    return max(here + there)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("parts", metavar="[cache|cluster]...", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--compile-commands",
    "database",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Project for this database's HIP files, and not for the corpus.",
)
@click.option("--only", default="", metavar="TEXT", help="Project for the files whose folder/name holds it.")
@click.option("--targets", metavar="A,B", help="Build for these instead of six, or the database's.")
@click.option(
    "--local-cores", type=click.IntRange(1), default=2, show_default=True, help="In the projection."
)
@click.option("--repeat", type=click.IntRange(1), default=5, show_default=True, help="Runs for each median.")
def main(
    parts: Sequence[str], database: Path | None, only: str, targets: str | None, local_cores: int, repeat: int
) -> None:
    """Time the shared cache and the cluster on servers that this command starts on loopback."""
    with tempfile.TemporaryDirectory(prefix="amdgpu-driver-benchmark-") as scratch:
        bench = Bench(Path(scratch))
        corpus = copy_corpus(bench.folder / "corpus")
        small = [unit for unit in corpus if unit.name.startswith("small/")]
        units = [unit for unit in (read_database(database) if database else corpus) if only in unit.name]
        if not units:
            raise click.ClickException("nothing was measured: no HIP file matches")
        if "cache" in (parts or PARTS):
            time_shared_caches(bench, small[-1], targets or TARGETS, repeat)
        if "cluster" not in (parts or PARTS):
            return
        overhead = time_overhead(bench, small[:_JOBS_SENT], repeat)
        work = time_work(bench, units, targets)
    jobs = [seconds for file in work for seconds in file.back_ends]
    long = [seconds for seconds in jobs if seconds >= MIN_SECONDS]
    click.echo(f"Job times, measured, for {len(work)} files:")
    click.echo(
        f"  {len(long)} long back-end jobs {sum(long):.1f} s, {len(jobs) - len(long)} short ones ", nl=False
    )
    click.echo(f"{sum(jobs) - sum(long):.1f} s, other work {sum(file.local for file in work):.1f} s")
    click.echo(f"PROJECTION, not a measurement, for {local_cores} local cores:")
    alone = project(work, overhead, local_cores, 0)
    for cores in (0, *WORKER_CORES):
        wall = project(work, overhead, local_cores, cores)
        click.echo(f"  {cores:>3} worker cores {wall:8.1f} s {alone / wall:5.1f}x")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.remote")
