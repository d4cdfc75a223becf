"""How many waves of a kernel fit on one SIMD, and what stops more. The figure is the one LLVM 22 reports."""

from typing import NamedTuple

from amdgpu_driver.targets.processors import Design


class Demand(NamedTuple):
    vgprs: int  # AGPRs included
    allocated_vgprs: int
    sgprs: int
    lds: int
    wave_size: int
    max_workgroup_size: int
    fixed_workgroup_size: bool
    wgp_mode: bool


class Occupancy(NamedTuple):
    waves: int
    limited_by: tuple[str, ...]  # empty at the hardware's maximum


def occupancy(design: Design, demand: Demand) -> Occupancy:
    without_lds = _by_workgroups(design, demand._replace(lds=0))
    with_lds = _by_workgroups(design, demand)
    steps = design.sgpr_steps
    limits = {
        "vgprs": _by_vgprs(design, demand.vgprs, demand.wave_size),
        "sgprs": 10 - sum(demand.sgprs > step for step in steps) if steps else design.waves,
        "lds" if with_lds < without_lds else "workgroup_size": with_lds,
    }
    waves = min(design.waves, *limits.values())
    # The compiler pads the allocation to the occupancy it expects. Only amdgpu_waves_per_eu pads beyond that.
    if (padded := _by_vgprs(design, demand.allocated_vgprs, demand.wave_size)) < waves:
        return Occupancy(padded, ("waves_per_eu",))
    return Occupancy(waves, tuple(name for name, limit in limits.items() if limit == waves < design.waves))


def _by_vgprs(design: Design, vgprs: int, wave_size: int) -> int:
    # Wave64 on RDNA halves the file and the granule alike, so the count of granules stays.
    granule = design.granule // 2 if wave_size > design.wave else design.granule
    return max(1, design.vgprs // design.granule // max(1, -(-vgprs // granule)))


def _by_workgroups(design: Design, demand: Demand) -> int:
    """Whole workgroups share a unit's LDS, barriers and wave slots. The best allowed size counts."""
    # With -mcumode a workgroup lives on one CU, half of a workgroup processor.
    share = 2 if design.wgp and not demand.wgp_mode else 1
    simds, slots = design.simds // share, design.waves * design.simds // share
    barriers = design.barriers // share
    by_lds = design.lds // share // max(demand.lds, 1)
    if not by_lds:
        return 1

    def groups(waves_each: int) -> int:
        return min(by_lds, slots if waves_each == 1 else min(slots // waves_each, barriers))

    largest = -(-demand.max_workgroup_size // demand.wave_size)
    waves = largest * groups(largest)
    if not demand.fixed_workgroup_size and groups(1) > waves:
        waves = groups(1) * min(slots // groups(1), largest)
    return max(1, -(-waves // simds))
