"""Every figure beside LLVM's own -Rpass-analysis=kernel-resource-usage."""

import os
import random
import re

import pytest
from elftools.elf.elffile import ELFFile
from formats.samples import KERNELS, run

from amdgpu_driver.formats.code_object import read_code_object
from amdgpu_driver.reports.resources import kernel_resources, target_of
from amdgpu_driver.targets import processors

REMARKS = {
    "TotalSGPRs": "sgprs",
    "VGPRs": "vgprs",
    "AGPRs": "agprs",
    "ScratchSize [bytes/lane]": "scratch",
    "Dynamic Stack": "dynamic_stack",
    "Occupancy [waves/SIMD]": "occupancy",
    "SGPRs Spill": "sgpr_spills",
    "VGPRs Spill": "vgpr_spills",
    "LDS Size [bytes/block]": "lds",
}
DEMANDING = """
__global__ void matrix() { asm volatile("" ::: "v40" ACCUMULATOR); }
__global__ BOUNDS(64) __attribute__((amdgpu_waves_per_eu(1, 3))) void capped() {}
__global__ void indexed(int* data) { volatile int own[99]; own[data[0]] = 1; data[1] = own[data[2]]; }
__global__ void scalars(int* data) {
    int live[120];
#pragma unroll
    for (int i = 0; i < 120; ++i) asm volatile("s_mov_b32 %0, 0" : "=s"(live[i]));
#pragma unroll
    for (int i = 0; i < 120; ++i) asm volatile("s_cmp_eq_u32 %0, 0" :: "s"(live[i]) : "scc");
}
__global__ void growing(int* data) { ((volatile char*)__builtin_alloca(data[0]))[data[1]] = 1; }
"""
KERNELS_PER_SWEEP = int(os.environ.get("FUZZ_ROUNDS", "400")) // 8


def remarks(log):
    kernels = {}
    for name, value in re.findall(r"remark: (?:<unknown>:0:0:)? *([^:\n]+): (\S+)", log):
        if name == "Function Name":
            figures = kernels[value] = {"agprs": 0}
        else:
            figures[REMARKS[name]] = int({"True": 1, "False": 0}.get(value, value))
    return kernels


def figures(kernels):
    return {kernel.symbol: {name: getattr(kernel, name) for name in REMARKS.values()} for kernel in kernels}


@pytest.mark.parametrize("target", ["gfx908", "gfx90a:xnack+", "gfx1100"])
def test_hip_kernels(samples, target):
    accumulator = '-DACCUMULATOR=,"a9"' if target.startswith("gfx9") else "-DACCUMULATOR="
    flags = ("-Rpass-analysis=kernel-resource-usage", "-DLIVE=200", accumulator)
    path = samples.code_object(target, *flags, source=KERNELS + DEMANDING)
    kernels = kernel_resources(path.read_bytes())
    assert figures(kernels) == remarks(path.with_suffix(".log").read_text())

    with path.open("rb") as file:
        sizes = {s.name: s["st_size"] for s in ELFFile(file).get_section_by_name(".symtab").iter_symbols()}
    assert all(kernel.code_size == sizes[kernel.symbol] > 0 for kernel in kernels)
    by_name = {kernel.name.partition("(")[0]: kernel for kernel in kernels}
    assert by_name["wide"].limited_by == ("lds",)
    assert by_name["capped"].limited_by == ("waves_per_eu",)
    assert by_name["hungry"].limited_by == ("vgprs",)
    assert by_name["copy"].limited_by == ()
    assert by_name["scalars"].sgpr_spills and by_name["indexed"].scratch and by_name["growing"].dynamic_stack
    assert by_name["hungry"].vgpr_spills or by_name["hungry"].agprs


def sweep(chance, count, most_lds):
    """Kernels in LLVM IR with chosen register counts, LDS and workgroup sizes."""
    for index in range(count):
        size = chance.choice([32, 64, 96, 128, 192, 256, 320, 512, 768, 1024])
        vgprs = chance.choice([chance.randrange(24), chance.randrange(64 if size > 256 else 256)])
        sgprs = chance.choice([1, chance.randrange(30, 96)])
        lds = chance.choice([1, chance.randrange(1, 9000), chance.randrange(1, most_lds)])
        fixed = chance.random() < 0.3
        yield f"""
            @lds{index} = internal addrspace(3) global [{lds} x i8] poison
            define amdgpu_kernel void @k{index}()
                "amdgpu-flat-work-group-size"="{size if fixed else 1},{size}"
                {f"!reqd_work_group_size !{{i32 {size}, i32 1, i32 1}}" * fixed} {{
              store volatile i8 0, ptr addrspace(3) @lds{index}
              call void asm sideeffect "", "~{{v{vgprs}}},~{{s{sgprs}}}"()
              ret void
            }}"""


def llc(oracles, tmp_path, target, kernels, *flags):
    options = ("-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-filetype=obj", *flags)
    asked = "-pass-remarks-analysis=kernel-resource-usage"
    done = run(oracles / "llc", *options, asked, "-o", tmp_path / "k.o", input="".join(kernels))
    return (tmp_path / "k.o").read_bytes(), remarks(done.stderr)


@pytest.mark.parametrize(
    ("target", "features"),
    [
        *(
            (target, "")
            for target in ("gfx601", "gfx701", "gfx906", "gfx942", "gfx950", "gfx1010", "gfx1250")
        ),
        *(
            (target, mode)
            for target in ("gfx1030", "gfx1201")
            for mode in ("", "+wavefrontsize64", "+cumode")
        ),
    ],
)
def test_occupancy_sweep(oracles, tmp_path, target, features):
    kernels = sweep(
        random.Random(target + features), KERNELS_PER_SWEEP, 32768 if target == "gfx601" else 65536
    )
    code, expected = llc(oracles, tmp_path, target, kernels, f"-mattr={features}")
    assert figures(kernel_resources(code)) == expected


def test_table_has_every_processor_as_llvm_does(oracles, tmp_path):
    listing = run(oracles / "llc", "-mtriple=amdgcn", "-mcpu=help", input="").stderr
    known = set(re.findall(r"(gfx\S+) +- Select the \S+ processor", listing))
    # LLVM 21 dropped the two early MI300 steppings, which older binaries still name.
    assert set(processors.processors()) - known == {"gfx940", "gfx941"} and known < set(
        processors.processors()
    )
    for name in known:
        processor = processors.processors()[name]
        code, expected = llc(oracles, tmp_path, name, sweep(random.Random(3), 5, 32768))
        kernels, read = kernel_resources(code), read_code_object(code)
        assert figures(kernels) == expected, name
        assert (read.machine, kernels[0].wave_size) == (processor.elf, processor.design.wave), name
        assert target_of(read._replace(stated_processor="")) == name


def test_stripped_code_object_rounds_vgprs_beside_agprs(samples, tmp_path):
    path = samples.code_object("gfx90a", source='__global__ void k() { asm volatile("" ::: "v40", "a9"); }')
    run(samples.oracles / "llvm-strip", path, "-o", tmp_path / "stripped")
    ((whole,), (stripped,)) = (kernel_resources(each.read_bytes()) for each in (path, tmp_path / "stripped"))
    assert (whole.vgprs, stripped.vgprs) == (41, 44)
    assert stripped._replace(vgprs=41) == whole
