"""The promise, on every example: the same code as clang, whichever shortcuts are taken."""

import shutil

import pytest
from compiling import EXAMPLES, assert_same, clang, compile_like_clang, driver, run

TARGETS = "--offload-arch=gfx90a,gfx1100"


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    """Later examples then meet the precompiled headers and shared front ends that earlier ones left."""
    return {"AMDGPU_DRIVER_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.hip")), ids=lambda path: path.stem)
def test_every_example_has_clangs_bytes(toolchain, tmp_path, shared_cache, example):
    compile_like_clang(toolchain, "-O3", TARGETS, "-c", example, cwd=tmp_path, env=shared_cache)
    assert (tmp_path / "ours.out").read_bytes() == (tmp_path / "clang.out").read_bytes()


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-g"], ["-O2", "-fgpu-rdc"]], ids=" ".join)
def test_the_tuned_path_keeps_the_promise_at_other_levels(toolchain, tmp_path, flags):
    source = shutil.copy(EXAMPLES / "saxpy.hip", tmp_path)
    command = [*flags, "--offload-arch=gfx1100,gfx1101", "-c", "saxpy.hip"]
    driver("-cuid=test", *command, "-o", "ours.out", cwd=tmp_path)
    with open(source, "a") as file:
        file.write("__global__ void added(int* x) { *x = 1; }\n")
    result = compile_like_clang(toolchain, *command, cwd=tmp_path)
    assert "precompiled header used" in result.stderr


def test_a_program_links_and_starts(tmp_path, shared_cache):
    driver(
        "-O3", TARGETS + ",amdgcnspirv", EXAMPLES / "saxpy.hip", "-o", "saxpy", cwd=tmp_path, env=shared_cache
    )
    assert "GPU" in "".join((result := run(tmp_path / "saxpy")).stdout + result.stderr)
    listed = driver("inspect", "--targets-only", "saxpy", cwd=tmp_path).stdout
    assert all(target in listed for target in ("gfx90a", "gfx1100", "amdgcnspirv"))


def test_with_reuse_off_nothing_is_stored(toolchain, tmp_path):
    flags = ["-O1", "-cuid=test", "--offload-arch=gfx90a", "-c", EXAMPLES / "saxpy.hip"]
    off = {"AMDGPU_DRIVER_CACHE": "0", "AMDGPU_DRIVER_CACHE_DIR": str(tmp_path / "cache")}
    assert "turned off" in driver(*flags, "-o", "ours.o", "--explain", cwd=tmp_path, env=off).stderr
    clang(toolchain, *flags, "-o", "clang.o", cwd=tmp_path)
    assert_same(toolchain, tmp_path / "ours.o", tmp_path / "clang.o", flags)
    assert not (tmp_path / "cache").exists()
