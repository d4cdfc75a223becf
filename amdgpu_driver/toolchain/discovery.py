"""Choosing a toolchain: what the user named, else the first complete ROCm, else the portable one."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.settings import PORTABLE, Settings
from amdgpu_driver.toolchain import components, flags, layouts
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain, ToolchainRequest
from amdgpu_driver.toolchain.layouts import HIP_HEADER, Compiler

__all__ = ["ToolchainRequest", "find_toolchain"]

_TRANSLATOR = "amd-llvm-spirv"
_DEVICE_LIBRARY = "ocml.bc"


class _Named(NamedTuple):
    path: str
    by: str  # the flag, variable or setting

    def __str__(self) -> str:
        return f"{self.path} ({self.by})"


class _Unusable(Exception):
    """What is wrong with one root."""


def find_toolchain(settings: Settings, request: ToolchainRequest = ToolchainRequest()) -> HipAmdToolchain:  # noqa: B008
    """The toolchain for one command, installed first if it has to be the portable one."""
    return _Search(settings, request).run()


class _Search:
    """One search. Parts that the user named are checked first and then hold for whichever root is tried."""

    def __init__(self, settings: Settings, request: ToolchainRequest) -> None:
        self.settings = settings
        self.request = request
        self.survey = layouts.Survey()
        self.rejected: list[str] = []
        self.launched = self._launched_compiler()
        self.compiler = self.launched or self._named_compiler()
        self.hip = _first(_flag(request.hip_path, "--hip-path"), self._variable("hip"))
        # Like clang, take the last of several.
        last = request.device_lib_paths[-1] if request.device_lib_paths else None
        self.bitcode = _first(_flag(last, "--rocm-device-lib-path"), self._variable("device_libraries"))
        if self.hip and request.needs_headers:
            self._require(self.hip, HIP_HEADER)
        if self.bitcode and request.needs_device_libraries and not request.device_lib_paths:
            self._require(self.bitcode, _DEVICE_LIBRARY)

    def run(self) -> HipAmdToolchain:
        if named := self._named_root():
            return self._insist_on(named)
        if self.settings.toolchain == PORTABLE:
            return self._portable(
                f"the toolchain setting is 'portable' ({self.settings.origins['toolchain']})"
            )
        for root in self._usual_roots():
            try:
                return self._assemble(root, f"the first complete install; {root.by}", complete=True)
            except _Unusable as fault:
                self.rejected.append(f"{root}: {fault}")
        return self._portable("no working ROCm was found")

    # What the user named

    def _variable(self, part: str) -> _Named | None:
        # The toolchain setting names a whole toolchain, so a ROCm module loaded in the shell stays out.
        if self.request.rocm_path or not self.settings.toolchain:
            for name in layouts.table()["variables"][part]:
                if value := os.environ.get(name):
                    return _Named(os.path.abspath(value), name)
        return None

    def _require(self, named: _Named, name: str) -> None:
        if not self.survey.exists(os.path.join(named.path, name)):
            raise DriverError(f"{named} has no {name}. Correct {named.by}, or leave it out.")

    def _launched_compiler(self) -> Compiler | None:
        name = self.request.clang
        if not name:
            return None
        path = os.path.abspath(name) if "/" in name else next(self.survey.on_path(name), None)
        if not path or not os.path.isfile(path) or not os.access(path, os.X_OK):
            raise DriverError(f"the compiler '{name}' is not a program that can be run. Name a clang++.")
        return self.survey.compiler(path)

    def _named_compiler(self) -> Compiler | None:
        named = self._variable("clang")
        if not named:
            return None
        self._require(named, "clang++")
        compiler = self.survey.compiler(os.path.join(named.path, "clang++"))
        if compiler and (fault := _too_old(compiler)):
            raise DriverError(f"{fault}. Correct {named.by}, or leave it out.")
        return compiler

    def _named_root(self) -> _Named | None:
        setting = None if self.settings.toolchain == PORTABLE else self.settings.toolchain
        return _first(
            _flag(self.request.rocm_path, "--rocm-path"),
            _flag(setting, f"the toolchain setting, {self.settings.origins['toolchain']}"),
            self._variable("root"),
        )

    def _insist_on(self, root: _Named) -> HipAmdToolchain:
        try:
            return self._assemble(root, f"named by {root.by}", complete=False)
        except _Unusable as fault:
            raise DriverError(
                f"the toolchain at {root} cannot be used: {fault}. Repair it, or name a part that is "
                "elsewhere (--hip-path, --rocm-device-lib-path, HIP_CLANG_PATH), or name no toolchain "
                "to get the portable one."
            ) from None

    # What the machine has

    def _usual_roots(self) -> Iterator[_Named]:
        seen = set()
        for root in self._candidates():
            if root.path not in seen:
                seen.add(root.path)
                yield root

    def _candidates(self) -> Iterator[_Named]:
        if self.hip:
            yield self.hip
        if self.compiler:
            prefix = os.path.dirname(self.compiler.folder)
            yield _Named(prefix.removesuffix("/llvm").removesuffix("/lib") or "/", "around the compiler")
        for row in layouts.table()["roots"]:
            if "variable" in row:
                paths: Iterable[str] = filter(None, [os.environ.get(row["variable"])])
            elif "program" in row:
                real = map(os.path.realpath, self.survey.on_path(row["program"]))
                paths = (os.path.dirname(os.path.dirname(path)) for path in real)
            elif "package" in row:
                paths = (
                    os.path.join(site, row["package"]) for site in sys.path if site.endswith("-packages")
                )
            else:
                paths = self.survey.expand(row["path"])
            yield from (_Named(path, row["name"]) for path in paths)

    def _portable(self, reason: str) -> HipAmdToolchain:
        wanted = not self.compiler or self.request.needs_headers or self.request.needs_device_libraries
        if wanted:
            components.ensure(components.CORE, self.settings, reason)
        root = _Named(components.folder(components.CORE), "the portable toolchain")
        try:
            return self._assemble(root, f"the portable toolchain, as {reason}", complete=False)
        except _Unusable as fault:
            raise DriverError(
                f"cannot compile with {root}: {fault}. `amdgpu-driver toolchain install --force` restores it."
            ) from None

    # One root

    def _assemble(self, root: _Named, origin: str, *, complete: bool) -> HipAmdToolchain:
        """`complete` asks for every part whatever this command needs, so that a build uses one toolchain."""
        hip = self.hip.path if self.hip else root.path
        has_headers = self.survey.exists(os.path.join(hip, HIP_HEADER))
        if not has_headers and (complete or self.request.needs_headers):
            raise _Unusable(f"it has no {HIP_HEADER}" if os.path.isdir(hip) else "there is no such folder")
        version = self.survey.hip_version(hip) if has_headers else (0, 0)
        oldest = layouts.table()["oldest"]["hip"]
        if complete and not (self.hip or self.launched) and version[0] < oldest:
            raise _Unusable(f"its HIP {version[0]}.{version[1]} is older than {oldest}.0")
        needs_device = complete or self.request.needs_device_libraries
        compiler, bitcode = self._compiler_and_libraries(root.path, needs_device)
        runtime = next(self.survey.folders_with("libamdhip64.so", layouts.places("runtime", hip)), None)
        translators = self.survey.folders_with(_TRANSLATOR, [compiler.folder])
        translator = next((os.path.join(folder, _TRANSLATOR) for folder in translators), None)
        clang_flags = flags.quietly(
            *flags.naming_parts(self.request, root.path, hip if has_headers else None, bitcode),
            *(flags.against_shadowing(self.survey, hip, bool(self.launched)) if has_headers else ()),
            *flags.stating_version(self.survey, hip, version),
            *flags.for_newer_clang(self.survey, hip, compiler),
            *flags.for_host_libraries(self.survey, compiler, self.settings),
        )
        link_problem = flags.link_problem(self.survey, runtime, version[0])
        return HipAmdToolchain(
            root=root.path,
            clang=compiler.path,
            clang_major=compiler.major,
            hip_version=version,
            clang_flags=clang_flags,
            link_flags=flags.for_linking(runtime, hip),
            hip_include=os.path.join(hip, "include") if has_headers else "",
            spirv_translator=translator,
            consulted=tuple(self.survey.consulted),
            device_libraries=bitcode,
            runtime=runtime,
            link_problem=link_problem,
            origin=origin,
            rejected=tuple(self.rejected),
        )

    def _compiler_and_libraries(self, root: str, needs_device: bool) -> tuple[Compiler, str | None]:
        """The newest clang that has what it needs: Debian packages the libraries for only one of several."""
        faults = []
        usable: list[tuple[Compiler, str | None]] = []  # enough for a command without device code
        for compiler in (
            [self.compiler] if self.compiler else self.survey.compilers(layouts.places("clang", root))
        ):
            fault = None if self.compiler else _too_old(compiler)
            bitcode = self._device_libraries(root, compiler)
            if fault:
                faults.append(fault)
            elif not bitcode:
                faults.append(f"it has no device libraries (amdgcn/bitcode/{_DEVICE_LIBRARY})")
                usable.append((compiler, bitcode))
            elif not self.compiler and not self._has_lld(compiler):
                faults.append(f"there is no lld beside {compiler.path} or on PATH")
                usable.append((compiler, bitcode))
            else:
                return compiler, bitcode
        if usable and not needs_device:
            return usable[0]
        if not os.path.isdir(root):
            raise _Unusable("there is no such folder")
        raise _Unusable(faults[0] if faults else "it has no clang++")

    def _has_lld(self, compiler: Compiler) -> bool:
        return self.survey.exists(os.path.join(compiler.folder, "lld")) or any(self.survey.on_path("lld"))

    def _device_libraries(self, root: str, compiler: Compiler) -> str | None:
        if self.bitcode:
            return self.bitcode.path
        return next(
            self.survey.folders_with(_DEVICE_LIBRARY, layouts.places("device_libraries", root, compiler)),
            None,
        )


def _too_old(compiler: Compiler) -> str | None:
    oldest = layouts.table()["oldest"]["clang"]
    if compiler.major >= oldest:
        return None
    return f"{compiler.path} is clang {compiler.major}, and {oldest} or newer is needed"


def _flag(value: str | None, by: str) -> _Named | None:
    return _Named(os.path.abspath(value), by) if value else None


def _first(*choices: _Named | None) -> _Named | None:
    return next(filter(None, choices), None)
