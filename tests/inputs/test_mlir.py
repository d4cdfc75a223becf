"""MLIR's gpu dialect as an input, alone and with its host part."""

import os
import re
from pathlib import Path

import pytest
from compiling import EXAMPLES, driver, run
from inputs.loading import loaded, spirv_listing

from amdgpu_driver import settings
from amdgpu_driver.toolchain import components

SAXPY = EXAMPLES / "saxpy.mlir"
LAUNCHES = Path(__file__).with_name("launches.mlir")
HAS_AMD_GPU, HAS_NVIDIA_GPU = os.path.exists("/dev/kfd"), os.path.exists("/dev/nvidiactl")


@pytest.fixture(scope="module", autouse=True)
def _mlir(toolchain):
    components.ensure(components.MLIR, settings.load(), "the tests need it")


def instructions(oracles, code, folder):
    (folder / "code.hsaco").write_bytes(code)
    return run(oracles / "llvm-objdump", "-d", "code.hsaco", cwd=folder).stdout


def test_kernels_for_several_targets(toolchain, oracles, tmp_path):
    driver(LAUNCHES, "--offload-arch=gfx90a,gfx1100,amdgcnspirv", "-c", cwd=tmp_path)
    *code, module = loaded(toolchain, tmp_path / "launches.hipfb", "gfx90a", "gfx1100", "amdgcnspirv")
    names = {"main_kernel__main_kernel", "main_kernel_0__main_kernel"}
    for listing in (instructions(oracles, each, tmp_path) for each in code):
        assert set(re.findall(r"<(\w+)>:", listing)) == names  # and no device library function is left over
        assert all(word in listing for word in ("v_exp_f32", "v_sqrt_f32"))
    assert "s_barrier" in listing  # on gfx1100, where a block of 64 is two waves
    assert (
        set(re.findall(r'OpEntryPoint Kernel %\w+ "(\w+)"', spirv_listing(oracles, module, tmp_path)))
        == names
    )


def test_vectors_allocas_and_printf(oracles, tmp_path):
    (tmp_path / "k.mlir").write_text(
        """gpu.module @m { gpu.func @k(%p: memref<?xf32>, %x: f32) kernel {
          %t = gpu.global_id x
          %own = memref.alloca() : memref<64xf32>
          %v = vector.transfer_read %p[%t], %x {in_bounds = [true]} : memref<?xf32>, vector<4xf32>
          %sum = vector.reduction <add>, %v : vector<4xf32> into f32
          memref.store %sum, %own[%t] : memref<64xf32>
          %l = gpu.lane_id
          %y = memref.load %own[%l] : memref<64xf32>
          gpu.printf "sum %f", %y : f32
          gpu.return } }"""
    )
    assert driver("k.mlir", "--offload-arch=gfx942", "--runtime=hsa", cwd=tmp_path).stderr == ""
    code = (tmp_path / "k.hsaco").read_bytes()
    assert b"hidden_hostcall_buffer" in code and "global_load_dwordx4" in instructions(
        oracles, code, tmp_path
    )


def test_the_cache_follows_the_source(toolchain, oracles, tmp_path):
    def compiled(*flags):
        result = driver("k.mlir", "--offload-arch=gfx90a", "--runtime=hsa", "-c", *flags, cwd=tmp_path)
        return result.stderr, instructions(oracles, (tmp_path / "k.hsaco").read_bytes(), tmp_path)

    (tmp_path / "k.mlir").write_text(SAXPY.read_text())
    assert "v_fmac_f32" in compiled()[1]
    assert compiled("--explain")[0].count("cache hit") == 4
    (tmp_path / "k.mlir").write_text(
        SAXPY.read_text().replace("math.fma %a, %xi, %yi", "arith.subf %xi, %yi")
    )
    assert "v_sub_f32" in compiled()[1]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("func.func @f() {\n  %x = gpu.thread_id w\n}", ["-c"], r"k\.mlir:2:\d+: error: "),
        (
            "gpu.module @m {\n gpu.func @k(%x: f32) kernel {\n  %y = emitc.unary_minus %x : (f32) -> f32\n"
            '  gpu.printf "%f", %y : f32\n  gpu.return\n }\n}',
            ["-c"],
            r"(?s)k\.mlir:3:\d+: error: .*Lower that dialect first",
        ),
        ("func.func @f() { return }", ["-c"], "has no GPU code"),
        ("gpu.module @m { gpu.func @k() kernel { gpu.return } }", [], "needs `func.func @main"),
        ("gpu.module @m { gpu.func @k() { gpu.return } }", ["-c"], "mark a gpu.func as `kernel`"),
    ],
)
def test_faults(tmp_path, text, flags, message):
    (tmp_path / "k.mlir").write_text(text)
    result = driver("k.mlir", "--offload-arch=gfx90a", *flags, cwd=tmp_path, check=False)
    assert result.returncode == 1 and re.search(message, result.stderr)


@pytest.mark.parametrize(
    ("target", "body", "message"),
    [
        ("sm_999", "", "LLVM knows no GPU called sm_999"),
        ("sm_90", "rocdl.s.barrier", "rocdl operations are for AMD alone"),
        ("sm_90", "func.call @f() : () -> ()", "f, which NVIDIA's GPUs do not have"),
    ],
)
def test_faults_for_nvidia(tmp_path, target, body, message):
    components.ensure("cuda", settings.load(), "the tests need it")
    kernel = f"gpu.func @k() kernel {{\n{body}\ngpu.return }}"
    (tmp_path / "k.mlir").write_text(f"gpu.module @m {{ func.func private @f()\n{kernel} }}")
    result = driver("k.mlir", f"--offload-arch={target}", "-c", cwd=tmp_path, check=False)
    assert result.returncode == 1 and message in result.stderr


def test_the_platform_decides_when_no_target_is_named(tmp_path):
    components.ensure("cuda", settings.load(), "the tests need it")
    driver(SAXPY, "-c", cwd=tmp_path, env={"HIP_PLATFORM": "nvidia"})
    assert ".target sm_75" in (tmp_path / "saxpy.ptx").read_text()


def test_without_the_component_the_error_says_how_to_get_it(toolchain, tmp_path):
    (tmp_path / "amdgpu-driver").mkdir()
    for name in (components.CORE, components.SYSROOT):
        folder = Path(components.folder(name))
        (tmp_path / "amdgpu-driver" / folder.name).symlink_to(folder)
    result = driver(SAXPY, "-c", cwd=tmp_path, env={"XDG_DATA_HOME": str(tmp_path)}, check=False)
    assert result.returncode == 1 and "`amdgpu-driver toolchain install mlir`" in result.stderr


def test_a_program_for_amd(toolchain, tmp_path):
    program = tmp_path / "saxpy"
    driver(SAXPY, "--offload-arch=gfx90a", "-o", program)
    (tmp_path / "held.hipfb").write_bytes(
        re.search(rb"(?s)__CLANG_OFFLOAD_BUNDLE__.*", program.read_bytes())[0]
    )
    assert b"saxpy.kd" in loaded(toolchain, tmp_path / "held.hipfb", "gfx90a")[0]
    if not HAS_AMD_GPU:
        result = run(program, check=False)
        assert result.returncode == 1 and "no ROCm-capable device" in result.stderr


def test_the_runtime_calls_only_what_hip_exports(toolchain, oracles):
    from amdgpu_driver.planning.device_code.commands import RUNTIME_SOURCE

    called = set(re.findall(r'(?:CALL\(|")(hip[A-Z]\w+)', Path(RUNTIME_SOURCE).read_text()))
    exported = run(oracles / "llvm-nm", "-D", "--defined-only", f"{toolchain.runtime}/libamdhip64.so").stdout
    assert len(called) > 20 and called <= set(re.findall(r" (hip\w+)@", exported))


def test_host_code_prints_and_returns_nothing(tmp_path):
    (tmp_path / "k.mlir").write_text(
        "gpu.module @m { gpu.func @k() kernel { gpu.return } }\n"
        "func.func @main() {\n %x = arith.constant dense<[1.5, 2.5]> : vector<2xf32>\n"
        " vector.print %x : vector<2xf32>\n return\n}"
    )
    driver("k.mlir", "--offload-arch=gfx90a", cwd=tmp_path)
    result = run(tmp_path / "a.out")
    assert result.stdout == "( 1.5, 2.5 )\n"


def test_nvidias_assembler_accepts_the_ptx(tmp_path):
    cuda = components.ensure("cuda", settings.load(), "the tests need it")
    driver(LAUNCHES, "--offload-arch=sm_90", "-c", cwd=tmp_path)
    said = run(f"{cuda}/bin/ptxas", "-v", "-arch=sm_90", "launches.ptx", "-o", "k.cubin", cwd=tmp_path).stderr
    assert said.count("Compiling entry function") == 2 and "256 bytes smem" in said


@pytest.mark.skipif(not (HAS_AMD_GPU or HAS_NVIDIA_GPU), reason="needs a GPU")
@pytest.mark.parametrize("source", [SAXPY, LAUNCHES])
def test_programs_get_the_right_values(source):
    if not HAS_AMD_GPU:
        components.ensure("cuda", settings.load(), "the tests need it")
    assert driver("run", source).returncode == 0
