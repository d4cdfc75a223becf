"""`amdgpu-driver targets`."""

import json

import click

from amdgpu_driver.reports import terminal
from amdgpu_driver.targets import processors, selection


@click.command("targets")
@click.argument("names", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(names: tuple[str, ...], as_json: bool) -> None:
    """List GPU targets with their product and family names.

    With NAMES, print the target IDs that they stand for.
    """
    if names:
        resolved = selection.resolve([word for name in names for word in name.split(",")])
        click.echo(json.dumps(resolved) if as_json else "\n".join(resolved))
        return
    rows = [
        {
            "target": each.name,
            "wave_size": each.design.wave,
            "features": each.features,
            "generic": each.generic,
            "family": each.family,
            "products": each.products,
        }
        for each in processors.processors().values()
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    cells = [
        [", ".join(cell) or None if isinstance(cell, tuple) else cell for cell in row.values()]
        for row in rows
    ]
    click.echo(terminal.table(["Target", ">Wave", "Features", "Generic target", "Family", "Products"], cells))
    click.echo(
        f"\n{processors.SPIRV}: SPIR-V, compiled for the GPU when it is loaded. native: this machine's GPUs."
    )
