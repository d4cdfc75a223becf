"""hipconfig's answers."""

import os
import re
from collections.abc import Sequence

from amdgpu_driver import __version__
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

# Each question's spellings, and what it answers.
_QUESTIONS = {
    ("-p", "--path"): "HIP_PATH",
    ("-R", "--rocmpath"): "ROCM_PATH",
    ("-l", "--hipclangpath"): "HIP_CLANG_PATH",
    ("-P", "--platform"): "HIP_PLATFORM",
    ("-c", "--compiler"): "HIP_COMPILER",
    ("-r", "--runtime"): "HIP_RUNTIME",
    ("-C", "--cpp_config"): "CPP_CONFIG",
    ("-v", "--version"): "HIP version",
}
_SWITCHES = {
    ("-f", "--full"): "all of these",
    ("--check",): "whether hipconfig is on PATH",
    ("-n", "--newline"): "end each answer with a newline",
    ("-h", "--help"): "this list",
}


def version(toolchain: HipAmdToolchain) -> str:
    """As M.m.p-hash."""
    if not toolchain.hip_include:
        raise DriverError(f"the toolchain at {toolchain.root} has no HIP headers, and so no HIP version")
    with open(f"{toolchain.hip_include}/hip/hip_version.h", encoding="utf-8", errors="replace") as file:
        parts = dict(re.findall(r'#define HIP_VERSION_(\w+) +"?(\w*)', file.read()))
    return "{}.{}.{}-{}".format(*toolchain.hip_version, parts.get("PATCH", 0), parts.get("GITHASH") or 0)


def variables(toolchain: HipAmdToolchain) -> dict[str, str]:
    platform = os.environ.get("HIP_PLATFORM") or "amd"
    is_nvidia = platform == "nvidia"
    return {
        "HIP_PATH": os.path.dirname(toolchain.hip_include),
        "ROCM_PATH": toolchain.root,
        "HIP_CLANG_PATH": os.path.dirname(toolchain.clang),
        "HIP_PLATFORM": platform,
        "HIP_COMPILER": "nvcc" if is_nvidia else "clang",
        "HIP_RUNTIME": "cuda" if is_nvidia else "rocclr",
    }


def answer(words: Sequence[str], toolchain: HipAmdToolchain, root: str) -> str:
    """`root` holds the shims. Builds that ask where ROCm and clang are get those, and so come back to us."""
    spellings = {spelling: meaning for row, meaning in (_QUESTIONS | _SWITCHES).items() for spelling in row}
    for word in words:
        if word not in spellings:
            raise DriverError(f"hipconfig has no option '{word}'; `hipconfig --help` lists them")
    if "-h" in words or "--help" in words:
        rows = (f"  {', '.join(row):<20} {meaning}\n" for row, meaning in (_QUESTIONS | _SWITCHES).items())
        return f"hipconfig, from amdgpu-driver {__version__}. It prints:\n" + "".join(rows)
    known = variables(toolchain)
    platform = ["NVCC", "NVIDIA"] if known["HIP_PLATFORM"] == "nvidia" else ["HCC", "AMD"]
    values = {
        "HIP version": version(toolchain),
        **known,
        "HIP_PATH": os.environ.get("HIP_PATH") or root,
        "ROCM_PATH": os.environ.get("ROCM_PATH") or root,
        "HIP_CLANG_PATH": os.environ.get("HIP_CLANG_PATH") or f"{root}/llvm/bin",
        "CPP_CONFIG": "".join(f" -D__HIP_PLATFORM_{name}__=" for name in platform)
        + f" -I{toolchain.hip_include}",
    }
    ending = "\n" * ("-n" in words or "--newline" in words)
    text = "".join(values[spellings[word]] + ending for word in words if spellings[word] in values)
    if "-f" in words or "--full" in words or not (text or "--check" in words):
        text += "".join(f"{name}: {value}\n" for name, value in values.items())
    if "--check" in words:
        is_found = any(os.access(f"{folder}/hipconfig", os.X_OK) for folder in os.get_exec_path())
        text += f"check hipconfig in PATH... {'good' if is_found else 'FAIL'}\n"
    return text
