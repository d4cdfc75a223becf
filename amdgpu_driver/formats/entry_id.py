"""Bundle entry IDs: `<kind>-<arch>-<vendor>-<os>-<env>-<target ID>`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from amdgpu_driver.errors import DriverError

SPIRV_TARGET = "amdgcnspirv"
# clang's manual gives this ID. The HIP runtime looks only for the one that ends in amdgcnspirv.
DOCUMENTED_SPIRV_ID = "hipv4-hip-spirv64-amd-amdhsa-generic"
# The first, empty entry of every fat binary, whatever the real host is.
FAT_BINARY_HOST_ID = "host-x86_64-unknown-linux-gnu-"
FEATURE_RULE = (
    "for one processor, a feature must be named by all targets or by none, "
    "as in gfx90a:xnack+ with gfx90a:xnack-"
)
KINDS = ("host", "hip", "hipv4", "openmp")

# The target is found from the right, as clang 19 leaves the triple's empty environment out.
_TARGET = r"-((?:gfx[0-9a-z]+(?:-\d+)?(?:-generic)?|sm_\w+|amdgcnspirv|generic)(?::.*)?)$"


class EntryId(NamedTuple):
    kind: str
    triple: tuple[str, ...]  # arch, vendor, OS, environment
    target: str  # empty for the host

    def __str__(self) -> str:
        return "-".join((self.kind, *self.triple, self.target))

    @property
    def is_host(self) -> bool:
        return self.kind == "host"


def parse(text: str) -> EntryId:
    """Splits any string, since an ID read from a file may be anything."""
    if text == DOCUMENTED_SPIRV_ID:
        return for_target(SPIRV_TARGET)
    found = re.search(_TARGET, text)
    kind, *triple = (text[: found.start()] if found else text).split("-", 5)
    target = found[1] if found else "".join(triple[4:])
    return EntryId(kind, (*triple, "", "", "", "")[:4], target)


def normalise(text: str) -> str:
    """The spelling that clang-offload-bundler stores for a `-targets=` value."""
    parsed = parse(text)
    if parsed.kind not in KINDS or not parsed.triple[0] or text.count("-") < 3:
        raise DriverError(
            f"invalid bundle target '{text}': write <kind>-<triple>[-<target ID>] with a kind out of "
            f"{', '.join(KINDS)}, such as hipv4-amdgcn-amd-amdhsa--gfx90a or host-x86_64-unknown-linux-gnu"
        )
    triple = parsed.triple
    if triple[2] == "amdhsa":
        triple = (*triple[:3], "")  # the runtime knows this spelling alone
    elif text.count("-") >= 4:
        triple = tuple(part or "unknown" for part in triple)
    return str(parsed._replace(triple=triple))


def for_target(target: str, kind: str = "hipv4") -> EntryId:
    return EntryId(kind, ("spirv64" if target == SPIRV_TARGET else "amdgcn", "amd", "amdhsa", ""), target)


def target_serves(offered: str, wanted: str) -> bool:
    """Code that leaves a feature open serves both settings; code that names one needs that setting."""
    processor, *features = offered.split(":")
    wanted_processor, *wanted_features = wanted.split(":")
    return processor == wanted_processor and set(features) <= set(wanted_features)


def conflict(targets: Iterable[str]) -> tuple[str, str] | None:
    """Two target IDs that may not share a bundle, if there are any.

    The written rule is that all IDs of a processor name the same features. clang only refuses an ID that
    names a feature which the first in sorted order lacks. What that lets through loads, so it passes here.
    """
    first: dict[str, tuple[str, set[str]]] = {}
    for target in sorted(targets):
        processor, *features = target.split(":")
        named = {feature[:-1] for feature in features}
        earlier, earlier_named = first.setdefault(processor, (target, named))
        if named - earlier_named:
            return earlier, target
    return None


def serves(offered: EntryId, wanted: EntryId, *, hip_is_openmp: bool = False) -> bool:
    """The bundler's rule. Unlike the runtime, it does not let a generic target stand in."""
    alike = {"hip", "hipv4", "openmp"} if hip_is_openmp else {"hip", "hipv4"}
    return (
        (offered.kind == wanted.kind or {offered.kind, wanted.kind} <= alike)
        and _comparable(offered.triple) == _comparable(wanted.triple)
        and target_serves(offered.target, wanted.target)
    )


def _comparable(triple: tuple[str, ...]) -> tuple[str, ...]:
    # LLVM reads a vendor it does not know (conda, redhat) as "unknown".
    arch, vendor, system, environment = ("" if part == "unknown" else part for part in triple)
    return arch, vendor if vendor in ("amd", "nvidia", "pc", "apple", "suse") else "", system, environment
