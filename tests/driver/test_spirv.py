"""amdgcnspirv: valid modules, under the IDs that the runtime and the documentation use."""

import pytest
from compiling import BARE, EXAMPLES, driver, run

from amdgpu_driver import process
from amdgpu_driver.formats import bundle

DOCUMENTED = "hipv4-hip-spirv64-amd-amdhsa-generic"
DEVICE_ONLY = ["-O3", "--offload-device-only", "-c", "-o", "k.fb"]


def table(folder):
    return bundle.read_table((folder / "k.fb").read_bytes())


def module(folder):
    row = next(row for row in table(folder) if "spirv" in row.id)
    return (folder / "k.fb").read_bytes()[row.offset : row.offset + row.size]


@pytest.mark.parametrize("example", ["saxpy", "reduction", "transpose"])
def test_ordinary_kernels_pass_the_validator(folder, oracles, example):
    driver("--offload-arch=amdgcnspirv", *DEVICE_ONLY, EXAMPLES / f"{example}.hip")
    (folder / "k.spv").write_bytes(module(folder))
    run(oracles / "spirv-val", "k.spv")


def test_both_ids_point_at_one_payload_beside_gfx_code(folder):
    driver("-nogpuinc", "--offload-arch=amdgcnspirv,gfx90a", *DEVICE_ONLY, "k.hip")
    rows = {name: (row.offset, row.size) for row in table(folder) for name in (row.id, *row.aliases)}
    assert rows[DOCUMENTED] == rows["hipv4-spirv64-amd-amdhsa--amdgcnspirv"]
    assert "hipv4-amdgcn-amd-amdhsa--gfx90a" in rows


def test_one_option_selects_either_id(folder):
    for choice, is_documented in (("documented", True), ("runtime", False)):
        driver(
            "-nogpuinc", "--offload-arch=amdgcnspirv", f"--spirv-bundle-id={choice}", *DEVICE_ONLY, "k.hip"
        )
        assert [row.id == DOCUMENTED for row in table(folder)[1:]] == [is_documented]


def test_the_module_keeps_its_flags_and_is_the_same_with_a_precompiled_header(folder, oracles):
    source = folder / "k.hip"
    source.write_text("#include <hip/hip_runtime.h>\n__global__ void k(float* x) { *x = sinf(*x); }\n")
    flags = ["--offload-arch=amdgcnspirv", "-ffast-math", *DEVICE_ONLY, "k.hip"]
    driver(*flags)
    plain = module(folder)
    source.write_text(source.read_text() + "\n")
    assert "precompiled header used" in driver(*flags, "--explain").stderr
    assert module(folder) == plain


def test_the_embedded_command_line_keeps_what_the_runtime_replays():
    from amdgpu_driver.formats import spirv_ir

    words = rb"-cc1\00-O3\00-ffast-math\00-I\00/x\00-include-pch\00/cache/p\00-fdebug-compilation-dir=/w\00"
    text = spirv_ir.with_command_line_free_of_paths(
        b'@llvm.cmdline = private constant [70 x i8] c"%s"' % words
    )
    assert text == rb'@llvm.cmdline = private constant [21 x i8] c"-cc1\00-O3\00-ffast-math\00"'


def test_llvmlite_translates_for_a_clang_without_the_back_end(folder, oracles):
    import sys

    driver(
        "-nogpuinc",
        "--offload-arch=amdgcnspirv",
        "--offload-device-only",
        "-S",
        "-emit-llvm",
        "k.hip",
        "-o",
        "k.ll",
    )
    argv = [sys.executable, "-m", "amdgpu_driver.pipeline.spirv_by_llvmlite", "spirv64-amd-amdhsa"]
    (folder / "k.spv").write_bytes(process.run(argv, (folder / "k.ll").read_bytes()).stdout)
    run(oracles / "spirv-val", "k.spv")


def test_a_construct_that_cannot_be_translated_is_said_plainly(folder):
    body = 'float y; asm volatile("v_mov_b32 %0, %1" : "=v"(y) : "v"(*x)); *x = y;'
    (folder / "k.hip").write_text(BARE + f"__global__ void k(float* x) {{ {body} }}\n")
    result = driver("-nogpuinc", "--offload-arch=amdgcnspirv", *DEVICE_ONLY, "k.hip", check=False)
    assert result.returncode == 1
    assert "the SPIR-V translator cannot handle a construct" in result.stderr
    assert "Stack dump" not in result.stderr
