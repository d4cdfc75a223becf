"""The click group that frames every command but compiling."""

import importlib
from typing import Any

import click
from click.shell_completion import CompletionItem

from amdgpu_driver.cli import compile_options
from amdgpu_driver.cli.entry import COMMANDS
from amdgpu_driver.errors import DriverError

_COMPILING = "(compiling)"


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name == _COMPILING:
            return compile_options.Compiling()
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"amdgpu_driver.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Only the shell's completion shows us a command line that compiles.
        is_compiling = ctx.resilient_parsing and args and args[0] not in COMMANDS
        return super().parse_args(ctx, [_COMPILING, *args] if is_compiling else args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path, "[CLANG FLAGS] [OPTIONS] FILE...")
        for form in ("COMPILER [CLANG FLAGS] FILE...", "COMMAND [ARGS]..."):
            formatter.write_usage(ctx.command_path, form, prefix="       ")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (DriverError, OSError) as error:
            click.echo(f"amdgpu-driver: error: {error}", err=True)
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(
    cls=_LazyGroup,
    params=compile_options.options(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
def app(**_compile_options: object) -> None:
    """Compile and link HIP as clang does, with less work and with no ROCm install.

    \b
      amdgpu-driver -O3 --offload-arch=gfx90a,gfx1100 saxpy.hip -o saxpy
      amdgpu-driver -O3 --offload-arch=mi300x -c kernels.hip
      amdgpu-driver /opt/rocm/llvm/bin/clang++ -x hip -c kernels.cpp

    .hip and .cu files are HIP; for others give -x hip. Named first, a clang++ or hipcc is used in place
    of the toolchain's own. Flags that are not below reach clang unchanged, and --help-hidden lists
    those. -### prints the jobs without running them. Write values after an equals sign.
    """
