"""From LLVM IR to PTX, which NVIDIA's driver compiles when it loads it."""

import llvmlite.binding as llvm

from amdgpu_driver.pipeline.ir_tool import reading
from amdgpu_driver.pipeline.ir_tool.reading import Source

TRIPLE = "nvptx64-nvidia-cuda"


def generate(source: Source, target: str, libdevice: str) -> str:
    machine = reading.machine(TRIPLE, target, optimisation=3)
    module = reading.verified(source, TRIPLE)
    own = {function.name for function in module.functions if not function.is_declaration}
    with open(libdevice, "rb") as file:
        library = llvm.parse_bitcode(file.read())
    library.triple, library.data_layout = TRIPLE, module.data_layout
    module.link_in(library)
    for function in module.functions:
        if not function.is_declaration and function.name not in own:
            function.linkage = llvm.Linkage.internal  # so that the unused ones are dropped
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    return str(machine.emit_assembly(module))
