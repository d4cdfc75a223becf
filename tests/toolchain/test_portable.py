"""The installed portable toolchain, used without the driver."""

import subprocess
from pathlib import Path

import pytest
from oracles import bin_folder

from amdgpu_driver import settings
from amdgpu_driver.toolchain import layouts
from amdgpu_driver.toolchain.discovery import find_toolchain

KERNEL = """
#include <hip/hip_runtime.h>
#include <iostream>
__global__ void root(float* x) { *x = sqrtf(*x); }
int main() {
    int version = 0;
    if (hipRuntimeGetVersion(&version) == hipSuccess) std::cout << version / 10000000;
}
"""
HOST_ONLY = """
#include <hip/hip_runtime_api.h>
int main() { return *hipGetErrorName(hipSuccess) != 'h'; }
"""
SYSTEM = ("/usr/include/", "/usr/lib/", "/lib/", "/lib64/")
GFX90A = ["--no-offload-new-driver", "--offload-arch=gfx90a", "-D__AMDGCN_WAVEFRONT_SIZE=64"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kernel.hip").write_text(KERNEL)
    Path("host.cpp").write_text(HOST_ONLY)


def test_plain_clang_builds_a_program_that_starts_with_no_environment(toolchain):
    run(toolchain.clang, f"--rocm-path={toolchain.root}", *GFX90A, "kernel.hip", *toolchain.link_flags)
    assert run("./a.out", env={"LD_BIND_NOW": "1"}).stdout == "6"


def test_every_tool_starts(toolchain):
    for tool in Path(toolchain.root, "bin").iterdir():
        flavour = ["-flavor", "gnu"] if tool.name == "lld" else []
        assert run(tool, *flavour, "--version").stdout, tool


def test_condas_other_libraries_are_out_of_sight(toolchain):
    headers = {path.name for path in Path(toolchain.hip_include).iterdir()}
    assert headers == {"amd_comgr", "hip", "hipcub", "hsa", "rocprim", "thrust"}
    assert not list(Path(toolchain.runtime).glob("libz*"))
    plan = run(toolchain.clang, *toolchain.clang_flags, *GFX90A, "kernel.hip", "-###").stderr
    for private in ("include", "lib", "bin/../include", "bin/../lib"):
        assert f'{toolchain.root}/lib/llvm/{private}"' not in plan


@pytest.mark.parametrize(
    "mode", ["-xc -c", "-xc++ -E", "-xassembler -c", "-xc -shared", "-xhip -M -nogpuinc"]
)
def test_the_flags_draw_no_warning(toolchain, mode):
    assert run(toolchain.clang, *toolchain.clang_flags, *mode.split(), "/dev/null").stderr == ""


def test_cmake_finds_each_package_and_the_systems_compiler_links_the_runtime(toolchain):
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(demo CXX)
        foreach(package hip hiprtc amd_comgr rocprim hipcub rocthrust)
          find_package(${package} REQUIRED)
        endforeach()
        add_executable(host host.cpp)
        target_link_libraries(host hip::host hiprtc::hiprtc)
        add_library(device OBJECT EXCLUDE_FROM_ALL host.cpp)
        target_link_libraries(device hip::device hip::hipcub roc::rocthrust)
    """)
    cmake = bin_folder("old-cmake") / "cmake"
    run(cmake, "-B", "build", f"-DCMAKE_PREFIX_PATH={toolchain.root}", "-DGPU_TARGETS=gfx90a")
    run(cmake, "--build", "build")
    run("build/host")
    assert "-x hip --offload-arch=gfx90a" in Path("build/CMakeFiles/device.dir/flags.make").read_text()


def test_a_machine_without_cxx_headers_gets_the_sysroot(toolchain, monkeypatch):
    monkeypatch.setitem(layouts.table()["system"], "cxx_headers", [])
    bare = find_toolchain(settings.load())
    done = run(bare.clang, *bare.clang_flags, *GFX90A, "kernel.hip", *bare.link_flags, "-H", "-Wl,--trace")
    assert not [
        line for line in (done.stdout + done.stderr).splitlines() if line.lstrip(". ").startswith(SYSTEM)
    ]
    assert run("./a.out", env={}).stdout == "6"
    assert run(bare.clang, *bare.clang_flags, "-xc", "-c", "/dev/null").stderr == ""
