"""`amdgpu-driver completion`: the script that teaches a shell our commands, flags and targets."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    \b
    bash:  eval "$(amdgpu-driver completion bash)"
    zsh:   eval "$(amdgpu-driver completion zsh)"
    fish:  amdgpu-driver completion fish | source
    """
    app = context.find_root().command
    click.echo(_SHELLS[shell](app, {}, "amdgpu-driver", "_AMDGPU_DRIVER_COMPLETE").source())
