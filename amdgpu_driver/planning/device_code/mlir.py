"""MLIR's own tools, and the passes that they run."""

import glob
import re

from amdgpu_driver import datafiles
from amdgpu_driver.planning.device_code.request import Request
from amdgpu_driver.planning.jobs import HOST, Job, Kind
from amdgpu_driver.targets.processors import SPIRV, processor_name, processors
from amdgpu_driver.toolchain import components

# MLIR needs a processor even for SPIR-V. For this one it assumes neither wave size.
_ANY_WAVE_SIZE = "gfx1030"


def tool(name: str) -> str:
    return f"{_folder()}/bin/{name}"


def runner_libraries() -> list[str]:
    """They hold printMemrefF32, and what vector.print calls."""
    return sorted(glob.glob(f"{glob.escape(_folder())}/lib/mlir/lib/libmlir_[cr]*unner_utils.so.*"))


def lowering(request: Request, target: str) -> Job:
    """To the LLVM dialect. The host's launches can be lowered only together with their kernels."""
    passes = datafiles.load("configs/inputs.yaml")["mlir"]
    names = [*passes["first"], f"gpu.module({','.join(passes['nvidia' if request.is_nvidia else 'amd'])})"]
    if target == HOST:
        code = re.sub(r"//.*", "", request.source.text)
        orders_itself = re.search(r"\b(?:async|host_shared)\b", code)
        names += passes["host"] if orders_itself else [*passes["streams"], *passes["host"]]
    pipeline = ",".join(names).replace("CHIP", _chip(request.targets[-1] if target == HOST else target))
    output = request.temporary(target, ".mlir")
    argv = (
        *(tool("mlir-opt"), f"--pass-pipeline=builtin.module({pipeline})", "--mlir-disable-threading"),
        *("--mlir-print-debuginfo", "--mlir-print-local-scope", "--mlir-print-op-on-diagnostic=false"),
        *("-o", output, "--", request.source.path),
    )
    return Job(Kind.LOWER, argv, target, (output,), source=request.source.path)


def _folder() -> str:
    return components.require(components.MLIR, "MLIR input needs MLIR's own tools")


def _chip(target: str) -> str:
    """MLIR does not know the generic targets, so the first of their processors stands in."""
    name = _ANY_WAVE_SIZE if target == SPIRV else processor_name(target)
    return next((each.name for each in processors().values() if each.generic == name), name)
