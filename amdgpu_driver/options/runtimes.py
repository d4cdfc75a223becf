"""--runtime: which runtime will load the output."""

from amdgpu_driver import datafiles
from amdgpu_driver.errors import DriverError

HIP, HSA = "hip", "hsa"


def resolve(word: str) -> str:
    table: dict[str, list[str]] = datafiles.load("configs/inputs.yaml")["runtimes"]
    for name, aliases in table.items():
        if word.lower() in (name, *aliases):
            return name
    choices = " or ".join(f"{name} (also {', '.join(aliases)})" for name, aliases in table.items())
    raise DriverError(f"invalid value '{word}' in --runtime: use {choices}, as in --runtime=hsa")
