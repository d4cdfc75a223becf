"""What an nvcc compile would run, and where it would look for headers, as nvcc and GCC themselves tell it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver import __version__
from amdgpu_driver.planning import nvidia_flags
from amdgpu_driver.planning.cc1 import Cc1, Flag
from amdgpu_driver.planning.jobs import Job
from amdgpu_driver.reuse import pass_cache, search_path
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.nvcc_inputs import RULES_VARIABLE
from amdgpu_driver.reuse.pass_cache import Named, Query
from amdgpu_driver.reuse.session import Run, Session
from amdgpu_driver.reuse.store import key_of

_NVIDIAS_TOOLS = ("cudafe++", "cicc", "ptxas", "fatbinary")
_HOUSEKEEPING = ("rm", "--")
_ADDS_FLAGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
# These reach tools whose flags are not checked, or take over the way in which GCC lists what it read.
_UNFOLLOWED = (
    "PTXAS_FLAGS",
    "CUDAFE_FLAGS",
    "OPENCC_FLAGS",
    "NVVM_FLAGS",
    "DEPENDENCIES_OUTPUT",
    RULES_VARIABLE,
)
_SHAPES_MESSAGES = ("LANG", "LC_", "GCC_")


class Survey(NamedTuple):
    query: Query
    preprocessing: Cc1  # the search folders, macros and forced includes of all its passes, in clang's terms


class _Listing(NamedTuple):
    variables: dict[str, str]
    commands: list[list[str]]


class _Gcc(NamedTuple):
    programs: list[str]
    specs: list[str]
    folders: list[str]  # searched for headers, in order, and then those that do not exist
    own_folders: list[str]  # searched for its programs and specs
    description: str


def take(session: Session, run: Run, job: Job) -> Survey:
    for name in filter(os.environ.get, _UNFOLLOWED):
        raise Unkeyable(f"{name} is set")
    if re.search(r"\s", session.scratch):
        raise Unkeyable("GCC cannot list what it reads in a temporary folder whose name has a space")
    added = [word for name in _ADDS_FLAGS for word in os.environ.get(name, "").split()]
    _flags([*job.argv[1:], *added], "nvcc", "host")
    listing = _list(run, job)
    steps = [words for words in listing.commands if words[0] not in _HOUSEKEEPING]
    hosts = [words for words in steps if os.path.basename(words[0]) not in _NVIDIAS_TOOLS]
    if len({words[0] for words in hosts}) != 1:
        raise Unkeyable("nvcc runs a tool that is not known")
    host_flags = [_flags(words[1:], "host") for words in hosts]

    path = listing.variables.get("PATH", "").split(":")
    gcc = _ask_gcc(session, run, _find(session, hosts[0][0], path), host_flags[0])
    programs = dict.fromkeys([job.argv[0], *(words[0] for words in steps), *gcc.programs])
    libraries = listing.variables.get("NVVMIR_LIBRARY_DIR", "")
    files = [os.path.join(libraries, name) for name in sorted(os.listdir(libraries))]
    files += [*gcc.specs, os.path.join(listing.variables.get("_HERE_", ""), "nvcc.profile")]
    named = Named(tuple(dict.fromkeys(_find(session, name, path) for name in programs)), tuple(files))
    _watch(session, gcc.own_folders, ["specs", *map(os.path.basename, gcc.programs)])

    def lasting(text: str) -> str:
        return re.sub(r"tmpxft_\w{8}", "", text.replace(session.scratch, "TEMPORARY"))

    language = sorted(
        f"{name}={value}" for name, value in os.environ.items() if name.startswith(_SHAPES_MESSAGES)
    )
    contents = {
        **pass_cache.contents_of(session, named),
        job.source: session.recorder.file(job.source).digest,
        "what nvcc would run": key_of(*(lasting(shlex.join(words)) for words in steps)),
        "GCC's set-up": key_of(gcc.description, *gcc.folders, *language),
    }
    # nvcc names things after the source's whole path, and GCC's debug information has the folder as typed.
    folders = os.getcwd(), os.environ.get("PWD", "")
    key = key_of("nvcc pass", __version__, *folders, job.source, lasting(job.outputs[0]))
    query = pass_cache.query_of(key, map(lasting, job.argv[1:]), contents, named)
    flags = [flag for own in host_flags for flag in own]
    return Survey(query, _in_clangs_terms(job.source, flags, gcc.folders, session.hip_include))


def _flags(words: Sequence[str], *programs: str) -> list[tuple[str, ...]]:
    """Each flag with its value. One that is not in these programs' tables is refused."""
    tables = [nvidia_flags.table()["cached"][program] for program in programs]
    separate = {name for table in tables for name in table["separate"]}
    plain = "|".join(pattern for table in tables for pattern in table["patterns"])
    flags: list[tuple[str, ...]] = []
    rest = iter(words)
    for word in rest:
        if word in separate:
            flags.append((word, next(rest, "")))
        elif re.fullmatch(plain, word):
            flags.append((word,))
        elif word.startswith(("-", "@")):
            raise Unkeyable(f"what {word} reads or writes is not known")
    return flags


def _list(run: Run, job: Job) -> _Listing:
    outcome = run([job.argv[0], "--dryrun", *job.argv[1:]], "list nvcc's steps")
    if outcome.status:
        raise Unkeyable("nvcc does not list its steps")
    listing = _Listing({}, [])
    for line in re.findall(r"(?m)^#\$ (.+)", os.fsdecode(outcome.stderr)):
        if setting := re.match(r"(\w+)=(.*)", line):
            listing.variables[setting[1]] = setting[2]
            continue
        line = line.replace('"$CICC_PATH/', f'"{listing.variables.get("CICC_PATH")}/', 1)
        unquoted = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\$`])*\"""", "", line)
        if not line.startswith(_HOUSEKEEPING) and re.search(r"""[$`*?[{~;&|<>"']""", unquoted):
            raise Unkeyable("nvcc's shell would expand a part of the command")
        listing.commands.append(line.split() if line.startswith(_HOUSEKEEPING) else shlex.split(line))
    return listing


def _ask_gcc(session: Session, run: Run, program: str, flags: list[tuple[str, ...]]) -> _Gcc:
    kept = [
        word
        for flag in flags
        if not flag[0].startswith(("-D", "-U", "-E", "-o", "-include"))
        for word in flag
    ]
    argv = [program, *kept, "-v", "-c", os.devnull, "-o", session.temporary(".o")]
    outcome = run(argv, "ask the host compiler", environment={"LC_ALL": "C"})
    text = os.fsdecode(outcome.stderr)
    searched = re.search(r'(?ms)^#include "\.\.\." search starts here:\n(.*)^End of search list', text)
    # A wrapper such as ccache's would answer for the GCC behind it.
    if outcome.status or not searched or f"\nCOLLECT_GCC={program}\n" not in text:
        raise Unkeyable(f"the host compiler {program} is not plain GCC")
    folders = re.findall(r"(?m)^ (.*)", searched[1])
    folders += re.findall(r'(?m)^ignoring \w+ directory "(.*)"$', text)
    return _Gcc(
        programs=re.findall(r'(?m)^ "?([^"\n]*?)"? -', text.replace(searched[0], "")),
        specs=re.findall(r"(?m)^Reading specs from (.*)", text),
        folders=folders,
        own_folders="".join(re.findall(r"(?m)^COMPILER_PATH=(.*)", text)[:1]).split(":"),
        description="".join(re.findall(r"(?m)^(?:Configured with|gcc version).*", text)),
    )


def _find(session: Session, name: str, path: Sequence[str]) -> str:
    """The program that a shell would run."""
    if "/" in name:
        return os.path.join(os.getcwd(), name)
    for place, folder in enumerate(path):
        program = os.path.join(os.getcwd(), folder, name)
        if os.path.isfile(program):
            if not os.access(program, os.X_OK):
                raise Unkeyable(f"{program} would be run if it were executable, which is not watched")
            _watch(session, path[: place + 1], [name])
            return program
    raise Unkeyable(f"{name} is not on the PATH")


def _watch(session: Session, folders: Sequence[str], names: Sequence[str]) -> None:
    """A program of the same name could appear in a folder that is searched earlier."""
    lookups = session.recorder.lookups(dict.fromkeys(map(os.fsencode, folders)), map(os.fsencode, names))
    session.keyed.append(session.save(lookups.facts))


def _in_clangs_terms(source: str, flags: list[tuple[str, ...]], folders: list[str], hip_include: str) -> Cc1:
    def values(name: str) -> Iterator[str]:
        return ("".join(flag)[len(name) :] for flag in dict.fromkeys(flags) if flag[0].startswith(name))

    named = {search_path.real_path(value) for name in ("-I", "-isystem", "-iquote") for value in values(name)}
    named.discard(search_path.real_path(hip_include))
    translated = [
        *(
            Flag("search", ("-I" if search_path.real_path(f) in named else "-internal-isystem", f))
            for f in folders
        ),
        *(Flag("macro", ("-D", value)) for value in values("-D")),
        *(Flag("include", ("-include", value)) for value in values("-include")),
    ]
    return Cc1("", tuple(translated), "c++", source)
