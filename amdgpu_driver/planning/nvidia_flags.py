"""clang's flags as nvcc and NVRTC spell them, by the table in configs/nvcc.yaml."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError
from amdgpu_driver.options.arguments import INPUT, Argument

TABLE = "configs/nvcc.yaml"
_TAKES_A_PATH = ("-I", "-isystem", "-include", "-L", "-MF", "-MT", "-ccbin")
_NO_FLAG = (INPUT, "-x", "-o", "-c", "-S", "-###", "--offload-device-only")  # the planner's own business
_PLAIN_WORD = r"[\w@%+=:,./-]*"


def table() -> Any:
    return datafiles.load(TABLE)


def for_nvcc(arguments: Sequence[Argument]) -> list[str]:
    return [word for argument in _wanted(arguments) for word in _nvcc_words(argument)]


def for_nvrtc(arguments: Sequence[Argument]) -> list[str]:
    """NVRTC takes a flag and its value as one word. Its own flags pass, and it reports unknown ones."""
    words = []
    for argument in _wanted(arguments):
        if argument.words[0] in table()["device"]:
            words += table()["device"][argument.words[0]]
        elif argument.name in ("-D", "-U", "-I", "-isystem"):
            words.append(argument.name.replace("-isystem", "-I") + argument.value)
        elif argument.name == "-std":
            words.append(_standard(argument))
        elif not _is_listed(argument, "ignored_by_nvrtc"):
            words.append("=".join(argument.words))
    return words


def path(text: str) -> str:
    """nvcc gives paths to a shell, and quotes them in no way that could be relied on."""
    if found := re.search(r"""[$`"'\\,\n]""", text):
        raise DriverError(f"nvcc would misread the {found[0]!r} in '{text}'; rename it, or use a link")
    return text


def _wanted(arguments: Sequence[Argument]) -> Iterator[Argument]:
    for argument in arguments:
        if _is_listed(argument, "refused"):
            raise DriverError(f"{argument.words[0]} has no counterpart for NVIDIA targets; leave it out")
        if argument.name not in _NO_FLAG and not _is_listed(argument, "ignored"):
            yield argument


def _is_listed(argument: Argument, group: str) -> bool:
    return any(
        argument.name.startswith(name[:-1]) if name.endswith("*") else argument.name == name
        for name in table()[group]
    )


def _nvcc_words(argument: Argument) -> list[str]:
    name, value, word = argument.name, argument.value, argument.words[0]
    rows = [table()[group][key] for group in ("device", "nvcc") if (key := _key(argument)) in table()[group]]
    if rows:
        return [each for row in rows for each in row]
    if name in ("-D", "-U"):
        return [name + _as_list_item(re.sub(r"([\\$`])", r"\\\1", value))]  # it goes in double quotes
    if name == "-std":
        return [_standard(argument)] if "++" in value else [_for_host(word)]
    if name in _TAKES_A_PATH or name == "-MQ":
        return [name.replace("-MQ", "-MT"), path(value)]
    if word.startswith(("-I", "-isystem")):
        return [path(word)]
    if name == "-Xlinker":  # nvcc's own would split the value at spaces
        return [_for_host(each) for each in argument.words]
    if name == "-Xarch_host":
        return [_for_host(value)]
    # nvcc would take -Werror=x and -g3 for misspelt flags of its own.
    if word.startswith(("-W", "-g")) and name not in ("-g", "-gencode"):
        return [_for_host(word)]
    if name.startswith(("-X", "-gencode")) or all(re.fullmatch(_PLAIN_WORD, each) for each in argument.words):
        return list(argument.words)
    return [_for_host(each) for each in argument.words]


def _key(argument: Argument) -> str:
    return argument.words[0] if argument.value else argument.name


def _standard(argument: Argument) -> str:
    return "-std=" + argument.value.replace("gnu", "c").replace("1z", "17").replace("2a", "20")


def _for_host(word: str) -> str:
    """nvcc pastes these into a shell command as they are."""
    return f"-Xcompiler={_as_list_item(shlex.quote(word))}"


def _as_list_item(text: str) -> str:
    """nvcc splits values at commas, and takes off one level of backslashes."""
    return re.sub(r'([\\,"])', r"\\\1", text)
