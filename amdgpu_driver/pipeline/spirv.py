"""Translates LLVM bitcode to SPIR-V: with AMD's translator where the toolchain has it, else with LLVM's."""

import sys

from amdgpu_driver import atomic
from amdgpu_driver.formats import spirv_ir
from amdgpu_driver.pipeline.context import BACK, Context
from amdgpu_driver.process import Outcome

TRIPLE = "spirv64-amd-amdhsa"
_FIRST_CLANG_WITH_BACK_END = 22
_TRANSLATOR_FLAGS = (
    *("--spirv-max-version=1.6", "--spirv-ext=+all", "--spirv-allow-unknown-intrinsics"),
    *(
        "--spirv-lower-const-expr",
        "--spirv-preserve-auxdata",
        "--spirv-debug-info-version=nonsemantic-shader-200",
    ),
)
_LINES_OF_A_CRASH_SHOWN = 3


def translate(context: Context, index: int) -> Outcome:
    toolchain, run = context.amd_toolchain, context.runner(index, BACK)
    _, module, output = context.plan.jobs[index].argv
    as_is = [toolchain.clang, "-cc1", "-triple", TRIPLE, "-disable-llvm-passes", "-x", "ir"]
    listed = run([*as_is, "-emit-llvm", "-o", "-", module], "read IR")
    if listed.status:
        return listed
    text = spirv_ir.with_command_line_free_of_paths(listed.stdout)
    if toolchain.spirv_translator:
        assembled = run([*as_is, "-emit-llvm-bc", "-o", "-", "-"], "write IR", text)
        if assembled.status:
            return assembled
        argv, source = [toolchain.spirv_translator, *_TRANSLATOR_FLAGS, "-o", "-", "-"], assembled.stdout
    else:
        source = spirv_ir.with_visible_declarations(text)
        argv = [*as_is, "-emit-obj", "-o", "-", "-"]
        if toolchain.clang_major < _FIRST_CLANG_WITH_BACK_END:
            argv = [sys.executable, "-m", "amdgpu_driver.pipeline.spirv_by_llvmlite", TRIPLE]
    translated = run(argv, "translate", source)
    if translated.status:
        return translated._replace(status=1, stdout=b"", stderr=_explained(translated.stderr, source))
    if output == "-":
        return translated
    atomic.write_output(output, translated.stdout)
    return translated._replace(stdout=b"")


def _explained(report: bytes, source: bytes) -> bytes:
    """A crash's stack dump would ask the user to file a bug against LLVM, and name no cure."""
    lines = report.partition(b"PLEASE submit a bug report")[0].splitlines(keepends=True)
    hint = b" It has inline assembly, which is the likely cause." if b" asm " in source else b""
    return b"".join(lines[:_LINES_OF_A_CRASH_SHOWN]) + (
        b"amdgpu-driver: error: the SPIR-V translator cannot handle a construct in this file.%s Put that "
        b"code under `#ifndef __SPIRV__`, or build for gfx targets instead of amdgcnspirv\n" % hint
    )
