"""Each kernel's resources, from the bytes of a code object or SPIR-V module."""

from amdgpu_driver.formats import spirv
from amdgpu_driver.formats.code_object import CodeObject, KernelRecord, read_code_object
from amdgpu_driver.formats.reading import Bytes
from amdgpu_driver.reports.model import Kernel
from amdgpu_driver.reports.names import demangle
from amdgpu_driver.targets import processors
from amdgpu_driver.targets.occupancy import Demand, occupancy


def kernel_resources(code: Bytes) -> list[Kernel]:
    """The kernels of one code object. For a whole bundle, see `inventory.read_bytes`."""
    read = read_code_object(code)
    return kernels_of(read, target_of(read))


def target_of(code: CodeObject) -> str:
    known = (each.name for each in processors.processors().values() if each.elf == code.machine)
    return ":".join((code.stated_processor or next(known, f"unknown-{code.machine:#x}"), *code.features))


def kernels_of(code: CodeObject, target: str, bundle: int = 0) -> list[Kernel]:
    processor = processors.find(target_of(code))
    return [
        _kernel(record, processor.design if processor else None, target, bundle) for record in code.kernels
    ]


def spirv_kernels(module: Bytes, target: str, bundle: int = 0) -> list[Kernel]:
    return [Kernel(demangle(symbol), symbol, target, bundle) for symbol in spirv.kernel_symbols(module)]


def _kernel(record: KernelRecord, design: processors.Design | None, target: str, bundle: int) -> Kernel:
    vgprs = record.total_vgprs
    if record.agprs and record.plain_vgprs is not None:
        vgprs = record.plain_vgprs
    elif design and design.unified:
        vgprs = max(0, vgprs - record.agprs)
    fit = None
    if design:
        block = design.block // 2 if record.wave_size > design.wave else design.block
        demand = Demand(
            record.total_vgprs,
            record.vgpr_blocks * block,
            record.sgprs,
            record.lds,
            record.wave_size,
            record.max_workgroup_size,
            record.fixed_workgroup_size,
            record.wgp_mode,
        )
        fit = occupancy(design, demand)
    return Kernel(
        name=demangle(record.symbol),
        symbol=record.symbol,
        target=target,
        bundle=bundle,
        vgprs=vgprs,
        agprs=record.agprs,
        sgprs=record.sgprs,
        vgpr_spills=record.vgpr_spills,
        sgpr_spills=record.sgpr_spills,
        scratch=record.scratch,
        dynamic_stack=record.dynamic_stack,
        lds=record.lds,
        wave_size=record.wave_size,
        max_workgroup_size=record.max_workgroup_size,
        code_size=record.code_size,
        occupancy=fit.waves if fit else None,
        max_occupancy=design.waves if design else None,
        limited_by=fit.limited_by if fit else (),
    )
