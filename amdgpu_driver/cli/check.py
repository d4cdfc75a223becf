"""`amdgpu-driver check`."""

import signal
import sys

import click

from amdgpu_driver.errors import DriverError
from amdgpu_driver.reports import arguments, checking
from amdgpu_driver.reports.check_output import FORMATS
from amdgpu_driver.reports.findings import CannotCheck


class _WithCompilerFlags(click.Command):
    """click would take what follows -- for more files."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["flags"] = tuple(args[end + 1 :])
        return rest


def _reports(_context: object, _parameter: object, values: tuple[str, ...]) -> list[tuple[str, str]]:
    pairs = [value.partition("=")[::2] for value in values]
    for value, (name, path) in zip(values, pairs, strict=True):
        if name not in FORMATS or not path:
            raise click.BadParameter(
                f"'{value}' is not FORMAT=FILE with a format out of {', '.join(FORMATS)}"
            )
    return pairs


@click.command("check", cls=_WithCompilerFlags)
@click.argument("files", nargs=-1, required=True, metavar="FILE... [-- COMPILER FLAGS]")
@click.option(
    "--runs-on", multiple=True, callback=arguments.split, metavar="GPUS", help="GPUs that must find code."
)
@click.option("--budget", metavar="YAML", help="Limits for kernels and targets.")
@click.option("--baseline", metavar="FILE", help="An earlier binary, or its `inspect --json` report.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1e6),
    metavar="PERCENT",
    help="How far registers, LDS and code size may grow over the baseline.",
)
@click.option(
    "--offload-arch",
    "targets",
    multiple=True,
    callback=arguments.split,
    metavar="TARGETS",
    help="What to compile for.",
)
@click.option(
    "-j", "--jobs", type=click.IntRange(1), metavar="N", help="Compiles at once. Default: one per CPU."
)
@click.option(
    "--format", "form", type=click.Choice(list(FORMATS)), default="text", help="Of standard output."
)
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option(
    "--report", "reports", multiple=True, callback=_reports, metavar="FORMAT=FILE", help="Also write a file."
)
def command(
    files: tuple[str, ...],
    runs_on: tuple[str, ...],
    budget: str | None,
    baseline: str | None,
    tolerance: float | None,
    targets: tuple[str, ...],
    jobs: int | None,
    form: str,
    as_json: bool,
    reports: list[tuple[str, str]],
    flags: tuple[str, ...],
) -> None:
    """Guard binaries, sources or a compile_commands.json in CI.

    Exits with 0 when all holds, 1 for a finding, and 2 when it could not check.
    """
    # Unwinding, unlike dying, ends the compiles and removes their files. click would exit with 1 on Ctrl-C.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        for _, path in reports:
            arguments.keep_inputs(path, filter(None, (*files, budget, baseline)))
        checks = checking.run(
            checking.Request(files, runs_on, budget, baseline, tolerance, targets, flags, jobs)
        )
        for name, path in reports:
            arguments.write(path, FORMATS[name](checks).encode())
    except (DriverError, OSError) as error:
        raise CannotCheck(str(error)) from None
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    finally:
        signal.signal(signal.SIGTERM, previous)
    click.echo(FORMATS["json" if as_json else form](checks), nl=False)
    sys.exit(1 if any(check.findings for check in checks) else 0)
