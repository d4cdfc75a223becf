"""Parses and verifies IR, and words every fault as clang would: file, line, message, the line itself."""

import difflib
import functools
import os
import re
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import ir_text


class Source(NamedTuple):
    name: str
    text: str
    has_lines: bool  # False when the text was made from the user's bitcode or MLIR

    def error(self, message: str, at: int | None = None) -> DriverError:
        """`at` is an offset into the text."""
        if at is None or not self.has_lines:
            return DriverError(f"{self.name}: error: {message}")
        number, start = self.text.count("\n", 0, at) + 1, self.text.rfind("\n", 0, at) + 1
        line, column = self.text[start:].partition("\n")[0], at - start
        quoted = f"{number:5} | {line}\n      | {' ' * column}^"
        return DriverError(f"{self.name}:{number}:{column + 1}: error: {message}\n{quoted}")


@functools.cache
def _start_llvm() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Otherwise the parser verifies a module that has debug information, and aborts if it is invalid.
    llvm.set_option("", "-disable-auto-upgrade-debug-info")


def machine(triple: str, processor: str = "", optimisation: int = 0) -> Any:
    _start_llvm()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(cpu=processor, opt=optimisation, codemodel="default")


def with_header(source: Source, triple: str, data_layout: str = "") -> str:
    text = ir_text.with_private_allocas(source.text) if triple == ir_text.AMDGCN_TRIPLE else source.text
    return ir_text.with_header(text, triple, data_layout or str(machine(triple).target_data), source.name)


def verified(source: Source, triple: str) -> Any:
    text = with_header(source, triple)
    if "\0" in text:  # the parser would take it for the end
        raise source.error("this is neither the text of LLVM IR nor a file of bitcode")
    try:
        module = llvm.parse_assembly(os.fsencode(text).decode(errors="replace"))
    except RuntimeError as error:
        found = re.search(r"<string>:(\d+):(\d+): error: (.*)", str(error))
        if found is None:
            raise source.error(str(error)) from None
        # Counted from the line's end, which the header has not moved.
        number = int(found[1])
        from_end = len(text.split("\n")[number - 1]) - int(found[2]) + 1
        end = len("\n".join(source.text.split("\n")[:number]))
        is_newer = ir_text.triple(source.text).startswith("amdgpu")
        cure = ". Its triple is that of LLVM 23 or later, whose IR needs a toolchain as new (--rocm-path)"
        raise source.error(found[3] + cure * is_newer, max(end - max(from_end, 0), 0)) from None
    try:
        module.verify()
    except RuntimeError as error:
        problem, *values = str(error).strip().split("\n")
        at = next((at for value in values if (at := _place_of(value.strip(), source.text)) is not None), None)
        details = "".join(f"\n{value}" for value in values[:2] if at is None or not source.has_lines)
        raise source.error(f"invalid LLVM IR: {problem}{details}", at) from None
    return module


def _place_of(value: str, text: str) -> int | None:
    """The verifier prints values and knows no lines, so this finds the line that is most like the value."""
    if function := re.fullmatch(r'ptr (?:addrspace\(\d+\) )?@"?([^"]+)"?', value):
        found = re.search(rf'(?m)^(?:(?:define|declare)\b[^@]*)?@"?{re.escape(function[1])}"?\s*[(=]', text)
        return found.start() if found else None
    start = re.escape(value.partition(" ")[0].replace('"', "").lstrip("%"))
    lines = {found[1]: found.start(1) for found in re.finditer(rf'(?m)^[ \t]*(%?"?{start}"? .*)', text)}
    return next((lines[line] for line in difflib.get_close_matches(value, lines, n=1, cutoff=0.5)), None)
