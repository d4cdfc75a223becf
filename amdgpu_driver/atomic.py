"""Writing a file so that readers see all of it or none of it."""

import os

TEMPORARY_MARK = ".tmp-"

# What this process last wrote to each output, once `remember_outputs` has been called.
_outputs: dict[str, bytes] | None = None


def remember_outputs() -> dict[str, bytes]:
    """For the cache, which must not read outputs back: another command may have replaced them."""
    global _outputs
    if _outputs is None:
        _outputs = {}
    return _outputs


def temporary_name(path: str) -> str:
    """A name beside `path` that no other process, on this host or another, will pick."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:64]}{TEMPORARY_MARK}{os.urandom(8).hex()}")


def write(path: str, data: bytes, mode: int = 0o666) -> None:
    """Replace `path` with `data`. `mode` is narrowed by the umask."""
    temporary = temporary_name(path)
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(temporary, path)
    except BaseException:
        try:
            os.unlink(temporary)
        except OSError:
            pass
        raise


def is_stream(path: str) -> bool:
    """Whether the name stands for something that cannot be replaced, removed or read twice."""
    is_descriptor = path == "-" or path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


def write_output(path: str, data: bytes, mode: int = 0o666) -> None:
    """Write a file that the user named: `-` is standard output, and a device or pipe is kept."""
    if _outputs is not None:
        _outputs[path] = data
    if path == "-":
        with open(1, "wb", closefd=False) as stream:
            stream.write(data)
    elif is_stream(path):
        with open(path, "wb") as stream:
            stream.write(data)
    else:
        try:
            write(path, data, mode)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None  # not the temporary name
