"""Which code the HIP runtime loads on a GPU: its own target, then its generic target, then SPIR-V."""

import itertools
from collections.abc import Iterable

from amdgpu_driver.formats.entry_id import target_serves
from amdgpu_driver.targets.processors import SPIRV, find, processor_name


def modes(gpu: str) -> list[str]:
    """Each full target ID that `gpu` may report: a real GPU has every feature either on or off."""
    name, *given = gpu.split(":")
    processor = find(name)
    left_open = set(processor.features if processor else ()) - {feature[:-1] for feature in given}
    choices = itertools.product(*((f"{feature}-", f"{feature}+") for feature in sorted(left_open)))
    return [":".join((name, *sorted((*given, *choice)))) for choice in choices]


def choose(mode: str, offered: Iterable[str]) -> str | None:
    """The one of the `offered` target IDs, in table order, that a GPU in this mode gets."""
    processor = find(mode)
    wanted = [mode]
    if processor and processor.generic:
        wanted.append(processor.generic + mode.removeprefix(processor_name(mode)))
    matches = itertools.product([*wanted, SPIRV], offered)
    return next((target for name, target in matches if target_serves(target, name)), None)
