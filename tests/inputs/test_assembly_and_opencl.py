"""AMDGPU assembly and OpenCL C as inputs."""

from compiling import EXAMPLES, driver
from inputs.loading import by_clang, loaded

BLUR = EXAMPLES / "blur.cl"


def test_opencl_gets_clangs_code(toolchain, tmp_path):
    flags = ["-cl-std=CL2.0", "-cl-fast-relaxed-math"]
    driver(BLUR, "--offload-arch=gfx942,rx7900xtx", "-c", *flags, cwd=tmp_path)
    expected = [by_clang(toolchain, BLUR, target, *flags, cwd=tmp_path) for target in ("gfx942", "gfx1100")]
    assert loaded(toolchain, tmp_path / "blur.hipfb", "gfx942", "gfx1100") == expected


def test_opencl_is_cached_with_its_headers(toolchain, tmp_path):
    def compiled(*flags):
        result = driver("k.cl", "--offload-arch=gfx90a", "-Ia", "-Ib", "-MMD", "-c", *flags, cwd=tmp_path)
        expected = by_clang(toolchain, "k.cl", "gfx90a", "-Ia", "-Ib", cwd=tmp_path)
        assert loaded(toolchain, tmp_path / "k.hipfb", "gfx90a") == [expected]
        return result.stderr

    for folder in "ab":
        (tmp_path / folder).mkdir()
    (tmp_path / "k.cl").write_text('#include "n.h"\nkernel void k(global int *p) { *p = N; }')
    (tmp_path / "b/n.h").write_text("#define N 1")
    compiled()
    assert "cache hit" in compiled("--explain")
    (tmp_path / "b/n.h").write_text("#define N 2")
    compiled()
    (tmp_path / "a/n.h").write_text("#define N 3")
    compiled()
    rule = (tmp_path / "k.d").read_text().split()
    assert rule[0] == "k.hipfb:" and "a/n.h" in rule


def test_opencl_errors_are_clangs(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(int *p) {}")
    result = driver("k.cl", "--offload-arch=gfx90a,gfx942", "-c", cwd=tmp_path, check=False)
    assert (
        result.returncode == 1 and result.stderr.count("k.cl:1:20: error: pointer arguments to kernel") == 1
    )


def test_assembly(toolchain, tmp_path):
    driver(BLUR, "--offload-arch=gfx90a:xnack-", "-S", cwd=tmp_path)
    source = "blur-gfx90a_xnack-.s"
    driver(source, "-c", "-o", "k.hipfb", cwd=tmp_path)  # for the target that it names
    expected = by_clang(toolchain, source, "gfx90a:xnack-", cwd=tmp_path)
    assert loaded(toolchain, tmp_path / "k.hipfb", "gfx90a:xnack-") == [expected]
    assert driver(source, "-c", "--explain", cwd=tmp_path).stderr.count("cache hit") == 2
    result = driver(source, "--offload-arch=gfx942", "-c", cwd=tmp_path, check=False)
    assert result.returncode == 1 and f"{source}:1:" in result.stderr and "does not match" in result.stderr


def test_what_assembly_includes_is_never_stale(toolchain, tmp_path):
    (tmp_path / "k.s").write_text('.text\n.INCLUDE "body.inc"\ns_endpgm\n')
    (tmp_path / "k.S").write_text('.text\n#include "body.inc"\ns_endpgm\n')
    for value in (0x1234ABCD, 0x4321DCBA):
        (tmp_path / "body.inc").write_text(f"s_mov_b32 s0, {value}\n")
        for source in ("k.s", "k.S"):
            driver(source, "--offload-arch=gfx90a", "-c", cwd=tmp_path)
            assert value.to_bytes(4, "little") in (tmp_path / "k.hipfb").read_bytes()
