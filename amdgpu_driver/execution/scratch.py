"""The private folder that holds one run's intermediate files."""

import fcntl
import os
import zlib

from amdgpu_driver.errors import DriverError

_PREFIX = "amdgpu-driver-run-"


class Scratch:
    """The folder is locked while in use, so a later run can tell what a killed one left behind."""

    def __enter__(self) -> str:
        parent = os.path.abspath(os.environ.get("TMPDIR") or "/tmp")
        # A folder's lock is not seen by another host that shares the file system.
        prefix = f"{_PREFIX}{zlib.crc32(os.fsencode(os.uname().nodename)):08x}"
        try:
            while not self._claim(os.path.join(parent, prefix + os.urandom(6).hex())):
                pass
        except OSError as error:
            raise DriverError(
                f"cannot make a temporary folder in '{parent}': {error.strerror}; "
                "set TMPDIR to a writable folder"
            ) from None
        _sweep(parent, prefix)
        return self._path

    def _claim(self, path: str) -> bool:
        """False when another run swept the new folder away before it was locked."""
        self._path = path
        os.mkdir(path, 0o700)
        try:
            self._lock = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            is_ours = True
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_ours = False
        except OSError:
            pass  # where there are no locks, nothing is swept
        if is_ours and os.path.isdir(path):
            return True
        os.close(self._lock)
        return False

    def __exit__(self, *failure: object) -> None:
        _remove(self._path)
        os.close(self._lock)


def _sweep(parent: str, prefix: str) -> None:
    try:
        names = [name for name in os.listdir(parent) if name.startswith(prefix)]
    except OSError:
        return
    for name in names:
        path = os.path.join(parent, name)
        try:
            fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:
            continue
        try:
            if os.fstat(fd).st_uid == os.geteuid():
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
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
