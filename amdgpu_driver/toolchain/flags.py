"""The flags that make clang use the parts that were chosen, and no others."""

import os
from collections.abc import Iterator

from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain import components, layouts
from amdgpu_driver.toolchain.hip_amd import ToolchainRequest
from amdgpu_driver.toolchain.layouts import HIP_HEADER, Compiler, Survey


def quietly(*flags: str) -> tuple[str, ...]:
    """Build systems probe with -Werror=unused-command-line-argument."""
    return ("--start-no-unused-arguments", *flags, "--end-no-unused-arguments") if flags else ()


def naming_parts(request: ToolchainRequest, root: str, hip: str | None, bitcode: str | None) -> Iterator[str]:
    """Each part is spelt out, since clang lets HIP_PATH and HIP_DEVICE_LIB_PATH beat --rocm-path."""
    if not request.rocm_path and os.path.isdir(root):
        yield f"--rocm-path={root}"
    if hip and not request.hip_path:
        yield f"--hip-path={hip}"
    if bitcode and not request.device_lib_paths:
        yield f"--rocm-device-lib-path={bitcode}"


def stating_version(survey: Survey, hip: str, version: tuple[int, int]) -> tuple[str, ...]:
    """Without a version file clang assumes HIP 3.5 and leaves out its own device headers."""
    if version == (0, 0) or any(survey.exists(f"{hip}/{name}") for name in layouts.table()["version_files"]):
        return ()
    return ("--hip-version={}.{}".format(*version),)


def against_shadowing(survey: Survey, hip: str, launched: bool) -> tuple[str, ...]:
    """clang searches HIP's headers last, so a distribution's older copy would win."""
    prefixes = layouts.table()["system"]["prefixes"]
    # A launcher must leave an existing build's headers as they were.
    if os.path.realpath(hip) in prefixes or (launched and not components.holds(components.CORE, hip)):
        return ()
    return ("-isystem", f"{hip}/include") if any(survey.folders_with(HIP_HEADER, prefixes)) else ()


def for_newer_clang(survey: Survey, hip: str, compiler: Compiler) -> tuple[str, ...]:
    """clang 23 stopped declaring math functions that HIP 6 calls. The portable root keeps clang 22's list."""
    declarations = f"{hip}/share/for-clang-23"
    return ("-isystem", declarations) if compiler.major >= 23 and survey.exists(declarations) else ()


def for_host_libraries(survey: Survey, compiler: Compiler, settings: Settings) -> tuple[str, ...]:
    survey.note_gcc_installs()
    if not components.holds(components.CORE, compiler.folder) or survey.has_cxx_headers():
        return ()
    sysroot = components.ensure(components.SYSROOT, settings, "this machine has no C++ headers")
    return (f"--config={sysroot}/clang.cfg",)


def for_linking(runtime: str | None, hip: str) -> tuple[str, ...]:
    # The linker and the loader search a distribution's own folders anyway.
    if not runtime or os.path.realpath(hip) == "/usr":
        return ()
    return (f"-L{runtime}", "-Xlinker", "-rpath", "-Xlinker", runtime)


def link_problem(survey: Survey, runtime: str | None, major: int) -> str | None:
    if not runtime or not major or survey.exists(f"{runtime}/libamdhip64.so.{major}"):
        return None
    name = os.path.basename(os.path.realpath(f"{runtime}/libamdhip64.so"))
    if not name.startswith("libamdhip64.so."):  # a development build, whose name tells nothing
        return None
    return (
        f"cannot link: the headers are HIP {major}, but the runtime is {runtime}/{name}, and major versions "
        f"differ in their ABI. Compile with -c and link with ROCm {major}, or name one with --rocm-path."
    )
