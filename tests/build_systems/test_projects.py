"""The projects in examples/, built by the real tools."""

import pytest
from building import code_objects, path_with
from compiling import DRIVER, run
from oracles import bin_folder


def assert_follows_the_device_only_header(toolchain, project, build, program):
    """`build` has run once. The edit reaches the program only if the dependency file lists gain.h."""
    assert run(program).stdout.startswith("scale: ")
    before, stamp = code_objects(toolchain, program), program.stat().st_mtime_ns
    build()
    assert program.stat().st_mtime_ns == stamp
    (project / "gain.h").write_text("#define GAIN 7.0f\n")
    build()
    after = code_objects(toolchain, program)
    assert after.keys() == before.keys()
    assert all(after[target] != before[target] for target in before)
    return set(after)


def test_make(toolchain, examples, build_tools):
    project = examples / "library"

    def build():
        words = ["-j2", "HIPCXX=amdgpu-driver", "GPU_TARGETS=gfx90a,gfx1100"]
        assert run(build_tools / "make", *words, cwd=project).stderr == ""

    build()
    targets = assert_follows_the_device_only_header(toolchain, project, build, project / "scale")
    assert targets == {"gfx90a", "gfx1100"}


def test_make_with_relocatable_device_code(toolchain, examples, build_tools):
    run(build_tools / "make", "-j2", cwd=examples / "relocatable")
    assert run(examples / "relocatable/evaluate").stdout.startswith("evaluate: ")
    assert b"evaluate" in code_objects(toolchain, examples / "relocatable/evaluate")["gfx90a"]


@pytest.mark.parametrize(
    ("tools", "generator"),
    [
        ("old-cmake", "Unix Makefiles"),
        ("old-cmake", "Ninja"),
        ("build-tools", "Unix Makefiles"),
        ("build-tools", "Ninja"),
    ],
)
def test_cmake(toolchain, examples, build_tools, tools, generator):
    cmake, env = bin_folder(tools) / "cmake", path_with(build_tools)
    project, folder = examples / "library", examples / "build"
    options = ["-DCMAKE_HIP_COMPILER=amdgpu-driver", "-DCMAKE_HIP_ARCHITECTURES=gfx90a"]
    configured = run(cmake, "-S", project, "-B", folder, "-G", generator, *options, env=env)
    assert f"The HIP compiler identification is Clang {toolchain.clang_major}." in configured.stdout
    assert "Detecting HIP compiler ABI info - done" in configured.stdout

    def build():
        run(cmake, "--build", folder, "-j2", env=env)

    build()
    assert assert_follows_the_device_only_header(toolchain, project, build, folder / "scale") == {"gfx90a"}


def test_cmake_with_us_as_the_launcher_of_a_real_clang(toolchain, examples, build_tools):
    env, folder = path_with(build_tools), examples / "build"
    options = [
        f"-DCMAKE_HIP_COMPILER={toolchain.clang}",
        f"-DCMAKE_HIP_FLAGS=--rocm-path={toolchain.root} -D__AMDGCN_WAVEFRONT_SIZE=64",
        f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={toolchain.root}",
        "-DCMAKE_HIP_ARCHITECTURES=gfx90a",
        "-DCMAKE_HIP_COMPILER_LAUNCHER=amdgpu-driver",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=amdgpu-driver",
        "-DBUILD_SHARED_LIBS=ON",
        f"-DCMAKE_BUILD_RPATH={toolchain.runtime}",
    ]
    run("cmake", "-S", examples / "library", "-B", folder, "-G", "Ninja", *options, env=env)
    run("cmake", "--build", folder, env=env)
    assert run(folder / "scale").stdout.startswith("scale: ")
    assert set(code_objects(toolchain, folder / "libscale_kernels.so")) == {"gfx90a"}
    # clang by itself would not have listed it.
    assert "gain.h" in run("ninja", "-C", folder, "-t", "deps", env=env).stdout


@pytest.mark.parametrize(("tools", "compiler"), [("build-tools", "hipcc"), ("old-cmake", DRIVER)])
def test_find_package_hip(toolchain, examples, build_tools, shims, tools, compiler):
    cmake, env, folder = (
        bin_folder(tools) / "cmake",
        path_with(build_tools, shims / "bin"),
        examples / "build",
    )
    root = run("hipconfig", "-R", env=env).stdout
    options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_PREFIX_PATH={root}", "-DGPU_TARGETS=gfx1100"]
    run(cmake, "-S", examples / "find-hip", "-B", folder, "-G", "Ninja", *options, env=env)
    run(cmake, "--build", folder, env=env)
    assert run(folder / "saxpy").stdout.startswith("saxpy: ")
    assert run(folder / "count_gpus").stdout.startswith("GPUs: ")
    assert set(code_objects(toolchain, folder / "saxpy")) == {"gfx1100"}


def test_meson(toolchain, examples, build_tools, shims):
    project, folder = examples / "library", examples / "build"
    env = {**path_with(build_tools, shims / "bin"), "CXX": "hipcc"}
    run("meson", "setup", folder, project, "-Dcpp_args=--offload-arch=gfx1100", env=env)

    def build():
        run("meson", "compile", "-C", folder, env=env)

    build()
    assert assert_follows_the_device_only_header(toolchain, project, build, folder / "scale") == {"gfx1100"}
