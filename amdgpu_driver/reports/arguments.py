"""What the inspect, check and bundle commands share in handling their arguments."""

import os
from collections.abc import Iterable

from amdgpu_driver import atomic
from amdgpu_driver.errors import DriverError


def split(_context: object, _parameter: object, values: tuple[str, ...]) -> tuple[str, ...]:
    """A click callback for targets, which may be listed as clang does (,) or as CMake does (;)."""
    return tuple(
        word.strip() for value in values for word in value.replace(";", ",").split(",") if word.strip()
    )


def keep_inputs(output: str, inputs: Iterable[str]) -> None:
    for path in inputs:
        if os.path.isfile(output) and os.path.isfile(path) and os.path.samefile(output, path):
            raise DriverError(f"the output '{output}' is also an input, and would be lost: name another file")


def write(path: str, data: bytes) -> None:
    try:
        atomic.write_output(path, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DriverError(f"cannot write '{path}': {error.strerror}") from None
