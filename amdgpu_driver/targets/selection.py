"""From what users write after --offload-arch to canonical target IDs."""

import re
from collections.abc import Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats.entry_id import FEATURE_RULE, conflict
from amdgpu_driver.targets.processors import SPIRV, aliases, find, processor_name, processors, wave_size

__all__ = ["check_combination", "is_nvidia", "resolve", "unknown_target_message", "wave_size"]

_FEATURES = ("sramecc", "xnack")
# A name of this shape may be known to a newer clang than our table.
_PLAUSIBLE = r"gfx\d{2,3}[0-9a-f]|gfx\d{1,2}(-\d+)?-generic|sm_\d+[a-z]?"


def resolve(words: Sequence[str]) -> tuple[str, ...]:
    """Canonical target IDs in the order given, without duplicates."""
    return tuple(dict.fromkeys(target for word in words for target in _expand(word)))


def is_nvidia(target_id: str) -> bool:
    return target_id.startswith("sm_")


def _expand(word: str) -> tuple[str, ...]:
    name, *features = word.strip().lower().split(":")
    names: tuple[str, ...]
    if name in processors() or name == SPIRV or re.fullmatch(_PLAUSIBLE, name):
        names = (name,)
    elif name == "native":
        from amdgpu_driver.targets.native import local_targets

        names = local_targets()
    else:
        names = next((found for alias, found in aliases().items() if _squash(alias) == _squash(name)), ())
    if not names:
        raise DriverError(unknown_target_message(word))
    return tuple(_with_features(each, features, word) for each in names)


def _squash(name: str) -> str:
    """`RX 7900 XTX` and `strix_halo` are names in the table too."""
    return re.sub(r"[ _-]", "", name)


def _with_features(name: str, features: Sequence[str], word: str) -> str:
    processor = find(name)
    allowed = processor.features if processor else _FEATURES if name.startswith("gfx") else ()
    seen = set()
    for feature in features:
        if feature[-1:] not in ("+", "-"):
            rule = "each feature ends in + or -, as in gfx90a:sramecc+:xnack-"
        elif feature[:-1] not in allowed:
            has = f"only {' and '.join(allowed)}" if allowed else "no features"
            rule = f"{name} has {has}; leave ':{feature}' out"
        elif feature[:-1] in seen:
            rule = f"{feature[:-1]} is given twice; for both settings name two targets"
        else:
            seen.add(feature[:-1])
            continue
        raise DriverError(f"invalid target ID '{word}': {rule}")
    return ":".join((name, *sorted(features)))


def unknown_target_message(word: str) -> str:
    import difflib

    name = processor_name(word.strip().lower())
    if name in processors() or name == SPIRV:
        return f"this clang does not support the target '{word}': use a newer toolchain or another target"
    if nvidias := re.fullmatch(r"(?:sm|compute)[_-]?(\d+[a-z]?)|(?:[ahblv]\d+|rtx.*)", name):
        return f"unknown GPU target '{word}': name NVIDIA's GPUs by architecture, as in sm_{nvidias[1] or 90}"
    nearest = difflib.get_close_matches(name, [*processors(), *aliases(), SPIRV, "native"], n=16)
    # Many gfx names are equally close by difflib's measure; one wrong digit is the likeliest slip.
    nearest = sorted(nearest, key=lambda other: -sum(a == b for a, b in zip(name, other, strict=False)))[:3]
    hint = f"did you mean {' or '.join(nearest)}?" if nearest else "name one such as gfx90a or mi300x."
    return f"unknown GPU target '{word}': {hint} `amdgpu-driver targets` lists them all"


def check_combination(ids: Sequence[str]) -> None:
    """Refuses canonical IDs that cannot share a bundle."""
    nvidia = [target for target in ids if is_nvidia(target)]
    amd = [target for target in ids if not is_nvidia(target)]
    if nvidia and amd:
        raise DriverError(
            f"the targets {amd[0]} and {nvidia[0]} cannot share an object: AMD and NVIDIA code use different "
            "runtimes. Build once for each"
        )
    if pair := conflict(amd):
        raise DriverError(f"invalid offload arch combination '{pair[0]}' and '{pair[1]}': {FEATURE_RULE}")
