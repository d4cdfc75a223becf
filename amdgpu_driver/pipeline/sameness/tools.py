"""The toolchain's programs that a comparison runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats.reading import Bytes

_SYSTEM_ROOT_FLAGS = ("--sysroot=", "--gcc-toolchain=", "--gcc-install-dir=", "-stdlib=")


class Tools:
    def __init__(self, folder: str, flags: Sequence[str]) -> None:
        self._folder = folder
        self._flags = flags
        self._is_system: dict[str, bool] = {}

    def _run(self, program: str, arguments: Sequence[str], data: Bytes) -> subprocess.CompletedProcess[bytes]:
        command = [os.path.join(self._folder, program), *arguments]
        with tempfile.NamedTemporaryFile(prefix="amdgpu-driver-") as file:
            file.write(data)
            file.flush()
            try:
                done = subprocess.run([*command, file.name], capture_output=True, check=False)
            except OSError as error:
                raise DriverError(
                    f"cannot run '{command[0]}', which is needed to compare outputs whose bytes differ: "
                    f"{error.strerror}. Install this toolchain's LLVM tools"
                ) from None
        if done.returncode:
            message = done.stderr.decode(errors="replace").strip()
            raise DriverError(f"'{' '.join(command)}' failed while comparing two outputs:\n{message}")
        return done

    def disassemble(self, code: Bytes) -> str:
        return self._run("llvm-objdump", ["--disassemble", "--disassemble-zeroes"], code).stdout.decode(
            "latin-1"
        )

    def dump_dwarf(self, code: Bytes) -> str:
        return os.fsdecode(self._run("llvm-dwarfdump", ["--debug-info", "--debug-line"], code).stdout)

    def disassemble_ir(self, bitcode: bytes) -> bytes:
        return self._run("llvm-dis", ["-o", "-"], bitcode).stdout

    def assemble(self, assembly: bytes) -> bytes:
        device = re.search(rb'(?m)^\t\.amdgcn_target "amdgcn-amd-amdhsa--(.*)"', assembly)
        target = ["--target=amdgcn-amd-amdhsa", f"-mcpu={device[1].decode()}"] if device else []
        return self._run("clang", [*target, "-c", "-o", "-", "-x", "assembler"], assembly).stdout

    def is_system_file(self, path: str) -> bool:
        """Whether a header is the toolchain's. Everything else is the user's source."""
        if path not in self._is_system:
            self._is_system[path] = os.path.realpath(path).startswith(self._system_folders)
        return self._is_system[path]

    @cached_property
    def _system_folders(self) -> tuple[str, ...]:
        roots = [flag for flag in self._flags if flag.startswith(_SYSTEM_ROOT_FLAGS)]
        listing = os.fsdecode(self._run("clang", [*roots, "-E", "-v", "-x", "c++"], b"").stderr)
        searched = listing.partition("<...> search starts here:\n")[2].partition("End of search list")[0]
        # clang lists CPATH's folders among its own, and those are the user's.
        variables = ("CPATH", "CPLUS_INCLUDE_PATH")
        users = {folder for name in variables for folder in os.environ.get(name, "").split(os.pathsep)}
        folders = [line.strip() for line in searched.splitlines() if line.strip() not in users]
        above = [parent / "include" for parent in Path(self._folder).absolute().parents]
        folders += [str(folder) for folder in above if (folder / "hip").is_dir()]
        return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
