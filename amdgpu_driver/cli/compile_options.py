"""Our own compile flags, for --help and for the shell's completion. options/ is what parses them."""

import click
from click.shell_completion import CompletionItem

from amdgpu_driver.options import runtimes
from amdgpu_driver.targets.processors import SPIRV, aliases, processors


class TargetList(click.types.StringParamType):
    name = "targets"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        done, comma, last = incomplete.rpartition(",")
        names = [*processors(), *aliases(), SPIRV, "native"]
        return [CompletionItem(done + comma + name) for name in names if name.startswith(last)]


def options() -> list[click.Parameter]:
    return [
        click.Option(
            ["--offload-arch"],
            type=TargetList(),
            multiple=True,
            help="The GPUs to build for: gfx90a,gfx1100, a product such as mi300x, amdgcnspirv or native.",
        ),
        click.Option(
            ["--offload-jobs"], metavar="N", help="Run at most N jobs at once; also -parallel-jobs=N."
        ),
        click.Option(
            ["--runtime"],
            type=click.Choice([runtimes.HIP, runtimes.HSA]),
            help="Write an offload bundle (hip), or a bare code object for each target (hsa).",
        ),
        click.Option(["--rocm-path"], type=click.Path(file_okay=False), help="Use the ROCm in this folder."),
        click.Option(["--explain"], is_flag=True, help="Say which shortcuts were taken, and why not others."),
        click.Option(["--verify"], is_flag=True, help="Compile the plain way too, and compare."),
        click.Option(["--trace"], type=click.Path(dir_okay=False), help="Write a timeline for Perfetto."),
        click.Option(
            ["--spirv-bundle-id"],
            type=click.Choice(["both", "runtime", "documented"]),
            help="Which entry IDs SPIR-V gets in a bundle.",
        ),
        click.Option(["--version"], is_flag=True, help="Print clang's version and ours."),
    ]


class Compiling(click.Command):
    """Completes the rest of a command line that compiles."""

    def __init__(self) -> None:
        rest = click.Argument(["words"], nargs=-1, shell_complete=self._complete_word)
        super().__init__("compile", {"ignore_unknown_options": True}, params=[*options(), rest])
        self._before: list[str] = []

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._before = args[-2:]
        return super().parse_args(ctx, args)

    def _complete_word(self, ctx: click.Context, _: click.Parameter, incomplete: str) -> list[CompletionItem]:
        # bash makes three words of --offload-arch=gfx9.
        for option in self.params:
            if self._before == [option.opts[0], "="]:
                return option.shell_complete(ctx, incomplete)
        return [CompletionItem(incomplete, type="file")]
