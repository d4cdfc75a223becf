"""From LLVM IR to PTX, which NVIDIA's driver compiles when it loads it."""

import re

import llvmlite.binding as llvm

from amdgpu_driver.files import read_file
from amdgpu_driver.pipeline.ir_tool import reading
from amdgpu_driver.pipeline.ir_tool.reading import Source

TRIPLE = "nvptx64-nvidia-cuda"
_VERSION_FOR_NO_GPU = ".version 3.2"
_PROVIDED = r"llvm\.(?!amdgcn\.).*|vprintf|malloc|free|__assertfail|__nvvm_reflect"


def generate(source: Source, target: str, libdevice: str) -> str:
    machine = reading.machine(TRIPLE, target, optimisation=3)
    if _VERSION_FOR_NO_GPU in machine.emit_assembly(llvm.parse_assembly("")):
        raise source.error(f"LLVM knows no GPU called {target}; name one such as sm_90, or an earlier one")
    module = reading.verified(source, TRIPLE)
    own = {function.name for function in module.functions if not function.is_declaration}
    library = llvm.parse_bitcode(read_file(libdevice))
    library.triple, library.data_layout = TRIPLE, module.data_layout
    module.link_in(library)
    for function in module.functions:
        if not function.is_declaration and function.name not in own:
            function.linkage = llvm.Linkage.internal  # so that the unused ones are dropped
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    for function in module.functions:
        if function.is_declaration and not re.fullmatch(_PROVIDED, function.name):
            cure = "rocdl operations are for AMD alone" if "amdgcn" in function.name else "define it"
            raise source.error(f"a kernel calls {function.name}, which NVIDIA's GPUs do not have; {cure}")
    return str(machine.emit_assembly(module))
