"""`amdgpu-driver cache`: what the cache holds and has saved, and emptying it."""

import json
import os
import time

import click

from amdgpu_driver import settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.reports import terminal
from amdgpu_driver.reuse import eviction, ledger
from amdgpu_driver.reuse.store import Store

# In the order in which a compile asks. Any other stage that has been counted follows.
_STAGES = ("command", "device pass", "host pass", "header", "back end")
_SECONDS_IN_A_DAY = 86400

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("cache")
def command() -> None:
    """Show what the cache holds and has saved, or make it smaller."""


@command.command()
@click.option("--zero", is_flag=True, help="Set the counts to zero after showing them.")
@_json_option
def stats(zero: bool, as_json: bool) -> None:
    """Show the cache's size, its hits and misses by stage, and the CPU time saved."""
    chosen = settings.load()
    folder = Store(chosen.cache_dir).folder
    totals = ledger.read(folder)
    sizes = [entry.size for entry in eviction.entries(folder)]
    counted = sorted(name.rpartition(" ")[0] for name in totals if name.endswith((" hits", " misses")))
    stages = {
        stage: {outcome: totals.get(f"{stage} {outcome}", 0) for outcome in ("hits", "misses")}
        for stage in (*_STAGES, *counted)
    }
    seconds = totals.get(ledger.MILLISECONDS_SAVED, 0) / 1000
    if zero:
        _zero_counts(folder)
    if as_json:
        report = {
            "folder": chosen.cache_dir,
            "enabled": chosen.cache,
            "entries": len(sizes),
            "bytes": sum(sizes),
            "limit": chosen.cache_size,
            "stages": stages,
            "seconds_saved": seconds,
        }
        click.echo(json.dumps(report, indent=2))
        return
    click.echo(f"folder  {terminal.printable(chosen.cache_dir)}{'' if chosen.cache else ' (turned off)'}")
    click.echo(f"size    {_amount(sizes)}, of at most {terminal.size(chosen.cache_size)}")
    click.echo(f"saved   {_duration(seconds)} of CPU time\n")
    rows = [(stage, *counts.values(), _hit_rate(**counts)) for stage, counts in stages.items()]
    click.echo(terminal.table(["stage", ">hits", ">misses", "hit rate"], rows))


@command.command()
@_json_option
def clear(as_json: bool) -> None:
    """Remove every entry and set the counts to zero. Other files in the folder are left alone."""
    store = Store(settings.load().cache_dir)
    removed = eviction.shrink(store.folder, 0)
    _zero_counts(store.folder)
    _report(store, removed, 0, as_json)


@command.command()
@click.option(
    "--max-size", metavar="SIZE", help="Keep at most this much, such as 500M. [default: cache_size]"
)
@click.option(
    "--unused-for",
    metavar="DAYS",
    type=click.FloatRange(min=0),
    help="Also remove what has not been used for this long.",
)
@_json_option
def prune(max_size: str | None, unused_for: float | None, as_json: bool) -> None:
    """Remove what was used least recently until the cache is within its limit."""
    chosen = settings.load({"cache_size": max_size})
    store = Store(chosen.cache_dir)
    unused_since = 0 if unused_for is None else time.time() - unused_for * _SECONDS_IN_A_DAY
    _report(store, eviction.shrink(store.folder, chosen.cache_size, unused_since), chosen.cache_size, as_json)


def _zero_counts(folder: str) -> None:
    ledger.add(folder, [(name, -total) for name, total in ledger.read(folder).items() if name != ledger.SIZE])


def _report(store: Store, removed: list[eviction.Entry], wanted: int, as_json: bool) -> None:
    left = list(eviction.entries(store.folder))
    gone, kept = [entry.size for entry in removed], [entry.size for entry in left]
    # A running build adds entries meanwhile, which is no fault.
    for folder in {os.path.dirname(entry.path) for entry in left} if sum(kept) > wanted else ():
        if not os.access(folder, os.W_OK):
            raise DriverError(f"cannot remove entries from {folder}: it is read-only, or another user's")
    if as_json:
        report = {
            "folder": store.cache_folder,
            "removed_entries": len(gone),
            "removed_bytes": sum(gone),
            "entries": len(kept),
            "bytes": sum(kept),
        }
        click.echo(json.dumps(report, indent=2))
    else:
        click.echo(
            f"removed {_amount(gone)}; {_amount(kept)} left in {terminal.printable(store.cache_folder)}"
        )


def _amount(sizes: list[int]) -> str:
    return f"{terminal.size(sum(sizes))} in {len(sizes)} {'entry' if len(sizes) == 1 else 'entries'}"


def _hit_rate(hits: int, misses: int) -> str | None:
    return f"{hits / (hits + misses):.0%}" if hits + misses else None


def _duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} s"
