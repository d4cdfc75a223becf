"""Fetching a file whose checksum is known."""

import hashlib
import http.client
import os
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable

from amdgpu_driver import __version__
from amdgpu_driver.errors import DriverError

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 60

# Told how many bytes of the current file have arrived.
Progress = Callable[[int], None]


class DownloadError(DriverError):
    """No address gave the file."""


def fetch(urls: Iterable[str], sha256: str | None, path: str, progress: Progress = lambda done: None) -> None:
    """Leave at `path` the file from the first address that has it. A good copy there is kept."""
    if sha256 and os.path.exists(path) and _sha256(path) == sha256:
        progress(os.path.getsize(path))
        return
    faults = []
    for url in urls:
        fault = _try_address(url, path, progress)
        if not fault and sha256 and (actual := _sha256(path)) != sha256:
            fault = f"its SHA-256 is {actual}, not {sha256}"
        if not fault:
            return
        faults.append(f"\n  {url}: {fault}")
    if os.path.exists(path):
        os.unlink(path)
    raise DownloadError(f"cannot download {os.path.basename(path)}:{''.join(faults)}")


def _try_address(url: str, path: str, progress: Progress) -> str | None:
    """What went wrong, if anything. Only a busy server or a broken transfer is worth another try."""
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt / 2)
        try:
            _copy(url, path, progress)
        except urllib.error.HTTPError as error:
            error.close()
            fault = f"HTTP {error.code} {error.reason}"
            if error.code < 500 and error.code != 429:
                break
        except urllib.error.URLError as error:
            return str(error.reason)
        except (ValueError, http.client.InvalidURL) as error:
            return str(error)
        except (http.client.HTTPException, ConnectionError, TimeoutError, ssl.SSLError) as error:
            fault = f"the transfer broke off ({error})"
        else:
            return None
    return fault


def _copy(url: str, path: str, progress: Progress) -> None:
    request = urllib.request.Request(url, headers={"User-Agent": f"amdgpu-driver/{__version__}"})
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response, open(path, "wb") as file:
        while block := response.read(1 << 18):
            file.write(block)
            progress(file.tell())
        if file.tell() < int(response.headers.get("Content-Length", 0)):
            raise ConnectionError(f"after {file.tell()} bytes")


def _sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
