"""The driver as a compiler: signals, errors and the exit status."""

import os
import signal
import sys
from types import FrameType

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution import jobserver

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _interrupt(number: int, frame: FrameType | None) -> None:
    # The clean-up that this starts must not be interrupted in turn.
    for ending in _ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    raise _Interrupted(number)


def main(words: list[str], command_key: str, shim: str, root: str) -> int:
    make = jobserver.connect(os.environ.get("MAKEFLAGS", ""))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # a daemon that ignores it hands that down
    try:
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, _interrupt)
        if shim == "hipconfig":
            return _be_hipconfig(words, root)
        if shim == "clang-offload-bundler":
            from amdgpu_driver.formats import bundler_job

            bundler_job.run(words)
            return 0
        from amdgpu_driver.pipeline import command

        return command.run(words, command_key, make, shim)
    except _Interrupted as interruption:
        return _end_by(interruption.number)
    except BrokenPipeError:
        return _end_by(signal.SIGPIPE)
    except DriverError as error:
        message, status = str(error), error.exit_status
    except OSError as error:
        message, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 1
    sys.stderr.buffer.write(os.fsencode(f"amdgpu-driver: error: {message}\n"))
    return status


def _be_hipconfig(words: list[str], root: str) -> int:
    from amdgpu_driver import atomic, settings
    from amdgpu_driver.toolchain import discovery, hipconfig

    answer = hipconfig.answer(words, discovery.find_toolchain(settings.load()), root)
    atomic.write_output("-", os.fsencode(answer))
    return 0


def _end_by(number: int) -> int:
    """make and shells tell an interrupted job from a failed one by how it ends."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number
