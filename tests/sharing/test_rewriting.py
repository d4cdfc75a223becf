"""The two files that are edited rather than compiled must come out as clang's own, byte for byte."""

import random

import pytest
from compiling import BARE, clang
from sharing.reference import Reference, write

from amdgpu_driver.formats import bitcode, host_object
from amdgpu_driver.formats.reading import FormatError

KERNEL = "__device__ int other(int);\n__global__ void k(int *x) { *x = other(*x); }\n"
# Enough code for function offsets to need more bits, with several groups of attributes.
MANY = "".join(
    f"__attribute__(({attribute})) __device__ int f{n}(int x) {{ return x * {n}; }}\n"
    for n, attribute in enumerate(["cold", "noinline", "hot", "pure"] * 100)
)
MODULES = {
    "one kernel": (KERNEL, "-O2"),
    "many functions, with debug info": (MANY + KERNEL, "-O2 -g"),
    "unoptimised": (KERNEL + '__attribute__((annotate("target-cpu"))) __device__ void g() {}', "-O0"),
    "declarations alone": ("__device__ int other(int);\n__device__ auto pointer = other;\n", "-O2"),
}


def front_end(toolchain, folder, target, flags):
    """The bitcode, and the two attributes as clang's text output spells them."""
    common = [
        "--cuda-device-only",
        "-nogpuinc",
        "-nogpulib",
        "-cuid=test",
        f"--offload-arch={target}",
        *flags,
    ]
    common += ["-Xclang=-disable-llvm-passes", "-emit-llvm", "k.hip"]
    clang(toolchain, *common, "-c", "-o", "k.bc", cwd=folder)
    text = clang(toolchain, *common, "-S", "-o", "-", cwd=folder).stdout
    names = ("target-cpu", "target-features")
    return (folder / "k.bc").read_bytes(), {n: text.split(f'"{n}"="')[-1].partition('"')[0] for n in names}


@pytest.mark.parametrize("name", MODULES)
def test_retargeted_bitcode_is_the_other_targets_own(toolchain, tmp_path, name):
    text, flags = MODULES[name]
    write(tmp_path, {"k.hip": BARE + text})
    targets = ("gfx900", "gfx950:sramecc+:xnack-", "gfx11-generic")
    modules = [front_end(toolchain, tmp_path, target, flags.split()) for target in targets]
    assert len({len(data) for data, _ in modules}) == len(targets), "offsets must have to move, both ways"
    for data, attributes in modules:
        for expected, wanted in modules:
            assert bitcode.Module(data).with_attributes(attributes, wanted) == expected


def test_bitcode_with_a_function_of_other_features_is_refused(toolchain, tmp_path):
    write(
        tmp_path, {"k.hip": BARE + '__attribute__((target("dot1-insts"))) __device__ void f() {}\n' + KERNEL}
    )
    data, attributes = front_end(toolchain, tmp_path, "gfx900", ["-O2"])
    with pytest.raises(FormatError, match="its own target-features"):
        bitcode.Module(data).with_attributes(attributes, attributes)
    for broken in (b"", b"not bitcode", data[:40], data[: len(data) // 2]):
        with pytest.raises(FormatError):
            bitcode.Module(broken)


HOST = (
    BARE
    + """
__global__ void k(int *x) { *x = 1; }
__device__ int on_device;
template <class T> struct Box { virtual T get() { static T kept = T(); return kept; } };
thread_local int per_thread = 3;
alignas(8192) char aligned[3] = "ab", zeros[99];
__attribute__((section("after"), aligned(64))) int late = 1;
__attribute__((constructor)) void first() {
  try { zeros[per_thread] = Box<int>().get(); throw 1; } catch (int) {}
}
"""
)
HOST_FLAGS = [
    "-O0 -g",
    "-O2 -fPIC -ffunction-sections -fdata-sections -fcf-protection -fstack-protector-strong -fno-plt",
    "-O3 -g -gz -fdebug-types-section -fno-pie -fno-addrsig -fno-use-init-array -mavx2",
    "-O2 --target=aarch64-linux-gnu",
    "-O1 -fno-ident -fno-unique-section-names -fdata-sections -Wa,--crel,--allow-experimental-crel",
]


def host_pass(toolchain, folder, fat_binary, flags):
    write(folder, {"k.hipfb": fat_binary})
    embed = ["-Xclang=-fcuda-include-gpubinary", "-Xclang=k.hipfb"]
    clang(toolchain, "--cuda-host-only", "-nogpuinc", "-cuid=test", *embed, *flags, "-c", "k.hip", cwd=folder)
    return (folder / "k.o").read_bytes()


@pytest.mark.parametrize("flags", HOST_FLAGS)
def test_a_fat_binary_put_in_afterwards_gives_clangs_object(toolchain, tmp_path, flags):
    write(tmp_path, {"k.hip": HOST})
    around = host_pass(toolchain, tmp_path, host_object.PLACEHOLDER, flags.split())
    for size in (9, 8192, 70001):
        fat_binary = random.Random(size).randbytes(size)
        expected = host_pass(toolchain, tmp_path, fat_binary, flags.split())
        assert host_object.with_fat_binary(around, fat_binary) == expected


WHOLE_COMPILES = {
    "kernels": (HOST, "-O2"),
    "no device code": ("int i = 1;", "-O2"),
    "the program's own data in that section": (
        HOST + '__attribute__((section(".hip_fatbin"))) extern const int i = 1;',
        "-O2",
    ),
    "a large code model": (HOST, "-O2 -mcmodel=medium -mlarge-data-threshold=100"),
    "a 32-bit host": (BARE + "__global__ void k() {}", "-O2 -m32"),
}


@pytest.mark.parametrize("name", WHOLE_COMPILES)
def test_the_drivers_object_is_clangs(toolchain, tmp_path, used_cache, name):
    text, flags = WHOLE_COMPILES[name]
    write(tmp_path, {"k.hip": text})
    common = ["-nogpuinc", "-nogpulib", "--offload-arch=gfx90a", "-c", "k.hip"]
    Reference(toolchain, tmp_path, *common, *flags.split()).check(env=used_cache)
    assert (tmp_path / "ours.out").read_bytes() == (tmp_path / "clang.out").read_bytes()
