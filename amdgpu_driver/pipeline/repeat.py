"""Records a finished command, so that the same command can be answered without starting clang.

The passes' evidence covers what the jobs read. What is added here is what the plan itself came from: the
settings, the choice of toolchain, and the places where clang's driver looks for GCC and for its settings.
"""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import amdgpu_driver
from amdgpu_driver import atomic, datafiles
from amdgpu_driver.files import read_file
from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.pipeline.run import Finished
from amdgpu_driver.planning.jobs import Kind, Plan
from amdgpu_driver.planning.planner import values
from amdgpu_driver.reuse import command_cache
from amdgpu_driver.reuse.evidence import Recorder, Unkeyable

if TYPE_CHECKING:
    from amdgpu_driver.pipeline.planners import Planned

_GCC_PREFIX_FLAGS = ("--gcc-toolchain", "--gcc-install-dir")
# These send clang's driver looking for tools, libraries or flags in places that are not watched.
_UNWATCHED_FLAGS = (
    "--config",
    "-resource-dir",
    "-ccc-",
    "-B",
    "--prefix",
    "-l",
    "-Weverything",
    "-Wmissing-include-dirs",
    "-Werror=missing-include-dirs",
    "--warn-",
    "-fuse-cuid=hash",  # older clangs follow links for it
    "-fuse-cuid=random",
)
_UNWATCHED_VARIABLES = ("CCC_OVERRIDE_OPTIONS", "COMPILER_PATH")
_CONFIGURATION = "Configuration file: "


def record(
    key: str,
    invocation: Invocation,
    planned: "Planned",
    finished: Finished,
    messages: bytes,
    consulted: Sequence[str],
    since: int,
) -> None:
    """`consulted` says what the plan came from. `since` is from before any of it was read."""
    session, plan = finished.session, planned.plan
    paths = [path for job in plan.jobs for path in plan.results(job)] + [
        f.path for f in plan.dependency_files
    ]
    written = atomic.remember_outputs()
    is_replayable = written.keys() >= set(paths) and not any(map(atomic.is_stream, paths))
    if session is None or not finished.evidence or not is_replayable:
        return
    try:
        watched = plan_came_from(invocation, plan, consulted, planned.banner)
        evidence = [session.save(Recorder(since).stamps(watched)), *finished.evidence]
    except (Unkeyable, OSError):
        return
    if planned.keep:
        planned.keep(evidence[0])
    outputs = {path: written[path] for path in paths}
    command_cache.record(session.store, key, session.root, evidence, finished.seconds, messages, outputs)


def plan_came_from(invocation: Invocation, plan: Plan, consulted: Sequence[str], banner: str) -> list[str]:
    """Every path, present or not, whose change could change the plan."""
    words = invocation.words
    if invocation.asks_machine or any(word.endswith("=native") for word in words):
        raise Unkeyable("the plan depends on this machine's processors")
    if any(word.startswith(_UNWATCHED_FLAGS) for word in words):
        raise Unkeyable("a flag has clang look in places that are not watched")
    if any(map(os.environ.get, _UNWATCHED_VARIABLES)):
        raise Unkeyable("a variable has clang look in places that are not watched")
    if any(map(atomic.is_stream, invocation.response_files)):
        raise Unkeyable("a response file is not a regular file")
    if any(map(_is_compiler_script, consulted)):
        raise Unkeyable("the compiler is a script, which may read anything")
    # nvcc's choices are among the evidence of its jobs.
    by_clang = (
        () if any(job.kind is Kind.NVCC for job in plan.jobs) else _clangs_choices(invocation, plan, banner)
    )
    return [*consulted, *invocation.response_files, *_own_files(), *by_clang]


def _is_compiler_script(path: str) -> bool:
    """Such as Spack's and Nix's, which take flags from variables. A hipcc is only ever a landmark."""
    if "hipcc" in os.path.basename(path) or not os.access(path, os.X_OK) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


def _own_files() -> list[str]:
    names = ("flags", "inputs", "nvcc", "processors", "shortcuts")
    tables = (datafiles.path(f"configs/{name}.yaml") for name in names)
    return [amdgpu_driver.__file__, *tables]


def _clangs_choices(invocation: Invocation, plan: Plan, banner: str) -> Iterator[str]:
    not_clangs = (Kind.BUNDLE, Kind.SPIRV, Kind.COPY, Kind.LOWER, Kind.PREPARE)
    programs = {job.argv[0] for job in plan.jobs if job.kind not in not_clangs}
    folders = {os.path.dirname(program) for program in programs}
    if len(folders) != 1:
        raise Unkeyable("a tool was found on a search path")
    (folder,) = folders
    yield from (folder, f"{folder}/../include", "/etc/clang", os.path.expanduser("~/.config/clang"))

    # A library that the flags name is taken from the first of these that has it.
    yield from invocation.values("--rocm-device-lib-path")
    yield from filter(None, os.environ.get("HIP_DEVICE_LIB_PATH", "").split(":"))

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
        prefixes += [sysroot, f"{sysroot}/usr", f"{sysroot}/usr/local"]
        yield f"{sysroot}/usr/include"  # its folder for the machine's triple is searched only if it exists
        yield from (*_tree(f"{sysroot}/opt/rh", 1), *_tree(f"{sysroot}/etc/env.d/gcc", 1))
    for prefix in dict.fromkeys(prefixes):
        yield from _tree(f"{prefix}/include/c++", 1)
        for name in ("lib/gcc", "lib64/gcc", "lib/gcc-cross"):
            yield from _tree(f"{prefix}/{name}", 2)  # by triple, then by version


def _tree(folder: str, depth: int) -> Iterator[str]:
    yield folder
    if depth and os.path.isdir(folder):
        for name in os.listdir(folder):
            yield from _tree(f"{folder}/{name}", depth - 1)
