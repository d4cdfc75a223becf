"""`amdgpu-driver bundle`."""

import os

import click

from amdgpu_driver import __version__, atomic
from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import bundle, bundler_job, bundler_options, compressed
from amdgpu_driver.reports import arguments, inspect_json, inspect_text, inventory, repacking

_output_option = click.option(
    "-o", "--output", required=True, metavar="FILE", help="The file to write, or -."
)


@click.group("bundle")
def command() -> None:
    """List, extract, create and thin offload bundles."""


@command.command("list")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, as `inspect --json --targets-only` does.")
def list_entries(files: tuple[str, ...], as_json: bool) -> None:
    """Show the device entries of every bundle in the files."""
    report = inventory.require_device_code(inventory.read_files(files, kernels=False), files)
    click.echo(inspect_json.render(report).rstrip() if as_json else inspect_text.render_entries(report))


@command.command()
@click.argument("file")
@click.option("-o", "--output", default=".", metavar="FOLDER", help="Where to write. Default: here.")
@click.option(
    "-t", "--target", "targets", multiple=True, callback=arguments.split, help="Only these targets."
)
@click.option("-f", "--force", is_flag=True, help="Replace files that exist.")
def extract(file: str, output: str, targets: tuple[str, ...], force: bool) -> None:
    """Write each device entry to a file of its own, and print the names."""
    for name, payload in repacking.extracted(file, targets):
        path = os.path.join(output, name)
        if os.path.lexists(path) and not force:
            raise DriverError(f"'{path}' exists: choose another folder with -o, or replace it with --force")
        os.makedirs(output, exist_ok=True)
        atomic.write(path, bytes(payload))  # replaces a symbolic link rather than following it
        click.echo(path)


@command.command()
@click.argument("inputs", nargs=-1, required=True, metavar="[TARGET=]FILE...")
@_output_option
@click.option("--compress", is_flag=True, help="Compress with zstd.")
@click.option("--level", type=click.IntRange(1, 22), default=compressed.DEFAULT_LEVEL, show_default=True)
@click.option(
    "--align", type=click.IntRange(1, 1 << 24), default=bundle.FAT_BINARY_ALIGNMENT, show_default=True
)
@click.option(
    "--spirv-bundle-id",
    "spirv_ids",
    type=click.Choice(bundle.SPIRV_ID_CHOICES),
    default="both",
    show_default=True,
)
def create(
    inputs: tuple[str, ...], output: str, compress: bool, level: int, align: int, spirv_ids: str
) -> None:
    """Make a fat binary out of code objects and SPIR-V, which name their own targets."""
    arguments.keep_inputs(output, [each.partition("=")[2] or each for each in inputs])
    plain = repacking.created(inputs, align, spirv_ids)
    arguments.write(output, compressed.compress(plain, level) if compress else plain)


@command.command()
@click.argument("file")
@click.option(
    "-t",
    "--target",
    "--keep",
    "keep",
    multiple=True,
    required=True,
    callback=arguments.split,
    help="Targets to keep.",
)
@_output_option
def thin(file: str, keep: tuple[str, ...], output: str) -> None:
    """Keep only the entries that the chosen targets need. The output may be FILE itself."""
    arguments.write(output, repacking.thinned(file, keep))


@command.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def bundler(flags: tuple[str, ...]) -> None:
    """Stand in for clang-offload-bundler, with that tool's flags."""
    asked = {flag.lstrip("-") for flag in flags if flag.startswith("-")}
    if not flags or asked & {"h", "help"}:
        click.echo("Usage: amdgpu-driver bundle bundler FLAGS, which are clang-offload-bundler's:")
        click.echo("".join(f"  -{name}=VALUE\n" for name in bundler_options.VALUED), nl=False)
        click.echo("".join(f"  -{name}\n" for name in bundler_options.SWITCHES), nl=False)
        click.echo(f"Types: {', '.join(bundler_options.FILE_TYPES)}")
    elif "version" in asked:
        click.echo(f"clang-offload-bundler shim of amdgpu-driver {__version__}")
    else:
        bundler_job.run(flags, spirv_ids="runtime")
