"""The toolchain that builds HIP for NVIDIA: a CUDA, and the headers that map HIP onto it."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.settings import Settings
from amdgpu_driver.toolchain import components, layouts

CUDA = "cuda"
HEADERS = "hip-nvidia"
_NVIDIA_HEADER = "include/hip/nvidia_detail/nvidia_hip_runtime.h"


class Cuda(NamedTuple):
    root: str
    version: tuple[int, int]
    include: str
    nvrtc: str | None

    def __str__(self) -> str:
        return "CUDA {}.{} at {}".format(*self.version, self.root)

    def file(self, name: str, survey: layouts.Survey) -> str | None:
        path = os.path.join(self.root, name)
        return path if survey.exists(path) else None


class HipNvidiaToolchain(NamedTuple):
    cuda: Cuda
    nvcc: str
    hip_include: str
    hip_version: tuple[int, int]
    consulted: tuple[str, ...]  # every path, present or not, that had a part in choosing it

    def __str__(self) -> str:
        return "{}, with the headers of HIP {}.{} at {}".format(
            self.cuda, *self.hip_version, self.hip_include
        )


def find_toolchain(
    settings: Settings, cuda_path: str | None = None, hip_path: str | None = None
) -> HipNvidiaToolchain:
    """The first CUDA that the headers fit. One that the user named is used, or it is an error."""
    survey = layouts.Survey()
    hip = _hip_root(survey, settings, hip_path)
    version = survey.hip_version(hip)
    too_new = []
    for cuda, nvcc in find_cudas(survey, "nvcc", lambda cuda: cuda.file("bin/nvcc", survey), cuda_path):
        if version[0] >= _oldest_hip(cuda):
            return HipNvidiaToolchain(
                cuda, nvcc, os.path.join(hip, "include"), version, tuple(survey.consulted)
            )
        too_new.append(cuda)
    cuda = too_new[0]
    named = _named_cuda(cuda_path)
    raise DriverError(
        f"the headers of HIP {version[0]}.{version[1]} at {hip} do not compile with {cuda}, which needs HIP "
        f"{_oldest_hip(cuda)} or newer. "
        + (f"Leave out {named[1]} and run" if named else "Run")
        + f" `amdgpu-driver toolchain install {CUDA}` for one that fits, or name newer headers with HIP_PATH"
    )


def find_cuda_file(name: str, cuda_path: str | None = None) -> str:
    """`name` is a path below CUDA's root."""
    survey = layouts.Survey()
    return next(find_cudas(survey, name, lambda cuda: cuda.file(name, survey), cuda_path))[1]


def find_cudas(
    survey: layouts.Survey, what: str, part_of: Callable[[Cuda], str | None], cuda_path: str | None = None
) -> Iterator[tuple[Cuda, str]]:
    """Each CUDA that has a part, with that part's path, best first. None at all is an error."""
    named = _named_cuda(cuda_path)
    is_found = False
    for root in [named[0]] if named else _usual_cuda_roots(survey):
        if (cuda := _cuda_at(survey, root)) and (part := part_of(cuda)):
            is_found = True
            yield cuda, part
    if is_found:
        return
    if named:
        raise DriverError(f"{named[0]} ({named[1]}) is not a CUDA with {what}. Correct it, or leave it out")
    root = components.require(CUDA, f"building for NVIDIA needs {what}")
    raise DriverError(f"{root} has no {what}. `amdgpu-driver toolchain install --force {CUDA}` restores it")


def _table() -> Any:
    return layouts.table()["nvidia"]


def _oldest_hip(cuda: Cuda) -> int:
    needs = _table()["oldest_hip_for_cuda"].items()
    return max((int(hip) for since, hip in needs if cuda.version[0] >= int(since)), default=0)


def _named_cuda(cuda_path: str | None) -> tuple[str, str] | None:
    """Its root, and what named it."""
    choices = ((cuda_path, "--cuda-path"), (os.environ.get("CUDA_PATH"), "CUDA_PATH"))
    return next(((os.path.abspath(path), by) for path, by in choices if path), None)


def _usual_cuda_roots(survey: layouts.Survey) -> Iterator[str]:
    if survey.exists(os.path.join(components.folder(CUDA), components.RECEIPT)):
        yield components.folder(CUDA)
    # Images and modules set this for other tools, so it is a hint and not a demand.
    yield from map(os.path.abspath, filter(None, [os.environ.get("CUDA_HOME")]))
    for nvcc in survey.on_path("nvcc"):
        yield os.path.dirname(os.path.dirname(os.path.realpath(nvcc)))
    sites = [site for site in sys.path if site.endswith("-packages")]
    for pattern in _table()["cuda_roots"]:
        for path in dict.fromkeys(pattern.format(site=site) for site in sites or [""]):
            yield from survey.expand(path)


def _cuda_at(survey: layouts.Survey, root: str) -> Cuda | None:
    patterns = [pattern.format(root=root) for pattern in _table()["cuda_prefixes"]]
    for prefix in survey.folders_with("include/cuda_runtime_api.h", patterns):
        with open(f"{prefix}/include/cuda_runtime_api.h", "rb") as file:
            stated = re.search(rb"#define\s+CUDART_VERSION\s+(\d+)", file.read(1 << 16))
        if stated:
            names = {"prefix": prefix, "machine": os.uname().machine}
            libraries = (path for each in _table()["nvrtc"] for path in survey.expand(each.format_map(names)))
            number = int(stated[1])
            return Cuda(
                root, (number // 1000, number % 1000 // 10), f"{prefix}/include", next(libraries, None)
            )
    return None


def _hip_root(survey: layouts.Survey, settings: Settings, hip_path: str | None) -> str:
    for root, by in ((hip_path, "--hip-path"), (os.environ.get("HIP_PATH"), "HIP_PATH")):
        if root and not survey.exists(os.path.join(root, _NVIDIA_HEADER)):
            raise DriverError(
                f"{root} ({by}) has no {_NVIDIA_HEADER}. Install AMD's hip-runtime-nvidia package there, "
                f"or leave out {by} to get the portable headers"
            )
        if root:
            return os.path.abspath(root)
    roots = [*filter(None, [os.environ.get("ROCM_PATH")]), *_table()["hip_roots"]]
    found = None if settings.toolchain else next(survey.folders_with(_NVIDIA_HEADER, roots), None)
    return found or components.ensure(HEADERS, settings, "no HIP headers for NVIDIA were found")
