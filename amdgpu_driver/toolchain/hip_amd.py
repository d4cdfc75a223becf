"""The toolchain for both AMD triples, amdgcn-amd-amdhsa and spirv64-amd-amdhsa."""

from typing import NamedTuple


class ToolchainRequest(NamedTuple):
    """What a command line says about its toolchain."""

    clang: str | None = None  # launcher mode: exactly this compiler
    rocm_path: str | None = None
    hip_path: str | None = None
    device_lib_paths: tuple[str, ...] = ()
    needs_headers: bool = True
    needs_device_libraries: bool = True


class HipAmdToolchain(NamedTuple):
    root: str  # the ROCm-shaped folder
    clang: str  # the C++ driver, normally a clang++
    clang_major: int
    hip_version: tuple[int, int]  # (0, 0) when no headers were needed or found
    # Put before the user's flags, these point clang at the root, headers and device libraries.
    clang_flags: tuple[str, ...]
    # Added when linking a HIP program, so that it finds and starts with the right runtime.
    link_flags: tuple[str, ...]
    hip_include: str  # the folder that holds hip/hip_runtime.h, or ""
    spirv_translator: str | None  # AMD's translator; None means LLVM's SPIR-V back end
    # Every file and folder, present or not, whose change could change this choice.
    consulted: tuple[str, ...]
    device_libraries: str | None = None  # the folder that holds ocml.bc
    runtime: str | None = None  # the folder that holds libamdhip64.so
    link_problem: str | None = None  # why linking a HIP program must be refused
    origin: str = ""  # why this one was chosen, in words
    rejected: tuple[str, ...] = ()  # what was tried before it, each with its fault
