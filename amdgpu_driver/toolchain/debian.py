"""Taking files out of Debian packages, on any distribution and without root."""

import email
import io
import lzma
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amdgpu_driver import process
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain import downloads


class Package(NamedTuple):
    file: str  # its path below a mirror's top
    size: int
    sha256: str
    sha1: str  # its name in the snapshot archive
    suite: str

    @property
    def name(self) -> str:
        return os.path.basename(self.file).split("_")[0]


class Archive(NamedTuple):
    mirrors: tuple[str, ...]
    snapshot: str
    # Gives a suite's index. Nothing pinned vouches for that, so it is never a plain-HTTP mirror of apt's.
    trusted: str


def machine_mirrors() -> list[str]:
    """The Debian mirrors that apt is set up with, if this machine has apt."""
    if not shutil.which("apt-get"):
        return []
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main"]
    urls = dict.fromkeys(url.rstrip("/") for url in os.fsdecode(process.run(command).stdout).split())
    return [url for url in urls if url.startswith(("http://", "https://")) and url.endswith("/debian")]


def fetch(
    package: Package,
    archive: Archive,
    folder: Path,
    progress: downloads.Progress,
    notify: Callable[[str], None],
) -> Path:
    """The pinned file from a mirror or the snapshot archive; failing both, the suite's current version."""
    path = folder / os.path.basename(package.file)
    urls = [*(f"{mirror}/{package.file}" for mirror in archive.mirrors), f"{archive.snapshot}/{package.sha1}"]
    try:
        downloads.fetch(urls, package.sha256, str(path), progress)
    except downloads.DownloadError as pinned:
        try:
            file, sha256 = _current_version(package, archive.trusted, folder)
            current = folder / os.path.basename(file)
            downloads.fetch([f"{archive.trusted}/{file}"], sha256, str(current), progress)
        except DriverError as error:
            raise downloads.DownloadError(f"{pinned}\nNor is there a newer version: {error}") from None
        notify(f"{path.name} cannot be had; using {current.name}, which has not been tested with this driver")
        return current
    return path


def _current_version(package: Package, mirror: str, folder: Path) -> tuple[str, str]:
    index = folder / f"{package.suite}-Packages.xz"
    url = f"{mirror}/dists/{package.suite}/main/binary-amd64/Packages.xz"
    downloads.fetch([url], None, str(index))
    try:
        stanzas = lzma.decompress(index.read_bytes()).split(b"\n\n")
    except lzma.LZMAError as error:
        raise DriverError(f"{url} is not a package index ({error})") from None
    for stanza in reversed(stanzas):
        if stanza.startswith(f"Package: {package.name}\n".encode()):
            fields = email.message_from_bytes(stanza)
            if fields["Filename"] and fields["SHA256"]:
                return fields["Filename"], fields["SHA256"]
    raise DriverError(f"{url} does not list {package.name}")


def unpack(deb: Path, destination: Path, moves: Mapping[str, str]) -> None:
    """Write the plain files below each key of `moves` to its value's place in `destination`."""
    try:
        data = next(body for name, body in _ar_members(deb.read_bytes()) if name.startswith(b"data.tar"))
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                source = next((source for source in moves if path.is_relative_to(source)), None)
                if (
                    source
                    and member.isfile()
                    and ".." not in path.parts
                    and (file := archive.extractfile(member))
                ):
                    target = destination / moves[source] / path.relative_to(source)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(file.read())
                    # The package's date, as dpkg gives it: caches distrust a file that is seconds old.
                    os.utime(target, (member.mtime, member.mtime))
    except (StopIteration, ValueError, EOFError, tarfile.TarError, lzma.LZMAError):
        raise DriverError(
            f"{deb.name} is not a Debian package that can be read; try another mirror"
        ) from None


def _ar_members(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    # An 8-byte magic; then per member a 60-byte header (name at 0, decimal size at 48) and even padding.
    offset = 8
    while offset < len(data):
        size = abs(int(data[offset + 48 : offset + 58]))
        yield data[offset : offset + 16], data[offset + 60 : offset + 60 + size]
        offset += 60 + size + size % 2
