"""Whether the HIP runtime would find code for a GPU in every bundle."""

from collections import Counter

from amdgpu_driver.formats import entry_id
from amdgpu_driver.reports import terminal
from amdgpu_driver.reports.findings import CannotCheck, Check, Finding
from amdgpu_driver.reports.model import BundleSummary, EntrySummary, Report
from amdgpu_driver.reports.names import short_forms
from amdgpu_driver.targets import processors, runtime_choice, selection
from amdgpu_driver.targets.processors import SPIRV, processor_name

# The runtime cannot know a plain bundle's size, and hands this much of it to comgr.
_VISIBLE_TABLE = 4096
_RUNTIME_KINDS = ("hip", "hipv4", "hcc")


def check(report: Report, gpu: str) -> Check:
    name = processor_name(gpu)
    if not name.startswith("gfx") or name.endswith("-generic"):
        raise CannotCheck(f"--runs-on {gpu}: it takes an AMD GPU, such as gfx1100 or mi300x")
    if not processors.find(gpu) and name not in {processor_name(each.target) for each in report.targets}:
        raise CannotCheck(f"--runs-on: {selection.unknown_target_message(gpu)}")
    # A linked file does not keep its bundles' source names, so a kernel tells users which one is meant.
    example = {kernel.bundle: kernel.name for kernel in reversed(report.kernels or ())}
    findings, used = [], Counter[str]()
    for index, bundle in enumerate(report.bundles):
        problem, chosen = _examine(bundle, gpu)
        used.update(chosen)
        if problem:
            holding = f" (it is the bundle with {short_forms(example[index])[1]})" if index in example else ""
            message = f"{bundle.place} {problem}{holding}"
            findings.append(Finding(message, bundle.file, kernel=example.get(index), target=gpu))
    notes = [
        f"{terminal.count(number, 'bundle')} would use {target}, which needs ROCm 6.4 or later"
        for target, number in used.items()
        if processor_name(target) != name
    ]
    if newest := sum(bundle.compression_version == 3 for bundle in report.bundles):
        notes.append(f"{terminal.count(newest, 'bundle')} in compressed format 3, which ROCm 6 cannot read")
    return Check("runs-on", gpu, tuple(findings), tuple(notes))


def _examine(bundle: BundleSummary, gpu: str) -> tuple[str | None, set[str]]:
    """What is wrong, if anything, and the targets that the runtime would take."""
    if bundle.compression_version == 1:
        return "is in compressed format 1, which the HIP runtime cannot read: rebuild it", set()
    if bundle.table_size > _VISIBLE_TABLE and not bundle.compression:
        return (
            f"has a table over the {_VISIBLE_TABLE} bytes that the runtime reads: thin or compress it",
            set(),
        )
    visible: dict[str, EntrySummary] = {}
    for entry in bundle.entries:
        if _is_visible(bundle, entry):
            visible.setdefault(entry.target, entry)
    choices = {mode: runtime_choice.choose(mode, visible) for mode in runtime_choice.modes(gpu)}
    if lacking := [mode for mode, target in choices.items() if target is None]:
        held = [
            entry.target if _is_visible(bundle, entry) else f"{entry.id} (which the runtime passes over)"
            for entry in bundle.entries
        ]
        shared = ":".join(part for part in lacking[0].split(":") if all(part in mode for mode in lacking))
        wanted = shared if runtime_choice.modes(shared) == lacking else " or ".join(lacking)
        return f"has no code for {wanted}; it holds {', '.join(held) or 'no device code'}", set()
    for mode, target in choices.items():
        entry = visible[target or ""]
        if entry.built_for and not runtime_choice.choose(mode, [entry.built_for]):
            return f"has an entry for {entry.target} whose code was built for {entry.built_for}", set()
        if bundle.form in ("binary", "text") and entry.kind not in ("code-object", "spirv"):
            return f"has an entry for {entry.target} that is neither a code object nor SPIR-V", set()
    return None, set(filter(None, choices.values()))


def _is_visible(bundle: BundleSummary, entry: EntrySummary) -> bool:
    if bundle.form == "bare":
        return entry.target != SPIRV  # SPIR-V is loaded only out of a bundle
    if bundle.form != "binary":
        return entry.size > 0  # the link will write the IDs that the runtime sees
    return entry.size > 0 and any(_is_runtime_id(name) for name in (entry.id, *entry.aliases))


def _is_runtime_id(name: str) -> bool:
    kind, _, isa = name.partition("-")
    target = entry_id.parse(name).target
    if target == SPIRV:
        known = (f"spirv64-amd-amdhsa--{SPIRV}", f"spirv64-amd-amdhsa-unknown-{SPIRV}")
        return kind in _RUNTIME_KINDS and isa in known
    return kind in _RUNTIME_KINDS and isa == f"amdgcn-amd-amdhsa--{target}"
