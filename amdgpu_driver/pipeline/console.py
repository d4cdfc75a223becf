"""Where a command's messages go."""

import os
import sys


class Console:
    """Keeps every message, for the cache and for callers in this process. It may also show them."""

    def __init__(self, *, is_shown: bool) -> None:
        self.messages = b""
        self._is_shown = is_shown

    def write(self, data: bytes) -> None:
        self.messages += data
        if self._is_shown:
            sys.stderr.buffer.write(data)
            sys.stderr.buffer.flush()

    def say(self, text: str) -> None:
        """A line in our own name."""
        self.write(os.fsencode(f"amdgpu-driver: {text}\n"))
