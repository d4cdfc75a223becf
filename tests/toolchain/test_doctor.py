"""doctor on the real compiler, with one part at a time broken."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from amdgpu_driver.cli.app import app


@pytest.fixture
def root(toolchain, tmp_path):
    """A root of links to the portable toolchain's parts. It has no runtime and no version file."""
    root, real = tmp_path / "sdk", Path(toolchain.root)
    for folder in ("include/hip", "amdgcn/bitcode"):
        (root / folder).mkdir(parents=True)
        for path in (real / folder).iterdir():
            (root / folder / path.name).symlink_to(path)
    (root / "bin").symlink_to(real / "bin")
    return root


def failure(*arguments):
    result = CliRunner().invoke(app, ["doctor", "--offload-arch=gfx90a", *map(str, arguments)])
    assert result.exit_code == 1, result.output
    return result.output


def replace(path, text):
    path.unlink()
    path.write_text(text)


def test_a_healthy_toolchain_passes_every_step(toolchain):
    result = CliRunner().invoke(app, ["doctor"])
    assert result.exit_code == 0, result.output
    assert [line.split()[0] for line in result.output.splitlines()] == ["ok"] * 5
    assert "GPU" in result.output.splitlines()[-1]


def test_a_gcc_without_cxx_headers_is_named_with_its_package(toolchain, tmp_path):
    gcc = tmp_path / "lib/gcc/x86_64-linux-gnu/99"
    gcc.mkdir(parents=True)
    (gcc / "crtbegin.o").touch()
    output = failure("--gcc-install-dir", gcc)
    assert f"{gcc}, which has no C++ headers. Install libstdc++-99-dev" in output


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: replace(path, "not bitcode")])
def test_device_libraries_that_are_incomplete_or_unreadable(root, damage):
    damage(root / "amdgcn/bitcode/ockl.bc")
    assert f"cure    The device libraries in {root}/amdgcn/bitcode" in failure("--rocm-path", root)


def test_headers_written_for_another_compiler(root):
    replace(root / "include/hip/hip_fp16.h", "__device__ int lane() { return __builtin_amdgcn_not_yet(); }")
    assert "disagree. Take both from one ROCm release" in failure("--rocm-path", root)


def test_a_missing_runtime_fails_only_the_link(root):
    output = failure("--rocm-path", root)
    assert "ok      compile a kernel for gfx90a\nFAILED  link a program" in output
    assert "cure    The HIP runtime (libamdhip64)" in output
