"""From MLIR in the LLVM dialect to LLVM IR: one module of all the kernels, and one of the host code."""

import collections
import os
import re

from amdgpu_driver import process
from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import ir_text, mlir_text
from amdgpu_driver.pipeline.ir_tool import ptx, reading
from amdgpu_driver.pipeline.ir_tool.reading import Source
from amdgpu_driver.targets import selection

_MAIN_WITH_STATUS = """
define i32 @main() {
  call void @"main without status"()
  ret i32 0
}
"""


def kernels(source: Source, translate: str, target: str) -> Source:
    """A name that several GPU modules define becomes MODULE__NAME in each."""
    triple = ptx.TRIPLE if selection.is_nvidia(target) else ir_text.AMDGCN_TRIPLE
    modules = {
        name: reading.verified(_translated(source, text, translate), triple)
        for name, text in mlir_text.gpu_modules(source.text).items()
    }
    if not modules:
        raise source.error("it has no GPU code; put kernels in a gpu.module, or use gpu.launch")
    definitions = [
        (name, value)
        for name, module in modules.items()
        for value in (*module.functions, *module.global_variables)
        if not value.is_declaration
    ]
    counts = collections.Counter(value.name for _, value in definitions)
    for name, value in definitions:
        if counts[value.name] > 1 and not value.name.startswith("llvm."):
            value.name = f"{name}__{value.name}"
    whole, *others = modules.values()
    try:
        for other in others:
            whole.link_in(other)
    except RuntimeError as error:
        raise source.error(f"its GPU modules cannot be linked together: {error}") from None
    printed = str(whole)
    if not (ir_text.has_kernel(printed) or ir_text.has_kernel(printed, "ptx_kernel")):
        raise source.error("it defines no kernel, so nothing could be launched; mark a gpu.func as `kernel`")
    return Source(source.name, printed, has_lines=False)


def host(source: Source, translate: str) -> str:
    text = _translated(source, mlir_text.host_part(source.text), translate).text
    if not re.search(r"(?m)^define [^@]*@main\(", text):
        raise source.error("a program needs `func.func @main()`. To build the kernels alone, add -c")
    # MLIR's programs usually return nothing, which would leave the exit status to chance.
    text, renamed = re.subn(r"(?m)^(define void )@main\(\)", r'\1@"main without status"()', text)
    return text + _MAIN_WITH_STATUS * renamed


def _translated(source: Source, text: str, translate: str) -> Source:
    """The operations carry their locations, so mlir-translate's messages point into the user's file."""
    done = process.run(
        [translate, "--mlir-to-llvmir", "--mlir-print-op-on-diagnostic=false"], os.fsencode(text)
    )
    if done.status:
        advice = source.error(
            "the driver's passes cannot lower all of it. Lower that dialect first, with mlir-opt"
        )
        raise DriverError(f"{_relocated(os.fsdecode(done.stderr), text)}{advice}")
    return Source(source.name, os.fsdecode(done.stdout), has_lines=False)


def _relocated(messages: str, text: str) -> str:
    """A dialect that mlir-translate does not know stops its parser, which counts the lowered text's lines."""
    stopped = re.match(r"<stdin>:(\d+):\d+: error: Dialect .* op ('.+')", messages)
    place = stopped and re.search(r'loc\("([^"]*)"(:\d+:\d+)', text.split("\n")[int(stopped[1]) - 1])
    return (
        f"{place[1]}{place[2]}: error: {stopped[2]} has no translation\n" if stopped and place else messages
    )
