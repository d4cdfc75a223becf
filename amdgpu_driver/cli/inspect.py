"""`amdgpu-driver inspect`."""

import shutil
import sys

import click

from amdgpu_driver.reports import arguments, inspect_json, inspect_text, inventory, patterns


@click.command("inspect")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "-k", "--kernel", "kernels", multiple=True, metavar="PATTERN", help="Only these kernels; * is any text."
)
@click.option(
    "-t", "--target", "targets", multiple=True, callback=arguments.split, help="Only these targets."
)
@click.option("--spilling", is_flag=True, help="Only kernels that spill registers.")
@click.option(
    "--sort", type=click.Choice(patterns.SORT_KEYS), default="name", help="Figures sort worst first."
)
@click.option("-n", "--top", type=click.IntRange(1), metavar="N", help="Only the first N rows of the table.")
@click.option("--wide", is_flag=True, help="Do not cut kernel names to fit the terminal.")
@click.option("--targets-only", is_flag=True, help="List targets and sizes without reading any code.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--html", metavar="PAGE", help="Write a self-contained page.")
@click.option("--disassemble", metavar="KERNEL", help="Print one kernel's machine code.")
def command(
    files: tuple[str, ...],
    kernels: tuple[str, ...],
    targets: tuple[str, ...],
    spilling: bool,
    sort: str,
    top: int | None,
    wide: bool,
    targets_only: bool,
    as_json: bool,
    html: str | None,
    disassemble: str | None,
) -> None:
    """Show the targets and kernels in a bundle, code object, object, library, archive or program."""
    if targets_only and (kernels or spilling or disassemble):
        raise click.UsageError(
            "--targets-only reads no kernels: drop it, or --kernel, --spilling and --disassemble"
        )
    if disassemble and (as_json or html):
        raise click.UsageError("--disassemble prints text: drop --json and --html")
    report = inventory.require_device_code(inventory.read_files(files, kernels=not targets_only), files)
    report = patterns.narrow(report, kernels, targets)
    if disassemble:
        from amdgpu_driver.reports import disassembly

        click.echo(disassembly.disassemble(report, disassemble))
        return
    if report.kernels:
        chosen = (kernel for kernel in report.kernels if kernel.spills or not spilling)
        report = report._replace(kernels=tuple(patterns.in_order(chosen, sort)))
    if html:
        from amdgpu_driver.reports import inspect_html

        arguments.keep_inputs(html, files)
        arguments.write(html, inspect_html.render(report).encode())
    if as_json:
        click.echo(inspect_json.render(report), nl=False)
    elif not html:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() and not wide else None
        click.echo(inspect_text.render(report, width, top))
