"""Installing one component of the portable toolchain: verified, all or nothing, one process at a time."""

import asyncio
import json
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import rattler
import rattler.exceptions
import rich.console
import rich.progress

from amdgpu_driver.errors import DriverError
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain import components, debian, downloads, shaping


def install(name: str, settings: Settings, reason: str = "", *, force: bool = False) -> None:
    """Install a row of toolchains/portable.yaml, unless another process gets there first."""
    if (platform.system(), platform.machine(), platform.libc_ver()[0]) != ("Linux", "x86_64", "glibc"):
        raise DriverError(
            f"the portable toolchain needs x86-64 Linux with glibc, and this is {platform.platform()}. "
            "Install clang and HIP from your distribution, and name them with --rocm-path."
        )
    table = components.table()
    final = Path(components.folder(name))
    failure = final.parent / f".{name}.failed"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        failure_before = _stamp(failure)
        with _only_installer(final.parent / f".{name}.lock"):
            if force or not components.is_installed(name):
                # Twenty drivers behind one dead network wait for it once, and not each in turn.
                if _stamp(failure) not in (failure_before, None):
                    raise downloads.DownloadError(failure.read_text())
                row = table["components"][name]
                size = f"{max(1, components.download_size(row) / 1e6):.0f} MB"
                notice = f"installing {row['what']} in {final} ({size} to download)"
                _notify(f"{reason}; {notice}" if reason else notice)
                try:
                    build(row, table["sources"], settings, final)
                except downloads.DownloadError as error:
                    failure.write_text(str(error))
                    raise
                failure.unlink(missing_ok=True)
    except downloads.DownloadError as error:
        raise DriverError(
            f"{error}\nCheck the network and https_proxy, or name a mirror with the conda_mirror and "
            "debian_mirror settings. What has been downloaded so far is kept."
        ) from None
    except OSError as error:
        raise DriverError(
            f"cannot install in {final.parent}: {error}. Make room or allow writing there, "
            "or point XDG_DATA_HOME at another folder."
        ) from None


def build(row: Mapping[str, Any], sources: Mapping[str, str], settings: Settings, final: Path) -> None:
    """Assemble a component beside `final`, then rename it. The caller holds the lock."""
    # Fixed names, so that the next run sweeps up after a killed one and reuses its downloads.
    work = final.with_name(f".{final.name}.work")
    archives, scratch = work / "downloads", work / "scratch"
    staged = scratch / "root"
    shutil.rmtree(scratch, ignore_errors=True)
    archives.mkdir(parents=True, exist_ok=True)
    staged.mkdir(parents=True)
    try:
        condas, debs = _download(row, sources, settings, archives)
        if condas:
            prefix = row.get("conda_prefix", "")
            _link_condas(condas, staged / prefix, final / prefix, scratch / "packages")
        for deb in debs:
            debian.unpack(deb, staged, row["debian_moves"])
        shaping.shape(staged, row)
        receipt = {"packages": [path.name for path in (*condas, *debs)]}
        (staged / components.RECEIPT).write_text(json.dumps(receipt, indent=1))
        # Before the rename: once that is done, no later run comes to sweep up.
        shutil.rmtree(archives)
        shutil.rmtree(scratch / "packages", ignore_errors=True)
        if final.exists():
            final.rename(scratch / "replaced")
        staged.rename(final)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    shutil.rmtree(work, ignore_errors=True)


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _notify(message: str) -> None:
    print(f"amdgpu-driver: {message}", file=sys.stderr, flush=True)


@contextmanager
def _only_installer(path: Path) -> Iterator[None]:
    lock = filelock.FileLock(path)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        _notify("waiting for another process to install the toolchain")
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        lock.release()


def _download(
    row: Mapping[str, Any], sources: Mapping[str, str], settings: Settings, folder: Path
) -> tuple[list[Path], list[Path]]:
    console = rich.console.Console(stderr=True)
    columns = (rich.progress.BarColumn(), rich.progress.DownloadColumn(), rich.progress.TransferSpeedColumn())
    with rich.progress.Progress(
        *columns, "{task.description}", console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        total = bar.add_task("", total=components.download_size(row))

        def meter(file: str) -> Callable[[int], None]:
            before = bar.tasks[total].completed
            return lambda done: bar.update(total, completed=before + done, description=os.path.basename(file))

        # Debian's first: they are small, and the likelier to fail.
        archive = _debian_archive(sources, settings)
        debs = [
            debian.fetch(debian.Package(**package), archive, folder, meter(package["file"]), _notify)
            for package in row.get("debian", ())
        ]
        condas = []
        for package in row.get("conda", ()):
            condas.append(folder / os.path.basename(package["file"]))
            url = f"{settings.conda_mirror or sources['conda']}/{package['file']}"
            downloads.fetch([url], package["sha256"], str(condas[-1]), meter(package["file"]))
    return condas, debs


def _debian_archive(sources: Mapping[str, str], settings: Settings) -> debian.Archive:
    trusted = settings.debian_mirror or sources["debian"]
    mirrors = [] if settings.debian_mirror else debian.machine_mirrors()
    return debian.Archive(tuple(dict.fromkeys([*mirrors, trusted])), sources["debian_snapshot"], trusted)


def _link_condas(archives: list[Path], prefix: Path, final_prefix: Path, cache: Path) -> None:
    async def link() -> None:
        records = [await rattler.RepoDataRecord.from_package_archive(archive) for archive in archives]
        await rattler.install(
            records,
            prefix,
            cache_dir=cache,
            alternative_target_prefix=final_prefix,
            execute_link_scripts=False,
            show_progress=False,
        )

    try:
        asyncio.run(link())
    except (rattler.exceptions.InstallerError, rattler.exceptions.IoError) as error:
        raise OSError(str(error)) from None
