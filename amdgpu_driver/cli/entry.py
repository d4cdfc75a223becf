"""The entry point. It imports late: a cache hit must cost little more than Python's own start."""

import os
import sys

# Each has a module of the same name in this package, with a click `command`.
COMMANDS = (
    "bundle",
    "cache",
    "check",
    "completion",
    "config",
    "devices",
    "doctor",
    "inspect",
    "run",
    "targets",
    "toolchain",
)


def main() -> None:
    words = sys.argv[1:]
    if not words or words[0] in COMMANDS or words in (["-h"], ["--help"]):
        from amdgpu_driver.cli.app import app

        app(words, prog_name="amdgpu-driver")
    _run(words)


def shim(name: str, root: str) -> None:
    """Where the programs that `toolchain shims` puts in `root` start."""
    if not os.environ.get("ROCM_PATH"):
        os.environ["ROCM_PATH"] = root  # as hipcc takes the ROCm around it
    _run(sys.argv[1:], name, root)


def _run(words: list[str], shim: str = "", root: str = "") -> None:
    # A closed stream, as after `2>&-`, would otherwise be taken over by the next file that we open.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(getattr(sys, name).fileno(), True)
    try:
        status = _compile(words, shim, root)
    except KeyboardInterrupt:
        status = 130
    sys.stderr.flush()
    os._exit(status)  # everything is written, and Python's own clean-up would take milliseconds


def _compile(words: list[str], shim: str, root: str) -> int:
    from amdgpu_driver import locations
    from amdgpu_driver.reuse import command_cache
    from amdgpu_driver.reuse.store import Store

    key = command_cache.key([shim, *words])
    if not locations.cache_is_disabled_by_environment() and command_cache.replay(
        Store(locations.cache_folder()), key
    ):
        return 0
    import gc

    gc.disable()  # a run is short and makes few cycles
    from amdgpu_driver.cli import compile

    return compile.main(words, key, shim, root)
