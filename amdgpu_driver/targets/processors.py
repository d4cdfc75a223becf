"""The table of processors in configs/processors.yaml."""

import functools
import re
from typing import NamedTuple

from amdgpu_driver import datafiles

SPIRV = "amdgcnspirv"
_TABLE = "configs/processors.yaml"
_NUMBERS = ("wave", "vgprs", "granule", "waves", "lds", "simds", "barriers", "block")


class Design(NamedTuple):
    """The resources that waves compete for; the table explains each."""

    wave: int
    vgprs: int
    granule: int
    block: int
    waves: int
    lds: int
    simds: int
    barriers: int
    sgpr_steps: tuple[int, ...]
    unified: bool  # VGPRs and AGPRs come out of one file
    wgp: bool


class Processor(NamedTuple):
    name: str
    elf: int
    design: Design
    features: tuple[str, ...]
    generic: str | None
    family: str | None
    products: tuple[str, ...]


@functools.cache
def processors() -> dict[str, Processor]:
    table = datafiles.load(_TABLE)
    designs = {
        name: Design(
            **{key: row[key] for key in _NUMBERS},
            sgpr_steps=tuple(table["sgpr_steps"].get(row.get("sgprs"), ())),
            unified=row.get("unified", False),
            wgp=row.get("wgp", False),
        )
        for name, row in table["designs"].items()
    }
    return {
        name: Processor(
            name,
            row["elf"],
            designs[row["design"]],
            tuple(row.get("features", ())),
            row.get("generic"),
            row.get("family"),
            tuple(row.get("products", ())),
        )
        for name, row in table["processors"].items()
    }


@functools.cache
def aliases() -> dict[str, tuple[str, ...]]:
    """Each product and family name, with the processors it stands for."""
    names: dict[str, tuple[str, ...]] = {}
    for processor in processors().values():
        for name in filter(None, (*processor.products, processor.family)):
            names[name] = (*names.get(name, ()), processor.name)
    return names


def processor_name(target_id: str) -> str:
    return target_id.partition(":")[0]


def find(target_id: str) -> Processor | None:
    return processors().get(processor_name(target_id))


def wave_size(target_id: str) -> int:
    """The wave size without -mwavefrontsize64. SPIR-V has none until it is loaded, and gives 64."""
    if processor := find(target_id):
        return processor.design.wave
    # gfx10 and later: four digits, or a generic target with a two-digit generation.
    return 32 if re.match(r"gfx(\w{4}|\d\d-)|sm_", target_id) else 64
