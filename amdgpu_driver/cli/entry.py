"""The entry point. It imports late: a cache hit must cost little more than Python's own start."""

import os
import sys

# Each has a module of the same name in this package, with a click `command`.
COMMANDS = (
    "bundle",
    "cache",
    "check",
    "config",
    "doctor",
    "inspect",
    "targets",
    "toolchain",
)


def main() -> None:
    arguments = sys.argv[1:]
    from amdgpu_driver.cli.app import app

    app(arguments, prog_name=os.path.basename("amdgpu-driver"))
