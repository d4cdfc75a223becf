"""Whole commands that were run before, answered without asking clang anything.

Python's own start is most of the time that a hit takes, so this module imports next to nothing.
"""

import os

from amdgpu_driver import __version__, atomic
from amdgpu_driver.reuse import ledger
from amdgpu_driver.reuse.facts import Checker
from amdgpu_driver.reuse.store import Store, join_words, key_of, split_words

STAGE = "command"

# Every variable that clang, nvcc, their tools, the loader or this driver reads starts with one of these.
_VARIABLES = (
    *(b"AMD", b"HIP", b"ROCM", b"HCC_", b"HSA_", b"DEVICE_LIB_PATH", b"CUDA", b"NVCC", b"CONDA_PREFIX"),
    *(b"CLANG", b"CCC_", b"CC_", b"LLVM", b"LLD", b"LD_", b"OFFLOAD_", b"COMPRESSED_", b"RC_DEBUG", b"GCC_"),
    *(b"CPATH", b"C_INCLUDE", b"CPLUS_", b"OBJC", b"COMPILER_PATH", b"LIBRARY_PATH", b"SOURCE_DATE_EPOCH"),
    *(b"PATH", b"PWD", b"HOME", b"XDG_CONFIG", b"XDG_DATA", b"XDG_CACHE", b"SDKROOT", b"SPACK"),
    *(b"INCLUDES", b"SYSTEM_INCLUDES", b"CICC", b"NVVM", b"OPENCC", b"PTXAS", b"DEPENDENCIES_", b"SUNPRO_"),
    *(b"LANG", b"LC_"),
)
_TERMINAL_VARIABLES = ("TERM", "COLUMNS", "NO_COLOR")


def key(words: list[str]) -> str:
    variables = sorted(
        [name + b"=" + value for name, value in os.environb.items() if name.startswith(_VARIABLES)]
    )
    terminal = [os.environ.get(name, "") for name in _TERMINAL_VARIABLES] if os.isatty(2) else []
    try:
        folder = os.getcwdb()
    except OSError:
        folder = b""  # deleted; the full run says so
    return key_of(STAGE, __version__, __file__, folder, join_words(words), join_words(terminal), *variables)


def replay(store: Store, command_key: str) -> bool:
    """Writes the command's outputs and messages, if nothing that it read has changed."""
    fields = store.get(command_key)
    if fields is None:
        return False
    root, evidence, milliseconds, messages, paths, blobs = fields
    if Checker(store, root).change(split_words(evidence)):
        return False
    contents = [store.get_blob(blob) for blob in split_words(blobs)]
    try:
        for path, data in zip(split_words(paths), contents, strict=True):
            if data is None:
                return False
            atomic.write_output(path, data)
        if messages:
            with open(2, "wb", closefd=False) as stream:
                stream.write(messages)
    except OSError:
        return False  # the full run reports it
    store.count(f"{STAGE} hits")
    store.count(ledger.MILLISECONDS_SAVED, int(milliseconds))
    store.close()
    return True


def record(
    store: Store,
    command_key: str,
    root: str,
    evidence: list[str],
    seconds: float,
    messages: bytes,
    outputs: dict[str, bytes],
) -> None:
    blobs = [store.put_blob(data) for data in outputs.values()]
    fields = [os.fsencode(root), join_words(evidence), b"%d" % (seconds * 1000), messages]
    store.put(command_key, [*fields, join_words(list(outputs)), join_words(blobs)])
