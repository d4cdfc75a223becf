"""The click group that frames every command but compiling."""

import importlib
from typing import Any

import click

from amdgpu_driver.cli.entry import COMMANDS
from amdgpu_driver.errors import DriverError


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"amdgpu_driver.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (DriverError, OSError) as error:
            click.echo(f"amdgpu-driver: error: {error}", err=True)
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
def app() -> None:
    """Compile HIP with clang's flags, or run one of the commands below."""
