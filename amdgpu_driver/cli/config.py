"""`amdgpu-driver config`: each setting and where it came from."""

import json

import click

from amdgpu_driver import settings


@click.command("config")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show each setting and where its value came from."""
    current = settings.load()
    rows = {
        key.name: (_shown(getattr(current, key.name)), current.origins[key.name]) for key in settings.KEYS
    }
    for path in current.ignored:
        click.echo(f"amdgpu-driver: ignoring {path}: another user owns it", err=True)
    if as_json:
        report = {name: {"value": value, "origin": origin} for name, (value, origin) in rows.items()}
        click.echo(json.dumps(report, indent=2))
        return
    width = max(len(_spell(value)) for value, _ in rows.values())
    for name, (value, origin) in rows.items():
        click.echo(f"{name + ':':<20} {_spell(value):<{width}}  # {origin}")


def _shown(value: object) -> object:
    return settings.without_credentials(value) if isinstance(value, str) else value


def _spell(value: object) -> str:
    """As YAML, so that the output can start a settings file."""
    return json.dumps(value, ensure_ascii=False)
