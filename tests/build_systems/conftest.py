import pytest
from building import copy_examples
from compiling import BARE, driver
from oracles import bin_folder


@pytest.fixture(scope="session")
def build_tools():
    """CMake 4, make 4.4, Ninja, Meson and sccache."""
    return bin_folder("build-tools")


@pytest.fixture(scope="session")
def shims(toolchain, tmp_path_factory):
    root = tmp_path_factory.mktemp("shims") / "rocm"
    driver("toolchain", "shims", root)
    return root


@pytest.fixture(scope="session")
def _common_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def examples(toolchain, tmp_path, monkeypatch, _isolated_test, _common_cache):
    """A copy of examples/. Its builds share a cache, so HIP's headers are precompiled once."""
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE_DIR", str(_common_cache))
    return copy_examples(tmp_path)


@pytest.fixture
def work(toolchain, tmp_path, monkeypatch):
    """The current folder, with a kernel in k.hip, k.cu and k.cpp that needs -nogpuinc."""
    for name in ("k.hip", "k.cu", "k.cpp"):
        (tmp_path / name).write_text(BARE + "__global__ void k(int* p) { *p = 1; }\n")
    (tmp_path / "c.c").write_text("int new = 1;\n")  # not C++
    monkeypatch.chdir(tmp_path)
    return tmp_path
