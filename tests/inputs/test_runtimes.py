"""--runtime: a bundle for HIP, or bare code objects for HSA."""

import pytest
from compiling import BARE, EXAMPLES, driver
from inputs.loading import isa_of, loaded

from amdgpu_driver.options import runtimes

TARGETS = ("gfx90a:xnack+", "gfx1100")


@pytest.fixture
def hip(tmp_path):
    (tmp_path / "k.hip").write_text(BARE + "__global__ void k(int *p) { *p = 3; }")
    return ["k.hip", "-nogpuinc", "-nogpulib", "-O2", "-c"]


def test_aliases():
    names = ("hip", "ROCm", "amdgpu-hip", "amdgpu-rocm", "hsa", "amdgpu", "amdgpu-hsa")
    assert [runtimes.resolve(name) for name in names] == ["hip"] * 4 + ["hsa"] * 3


@pytest.mark.parametrize("language", ["hip", "ir"])
def test_the_code_is_the_same(toolchain, tmp_path, hip, language):
    words = [*(hip if language == "hip" else [EXAMPLES / "scale.ll", "-c"]), "-o", "k.co"]
    words.append(f"--offload-arch={','.join(TARGETS)}")
    driver(*words, "--runtime=amdgpu-hsa", "--verify", cwd=tmp_path)
    assert not (tmp_path / "k.co").exists()
    driver(*words, "--runtime=rocm", "--offload-device-only", cwd=tmp_path)
    files = [tmp_path / "k-gfx90a_xnack+.co", tmp_path / "k-gfx1100.co"]
    assert [file.read_bytes() for file in files] == loaded(toolchain, tmp_path / "k.co", *TARGETS)
    assert [isa_of(toolchain, file) for file in files] == [
        f"amdgcn-amd-amdhsa--{target}" for target in TARGETS
    ]


def test_one_target_gets_the_plain_name_and_repeats(toolchain, tmp_path, hip):
    for _ in range(2):
        driver(*hip, "--runtime=hsa", "--offload-arch=gfx942", "-MD", cwd=tmp_path)
        assert isa_of(toolchain, tmp_path / "k.hsaco") == "amdgcn-amd-amdhsa--gfx942"
        assert (tmp_path / "k.d").read_text().split()[:2] == ["k.hsaco:", "k.hip"]
        (tmp_path / "k.hsaco").unlink()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--runtime=cuda"], "use hip (also rocm,"),
        (["--runtime=hsa", "--offload-arch=amdgcnspirv"], "cannot load amdgcnspirv"),
        (["--runtime=hsa", "-fgpu-rdc"], "-fgpu-rdc"),
        (["--runtime=hsa", "--offload-new-driver"], "--offload-new-driver"),
        (["--runtime=hsa", "--offload-arch=gfx90a,gfx942", "-o", "-"], "each of 2 targets"),
    ],
)
def test_what_cannot_be_written(tmp_path, hip, flags, message):
    result = driver(*hip, *flags, cwd=tmp_path, check=False)
    assert result.returncode == 1 and message in result.stderr
