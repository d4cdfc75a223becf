"""What a command line asks for."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.options import arguments, hipcc, response_files, runtimes
from amdgpu_driver.options.arguments import INPUT, Argument
from amdgpu_driver.options.personality import Personality
from amdgpu_driver.targets import selection

_HIP_LANGUAGES = ("hip", "hip-cpp-output")
_LANGUAGE_OF_SUFFIX = {".hip": "hip", ".hipi": "hip-cpp-output"}
_SPIRV_IDS = ("both", "runtime", "documented")


class Input(NamedTuple):
    path: str
    language: str  # from -x or a HIP suffix; empty when clang is left to guess


class Invocation(NamedTuple):
    arguments: tuple[Argument, ...]  # what clang is given, in order, less the targets
    inputs: tuple[Input, ...]
    targets: tuple[str, ...]  # canonical IDs; empty means the default
    compiler: str | None  # the compiler that we were launched in front of
    is_hipcc: bool
    jobs: str | None  # as typed
    spirv_ids: str
    runtime: str
    explain: bool
    verify: bool
    trace: str | None
    response_files: tuple[str, ...]
    asks_machine: bool  # some flag says `native`, so the same words can mean other code tomorrow
    warnings: tuple[str, ...]

    def adding(self, *words: str) -> "Invocation":
        """With these flags in front, where the user's own override them."""
        return self._replace(arguments=(*arguments.split(words), *self.arguments))

    def has(self, *names: str) -> bool:
        return any(argument.name in names for argument in self.arguments)

    def values(self, name: str) -> list[str]:
        return [argument.value for argument in self.arguments if argument.name == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def is_on(self, name: str, opposite: str) -> bool:
        return next((a.name == name for a in self.arguments[::-1] if a.name in (name, opposite)), False)

    def word_starting_with(self, prefixes: Sequence[str]) -> str | None:
        flags = (argument.words[0] for argument in self.arguments if argument.name != INPUT)
        return next((flag for flag in flags if flag.startswith(tuple(prefixes))), None)

    @property
    def words(self) -> list[str]:
        return [word for argument in self.arguments for word in argument.words]

    @property
    def compiles_hip(self) -> bool:
        return any(source.language in _HIP_LANGUAGES for source in self.inputs)

    @property
    def links(self) -> bool:
        """Whether it runs the host's linker."""
        return self._reaches_link and not self.has("--offload-device-only")

    @property
    def links_device_code(self) -> bool:
        return self._reaches_link and self.is_on("-fgpu-rdc", "-fno-gpu-rdc")

    @property
    def _reaches_link(self) -> bool:
        return bool(self.inputs) and not self.has(*arguments.table()["stops_before_link"])

    @property
    def is_probe(self) -> bool:
        return self.word_starting_with(arguments.table()["probe_prefixes"]) is not None


def parse(words: Sequence[str], personality: Personality = Personality()) -> Invocation:  # noqa: B008
    expanded, files = response_files.expand(words)
    every = list(arguments.split(expanded))
    is_outdated = any(argument.name == "--amdgpu-target" for argument in every)
    every = list(map(_respelt, every))
    if personality.is_hipcc:
        every, more_files = hipcc.with_defaults(every)
        every, files = list(map(_respelt, every)), files + more_files
    own_names = arguments.table()["own"]
    own = {argument.name: argument.value for argument in every if argument.name in own_names}
    theirs = [argument for argument in every if argument.name not in own_names]
    if personality.compiler is None:
        guesses = hipcc.languages() if personality.is_hipcc else arguments.table()["languages"]
        theirs = list(_with_our_guesses(theirs, guesses))
    spirv_ids = own.get("--spirv-bundle-id", "both")
    if spirv_ids not in _SPIRV_IDS:
        raise DriverError(f"invalid value '{spirv_ids}' in --spirv-bundle-id: use {', '.join(_SPIRV_IDS)}")
    jobs = own.get("--offload-jobs")
    runtime = runtimes.resolve(own["--runtime"]) if "--runtime" in own else runtimes.HIP
    if runtime == runtimes.HSA and any(source.language in _HIP_LANGUAGES for source in _inputs(theirs)):
        # Host code registers its kernels with HIP, so it has no place here.
        theirs += arguments.split(["--offload-device-only", "--gpu-bundle-output"])
    return Invocation(
        arguments=tuple(theirs),
        inputs=tuple(_inputs(theirs)),
        targets=_targets(every),
        compiler=personality.compiler,
        is_hipcc=personality.is_hipcc,
        jobs=None if jobs == "jobserver" else jobs,
        spirv_ids=spirv_ids,
        runtime=runtime,
        explain="--explain" in own,
        verify="--verify" in own,
        trace=own.get("--trace"),
        response_files=tuple(files),
        asks_machine=any(
            "native" in a.value.lower() for a in every if a.name.endswith(("arch", "cpu", "tune"))
        ),
        warnings=("--amdgpu-target is deprecated; use --offload-arch",) * is_outdated,
    )


def _respelt(argument: Argument) -> Argument:
    spelling = arguments.table()["respelt"].get(argument.name)
    if not spelling:
        return argument
    return Argument(spelling, argument.value, (spelling + argument.words[0].removeprefix(argument.name),))


def _with_languages(every: Sequence[Argument]) -> Iterator[tuple[Argument, str]]:
    """Each argument, with the -x language in force at it."""
    language = ""
    for argument in every:
        if argument.name == "-x":
            language = "" if argument.value == "none" else argument.value
        yield argument, language


def _with_our_guesses(every: Sequence[Argument], guesses: Mapping[str, str]) -> Iterator[Argument]:
    """A language is named for one input only: left in force, it would swallow objects that follow."""
    named = ""
    for argument, language in _with_languages(every):
        if argument.name == "-x":
            named = ""
        elif argument.name == INPUT and not language:
            guess = guesses.get(os.path.splitext(argument.value)[1], "")
            if guess != named:
                yield Argument("-x", guess or "none", ("-x", guess or "none"))
                named = guess
        yield argument


def _inputs(every: Sequence[Argument]) -> Iterator[Input]:
    for argument, language in _with_languages(every):
        if argument.name == INPUT:
            suffix = os.path.splitext(argument.value)[1]
            yield Input(argument.value, language or _LANGUAGE_OF_SUFFIX.get(suffix, ""))


def _targets(every: Sequence[Argument]) -> tuple[str, ...]:
    chosen: list[str] = []
    for argument in every:
        if argument.name not in ("--offload-arch", "--no-offload-arch"):
            continue
        words = [word for word in argument.value.split(",") if word]
        if argument.name == "--offload-arch":
            if not words:
                raise DriverError("--offload-arch names no target; give one, as in --offload-arch=gfx90a")
            chosen += selection.resolve(words)
        else:
            removed = chosen if "all" in words else selection.resolve(words)
            chosen = [target for target in chosen if target not in removed]
    return tuple(dict.fromkeys(chosen))
