"""Records a finished command, so that the same command can be answered without starting clang.

The passes' evidence covers what the jobs read. What is added here is what the plan itself came from: the
settings, the choice of toolchain, and the places where clang's driver looks for GCC and for its settings.
"""

import os
from collections.abc import Iterator, Sequence

import amdgpu_driver
from amdgpu_driver import datafiles
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.pipeline.context import read_file
from amdgpu_driver.pipeline.run import Finished
from amdgpu_driver.planning.jobs import Kind, Plan
from amdgpu_driver.planning.planner import values
from amdgpu_driver.reuse import command_cache
from amdgpu_driver.reuse.evidence import Recorder, Unkeyable

_GCC_PREFIX_FLAGS = ("--gcc-toolchain", "--gcc-install-dir", "-B")
_CONFIGURATION = "Configuration file: "


def record(
    key: str,
    invocation: Invocation,
    plan: Plan,
    finished: Finished,
    messages: bytes,
    consulted: Sequence[str],
    banner: str,
    since: int,
) -> None:
    """`consulted` and `banner` say what the plan came from. `since` is from before any of it was read."""
    session = finished.session
    paths = [path for job in plan.jobs for path in plan.results(job)] + [
        f.path for f in plan.dependency_files
    ]
    if (
        session is None
        or any(result.evidence is None for result in finished.results)
        or not all(os.path.isfile(path) and not path.startswith("/dev/") and path != "-" for path in paths)
        or invocation.asks_machine
        or invocation.word_starting_with(("--config", "-resource-dir", "-ccc-"))
    ):
        return
    try:
        watched = plan_came_from(invocation, plan, consulted, banner)
        evidence = [session.save(Recorder(since).stamps(watched)), *session.keyed]
        outputs = {path: read_file(path) for path in paths}
    except (Unkeyable, OSError):
        return
    evidence += [own for result in finished.results for own in result.evidence or ()]
    seconds = sum(result.outcome.seconds for result in finished.results)
    command_cache.record(
        session.store, key, session.root, list(dict.fromkeys(evidence)), seconds, messages, outputs
    )


def plan_came_from(invocation: Invocation, plan: Plan, consulted: Sequence[str], banner: str) -> list[str]:
    """Every path, present or not, whose change could change the plan."""
    return [*consulted, *invocation.response_files, *_own_files(), *_clangs_choices(invocation, plan, banner)]


def _own_files() -> list[str]:
    tables = (datafiles.path(f"configs/{name}.yaml") for name in ("flags", "processors", "shortcuts"))
    return [amdgpu_driver.__file__, *tables]


def _clangs_choices(invocation: Invocation, plan: Plan, banner: str) -> Iterator[str]:
    programs = {job.argv[0] for job in plan.jobs if job.kind not in (Kind.BUNDLE, Kind.SPIRV)}
    folders = {os.path.dirname(program) for program in programs}
    if len(folders) != 1:
        raise Unkeyable("a tool was found on a search path")
    (folder,) = folders
    yield from (folder, f"{folder}/../include", "/etc/clang", os.path.expanduser("~/.config/clang"))

    sysroots = invocation.values("--sysroot")
    for line in banner.splitlines():
        if line.startswith(_CONFIGURATION):
            path = line.removeprefix(_CONFIGURATION)
            text = read_file(path)
            if b"@" in text or b"native" in text or b"--config" in text:
                raise Unkeyable("clang's configuration depends on more than this file")
            yield from (path, os.path.dirname(path))

    prefixes = [f"{folder}/..", *(value for flag in _GCC_PREFIX_FLAGS for value in invocation.values(flag))]
    for job in plan.jobs:
        sysroots += values(job.argv, "-isysroot")
        prefixes += [
            path.partition("/lib/gcc/")[0]
            for path in values(job.argv, "-internal-isystem")
            if "/lib/gcc/" in path
        ]
        for header in values(job.argv, "-include"):
            yield from (f"{header}.pch", f"{header}.gch")
        yield from {os.path.dirname(path) for path in values(job.argv, "-mlink-builtin-bitcode")}
    for sysroot in dict.fromkeys(["", *sysroots]):
        prefixes += [sysroot, f"{sysroot}/usr"]
        yield from (f"{sysroot}/opt/rh", f"{sysroot}/etc/env.d/gcc")
    for prefix in dict.fromkeys(prefixes):
        yield from _tree(f"{prefix}/include/c++", 1)
        for name in ("lib/gcc", "lib64/gcc", "lib/gcc-cross"):
            yield from _tree(f"{prefix}/{name}", 2)  # by triple, then by version


def _tree(folder: str, depth: int) -> Iterator[str]:
    yield folder
    if depth and os.path.isdir(folder):
        for name in os.listdir(folder):
            yield from _tree(f"{folder}/{name}", depth - 1)
