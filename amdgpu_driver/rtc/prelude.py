"""Chooses what is included ahead of a kernel's text.

Text that includes nothing from outside gets hipRTC's own header, which is for devices only and a fifth of
the size of the real ones. It cannot be mixed with those or with the C++ library, so other text gets them.
"""

import os

from amdgpu_driver import atomic
from amdgpu_driver.files import read_file
from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.store import Store, digest
from amdgpu_driver.rtc.request import PRELUDE, PRELUDE_FOLDER, Request
from amdgpu_driver.targets.processors import SPIRV
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

_LIBRARY = "libhiprtc-builtins.so"
_SECTION = b".hipRTC_header"  # the text, then its length in four bytes
_HEADER = "hiprtc_runtime.h"


def library(toolchain: HipAmdToolchain) -> str:
    return os.path.join(toolchain.runtime or toolchain.root, _LIBRARY)


def flags(request: Request, toolchain: HipAmdToolchain, hiprtc_header: str) -> list[str]:
    if request.options.has("-nogpuinc"):
        return []
    common = [*_as_toolchains(PRELUDE_FOLDER), "-include", PRELUDE]
    if not hiprtc_header:
        return common
    major, minor = toolchain.hip_version
    macros = ["-D__HIPCC_RTC__", f"-DHIP_VERSION_MAJOR={major}", f"-DHIP_VERSION_MINOR={minor}"]
    return [*common, *_as_toolchains(os.path.dirname(hiprtc_header)), *macros, "-nogpuinc", "-nostdinc"]


def _as_toolchains(folder: str) -> list[str]:
    """Only headers in clang's own kind of search folder are precompiled."""
    return ["-Xclang", "-internal-isystem", "-Xclang", folder]


def suits_hiprtc_header(request: Request) -> bool:
    scan = source_text.scan(request.text)
    return (
        scan.names <= set(map(os.fsencode, request.headers))
        and not scan.computes_names
        and not request.options.word_starting_with(("-include", "--include", "-imacros"))
        and not request.options.has("-nogpuinc")
        and SPIRV not in request.options.targets  # it was preprocessed for amdgcn
    )


def hiprtc_header(toolchain: HipAmdToolchain, store: Store | None, scratch: str) -> str:
    """Its path; nothing for a toolchain without hipRTC. Precompiling it needs a lasting place."""
    from amdgpu_driver.formats import elf

    sections = []
    if os.path.isfile(library(toolchain)):
        file = elf.read_elf(read_file(library(toolchain)))
        sections = [file.contents(section)[:-4] for section in file.sections if section.name == _SECTION]
    if not (text := b"".join(sections)):
        return ""
    if store:
        path = os.path.join(store.cache_folder, "rtc", digest(text), _HEADER)
        try:
            if not os.path.isfile(path) or read_file(path) != text:
                store.make_folder_for(path)
                atomic.write(path, text, 0o600)
            return path
        except OSError:
            pass  # as elsewhere, a cache that cannot be written costs only time
    atomic.write(os.path.join(scratch, _HEADER), text)
    return os.path.join(scratch, _HEADER)
