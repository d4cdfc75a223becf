"""`amdgpu-driver devices`."""

import json

import click

from amdgpu_driver.reports import terminal
from amdgpu_driver.targets import native


@click.command("devices")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """List this machine's AMD and NVIDIA GPUs."""
    devices = [*native.amd_devices(), *native.nvidia_devices()]
    if as_json:
        click.echo(json.dumps([device._asdict() for device in devices], indent=2))
    elif devices:
        click.echo(as_table(devices))
    else:
        click.echo("No GPU was found. Compiling needs none: name a target, as in --offload-arch=gfx90a.")


def as_table(devices: list[native.Device]) -> str:
    rows = [
        (d.name, d.target, d.wave_size, d.compute_units, d.max_threads_per_block, terminal.size(d.memory))
        for d in devices
    ]
    return terminal.table(["Name", "Target", ">Wave", ">Compute units", ">Threads per block", "Memory"], rows)
