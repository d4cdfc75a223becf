"""Checks that a module can be built for the targets, and gives it their triple."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amdgpu_driver.formats import ir_text
from amdgpu_driver.formats.ir_text import AMDGCN_TRIPLE, SPIRV_TRIPLE
from amdgpu_driver.pipeline.ir_tool import reading
from amdgpu_driver.pipeline.ir_tool.reading import Source
from amdgpu_driver.targets.processors import SPIRV, processor_name, wave_size


class Wanted(NamedTuple):
    targets: Sequence[str]  # gfx targets, or amdgcnspirv alone
    wave64: bool
    code_object_version: int  # 0 when the command line leaves it to clang
    data_layout: str  # clang's for amdgcn; empty when it is llvmlite's too


def fit(source: Source, wanted: Wanted, *, verify: bool) -> str:
    """Unless it must become SPIR-V, the result is the user's own text, which an older clang can read."""
    for message, at in _mismatches(source.text, wanted):
        raise source.error(message, at)
    is_spirv_already = ir_text.triple(source.text) == SPIRV_TRIPLE
    triple = SPIRV_TRIPLE if is_spirv_already else AMDGCN_TRIPLE
    printed = str(reading.verified(source, triple)) if verify else ir_text.with_private_allocas(source.text)
    if not is_spirv_already and not ir_text.has_kernel(printed):
        raise source.error(
            "the module defines no kernel, so nothing in it could be launched. "
            "Give the entry points the amdgpu_kernel calling convention"
        )
    if is_spirv_already or SPIRV not in wanted.targets:
        return reading.with_header(source, triple, "" if is_spirv_already else wanted.data_layout)
    converted = Source(source.name, ir_text.for_spirv(printed), has_lines=False)
    return (
        str(reading.verified(converted, SPIRV_TRIPLE))
        if verify
        else reading.with_header(converted, SPIRV_TRIPLE)
    )


def _mismatches(text: str, wanted: Wanted) -> Iterator[tuple[str, int]]:
    """LLVM would take each of these without a word, and write code that cannot run."""
    for found in re.finditer(ir_text.TRIPLE_LINE, text):
        if found[1] == SPIRV_TRIPLE and SPIRV not in wanted.targets:
            yield f"the module was made for {SPIRV_TRIPLE}; build it for {SPIRV} alone", found.start(1)
        elif not (found[1] == SPIRV_TRIPLE or ir_text.is_open(found[1]) or ir_text.is_hsa(found[1])):
            yield ir_text.foreign_triple_message(found[1]), found.start(1)
    for target in wanted.targets:
        if ir_text.triple(text) != SPIRV_TRIPLE:
            yield from _target_mismatches(text, target, wanted.wave64)
    for found in ir_text.outside_comments(r'!"amdhsa_code_object_version", i32 (\d)00', text):
        # Versions 5 and 6 pass the same hidden arguments, so they use the same device libraries.
        made_for, asked = int(found[1]), wanted.code_object_version
        if made_for != asked and (asked or made_for < 5):
            cure = f"build it with -mcode-object-version={made_for}"
            yield f"the module was made for code object version {made_for}; {cure}", found.start(1)


def _target_mismatches(text: str, target: str, wave64: bool) -> Iterator[tuple[str, int]]:
    for processor, at in ir_text.processors_named(text):
        if processor != processor_name(target):
            cure = f"Build it for {processor}, or make it again for the other target or for none"
            yield f"the module was made for {processor}, and cannot be built for {target}. {cure}", at
    for found in ir_text.outside_comments(r'"target-features"\s*=\s*"[^"]*\+wavefrontsize(\d+)', text):
        size = 64 if wave64 else wave_size(target)
        if target == SPIRV:
            yield (
                f"the module fixes the wave size, which {SPIRV} leaves open; name a gfx target",
                found.start(1),
            )
        elif int(found[1]) != size:
            cure = "add -mwavefrontsize64" if size == 32 else "use an RDNA target without -mwavefrontsize64"
            yield (
                f"the module was made for waves of {found[1]}, and {target} has {size}; {cure}",
                found.start(1),
            )
    for found in ir_text.outside_comments(r'"target-features"\s*=\s*"[^"]*([+-])(xnack|sramecc)\b', text):
        if found[2] + {"+": "-", "-": "+"}[found[1]] in target:
            cure = f"build it for {processor_name(target)}:{found[2]}{found[1]}"
            yield f"the module was made with {found[1]}{found[2]}; {cure}", found.start(1)
    if target == SPIRV:
        for found in ir_text.outside_comments(f"({ir_text.SPACE_WITHOUT_SPIRV_FORM})", text):
            yield f"SPIR-V has nothing like {found[1]}; build this module for gfx targets", found.start(1)
