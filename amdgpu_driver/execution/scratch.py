"""The private folder that holds one run's intermediate files."""

import fcntl
import os
import time

from amdgpu_driver.errors import DriverError

_PREFIX = "amdgpu-driver-run-"
_SECONDS_TO_TAKE_THE_LOCK = 60


class Scratch:
    """The folder is locked while in use, so a later run can tell what a killed one left behind."""

    def __enter__(self) -> str:
        parent = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
        self._path = os.path.join(parent, _PREFIX + os.urandom(6).hex())
        try:
            os.mkdir(self._path, 0o700)
        except OSError as error:
            raise DriverError(
                f"cannot make a temporary folder in '{parent}': {error.strerror}; "
                "set TMPDIR to a writable folder"
            ) from None
        self._lock = os.open(self._path, os.O_RDONLY)
        _try_to_lock(self._lock)
        _sweep(parent)
        return self._path

    def __exit__(self, *failure: object) -> None:
        _remove(self._path)
        os.close(self._lock)


def _try_to_lock(fd: int) -> bool:
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _sweep(parent: str) -> None:
    try:
        names = [name for name in os.listdir(parent) if name.startswith(_PREFIX)]
    except OSError:
        return
    for name in names:
        path = os.path.join(parent, name)
        try:
            fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            status = os.fstat(fd)
            # An empty folder may be a new one whose owner is about to lock it.
            was_in_use = os.listdir(fd) or time.time() - status.st_mtime > _SECONDS_TO_TAKE_THE_LOCK
            if status.st_uid == os.geteuid() and was_in_use and _try_to_lock(fd):
                _remove(path)
        except OSError:
            pass
        finally:
            os.close(fd)


def _remove(folder: str) -> None:
    """shutil.rmtree would do, but importing shutil takes longer than the rest of this file's work."""
    try:
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _remove(entry.path)
            else:
                os.unlink(entry.path)
        os.rmdir(folder)
    except OSError:
        pass
