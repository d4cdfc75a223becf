"""A client of GNU make's jobserver: a pipe of tokens, one for each job beyond the first."""

import os
import re
import stat


class Jobserver:
    """With no descriptors it is a broken one, which never has a token."""

    def __init__(self, reader: int | None = None, writer: int | None = None) -> None:
        self.reader, self._writer = reader, writer

    def take(self) -> bytes:
        """A token, or nothing when none is free."""
        if self.reader is None:
            return b""
        try:
            token = os.read(self.reader, 1)
        except BlockingIOError:
            return b""
        if not token:  # make has gone
            self.reader = None
        return token

    def give_back(self, token: bytes) -> None:
        try:
            if self._writer is not None:
                os.write(self._writer, token)
        except BrokenPipeError:
            pass


def connect(makeflags: str) -> Jobserver | None:
    """None when there is no jobserver. Call it before opening files: make may name closed descriptors."""
    found = re.findall(r"--jobserver-(?:auth|fds)=((?:\\.|\S)+)", makeflags.partition(" -- ")[0])
    if not found:
        return None
    address = re.sub(r"\\(.)", r"\1", found[-1])
    if address.startswith("fifo:"):
        reading = writing = address.removeprefix("fifo:")
    else:
        # Opened anew, because O_NONBLOCK on the inherited descriptor would change it for make too.
        reading, _, writing = (f"/proc/self/fd/{number}" for number in address.partition(","))
    try:
        ends = os.stat(reading), os.stat(writing)
        if not (stat.S_ISFIFO(ends[0].st_mode) and os.path.samestat(*ends)):
            return Jobserver()
        return Jobserver(os.open(reading, os.O_RDONLY | os.O_NONBLOCK), os.open(writing, os.O_WRONLY))
    except OSError:
        return Jobserver()
