"""The compilers under comparison: the commands and environment with which each builds some units."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain
from benchmarks.timing import Step
from benchmarks.units import Unit
from tests.oracles import bin_folder

OURS, CLANG, PARALLEL_CLANG, CCACHE = "amdgpu-driver", "clang", "parallel clang", "ccache"
UNSHARED, HEADERS_ONLY = "ours, no shared front end", "ours, headers only"
_DISABLED = {UNSHARED: "share", HEADERS_ONLY: "cache,split,share"}

# The macro that the driver gives old HIP headers. It is a header because ccache refuses -Xarch_ flags.
_WAVE_SIZE = """#if !defined(__AMDGCN_WAVEFRONT_SIZE) && !defined(__SPIRV__)
#if !defined(__HIP_DEVICE_COMPILE__) || defined(__GFX8__) || defined(__GFX9__) || defined(BENCHMARK_WAVE64)
#define __AMDGCN_WAVEFRONT_SIZE 64
#else
#define __AMDGCN_WAVEFRONT_SIZE 32
#endif
#endif
"""


class Contender(NamedTuple):
    name: str
    toolchain: HipAmdToolchain
    folder: Path  # its own outputs, temporary files and cache

    @property
    def has_cache(self) -> bool:
        return self.name not in (CLANG, PARALLEL_CLANG)

    @property
    def program(self) -> list[str]:
        if self.name not in (CLANG, PARALLEL_CLANG, CCACHE):
            return [os.path.join(sysconfig.get_path("scripts"), "amdgpu-driver")]
        launcher = [str(bin_folder() / "ccache")] if self.name == CCACHE else []
        return [*launcher, self.toolchain.clang, *self.toolchain.clang_flags, "--no-offload-new-driver"]

    def start_afresh(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        header = self.folder / "wave_size.h"
        header.write_text(_WAVE_SIZE if self.toolchain.hip_version < (7, 0) else "")

    def environment(self) -> dict[str, str]:
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "CCACHE_"))
        }
        cache = str(self.folder / "cache")
        disabled = {"AMDGPU_DRIVER_DISABLE": _DISABLED[self.name]} if self.name in _DISABLED else {}
        return {**inherited, **disabled, "AMDGPU_DRIVER_CACHE_DIR": cache, "CCACHE_DIR": cache}

    def output(self, index: int) -> Path:
        return self.folder / f"{index}.o"

    def steps(self, units: Sequence[Unit]) -> list[Step]:
        steps: list[Step] = []
        for index, unit in enumerate(units):
            whole = Step(unit.directory, (*self._compiler(unit), *_arguments(unit, self.output(index))))
            steps += self._clangs_jobs(whole, len(steps)) if self.name == PARALLEL_CLANG else [whole]
        return steps

    def _compiler(self, unit: Unit) -> list[str]:
        if self.name not in (CLANG, PARALLEL_CLANG, CCACHE):
            return self.program
        wave_size = ["-include", str(self.folder / "wave_size.h")]
        wave_size += ["-DBENCHMARK_WAVE64"] if "-mwavefrontsize64" in unit.flags else []
        return [*self.program, *wave_size]

    def _clangs_jobs(self, whole: Step, first: int) -> list[Step]:
        """The jobs that clang would run in turn, each waiting only for those whose output it reads."""
        listing = subprocess.run(
            [*whole.command, "-###"],
            cwd=whole.directory,
            env={**self.environment(), "TMPDIR": str(self.folder)},
            capture_output=True,
            text=True,
        )
        jobs = [tuple(shlex.split(line)) for line in listing.stderr.splitlines() if line.startswith(' "')]
        if listing.returncode:
            return [whole]  # which fails with clang's own message
        last_user: dict[str, int] = {}
        steps = []
        for number, job in enumerate(jobs, first):
            paths = (word.rpartition("=")[2] for word in job)
            temporaries = [
                path for path in paths if path.startswith(str(self.folder)) and not path.endswith(".h")
            ]
            steps.append(
                Step(
                    whole.directory, job, tuple(last_user[each] for each in temporaries if each in last_user)
                )
            )
            last_user.update(dict.fromkeys(temporaries, number))
        return steps


def _arguments(unit: Unit, output: Path) -> list[str]:
    cuid = f"-cuid={zlib.crc32(bytes(unit.source)):x}"
    targets = [f"--offload-arch={target}" for target in unit.targets]
    return [*unit.flags, *targets, cuid, "-c", str(unit.source), "-o", str(output)]
