"""The comparison accepts what the promise allows and nothing else. Every input is made by the real clang."""

import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pytest

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import bundle, compressed
from amdgpu_driver.pipeline.sameness import differences
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

# Without HIP's headers a compile takes a few hundredths of a second.
PRELUDE = """
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct Stream*);
struct Pair { int first; int second; };
__device__ int table[3] = {11, 22, 33};
__device__ int other[3] = {11, 22, 33};
int host_table[3] = {44, 55, 66};
int puts(const char*);
"""
BLOCKS = (
    """#line 100
static __device__ __attribute__((noinline)) int letter(int i) { return "device text"[i] + table[i]; }
__global__ void one(Pair* pair) { int local = letter(pair->first); pair->second = local ^ 1234; }
static __attribute__((noinline)) int scale(int x) { return x * 4321 + puts("host text"); }
int host_one(int x) { return scale(x) + host_table[x]; }
""",
    """#line 200
__global__ void two(char* out, int i) { out[i] = "more text"[i] + other[i]; }
double host_two(double x) { try { return puts("again") * x * 1.25; } catch (int) { return 0; } }
""",
    """#line 300
__global__ void spare() {}
""",
)
SOURCE = PRELUDE + "".join(BLOCKS)
REORDERED = PRELUDE + "".join(reversed(BLOCKS))

GPU = "--offload-arch=gfx90a"
DEVICE = (GPU, "--offload-device-only", "--no-gpu-bundle-output")
SPIRV = ("--offload-arch=amdgcnspirv", "-use-spirv-backend", "-fvisibility=default", *DEVICE[1:])
LEVELS = {
    "optimised": ("-O2", GPU),
    "debug": ("-O2", "-g", GPU),
    "unoptimised": ("-O0", GPU),
    "unoptimised debug": ("-O0", "-g", GPU),
    "relocatable": ("-O2", "-fgpu-rdc", GPU),
    "compressed": ("-O0", "--offload-compress", "--offload-arch=gfx1201"),
    "bitcode debug": ("-O1", "-g", "-emit-llvm", *DEVICE),
    "ir text": ("-O0", "-S", "-emit-llvm", GPU),
    "assembly": ("-O0", "-S", GPU),
    "spirv": ("-O2", *SPIRV),
}
DEBUG_LEVELS = [name for name, flags in LEVELS.items() if "-g" in flags]
HOST_LEVELS = [name for name, flags in LEVELS.items() if DEVICE[1] not in flags]

Build = Callable[[str, tuple[str, ...]], bytes]
Compare = Callable[[bytes, bytes, Sequence[str]], list[str]]


@pytest.fixture(scope="module")
def build(toolchain: HipAmdToolchain, tmp_path_factory: pytest.TempPathFactory) -> Build:
    folder = tmp_path_factory.mktemp("sameness")

    @cache
    def output(source: str, flags: tuple[str, ...]) -> bytes:
        (folder / "a.hip").write_text(source)
        bare = ["--no-offload-new-driver", "-cuid=1", "-nogpuinc", "-nogpulib", "-w"]
        # SPIR-V embeds its command line, where -save-temps keeps random names out.
        bare += ["-save-temps"] if flags[1:] == SPIRV else []
        subprocess.run([toolchain.clang, *bare, "-c", *flags, "a.hip", "-o", "a.out"], cwd=folder, check=True)
        return (folder / "a.out").read_bytes()

    return output


@pytest.fixture
def compare(toolchain: HipAmdToolchain, tmp_path: Path) -> Compare:
    def found(ours: bytes, reference: bytes, flags: Sequence[str]) -> list[str]:
        (tmp_path / "ours").write_bytes(ours)
        (tmp_path / "reference").write_bytes(reference)
        tools = os.path.dirname(toolchain.clang)
        return differences(str(tmp_path / "ours"), str(tmp_path / "reference"), flags, tools)

    return found


@pytest.fixture
def after_edit(build: Build, compare: Compare) -> Callable[[str, str, str], str]:
    def report(level: str, old: str, new: str) -> str:
        flags = LEVELS[level]
        assert SOURCE.count(old) == 1
        return "\n".join(compare(build(SOURCE.replace(old, new), flags), build(SOURCE, flags), flags))

    return report


@pytest.mark.parametrize("level", LEVELS)
def test_order_matters_only_in_optimised_machine_code(build: Build, compare: Compare, level: str) -> None:
    flags = LEVELS[level]
    # The host registers kernels in source order, and IR records the source's checksum: both real changes.
    flags += () if level not in HOST_LEVELS else ("--offload-device-only",)
    flags += ("-gdwarf-4",) if level == "bitcode debug" else ()
    ours, reference = build(REORDERED, flags), build(SOURCE, flags)
    assert ours != reference
    assert bool(compare(ours, reference, flags)) == (level in ("optimised", "debug"))


@pytest.mark.parametrize("flags", [("-O0",), ("-O0", "-g"), ("-O0", "-S"), ("-O2", "-Xarch_host", "-O0")])
def test_unoptimised_host_code_may_be_in_any_order(
    build: Build, compare: Compare, flags: tuple[str, ...]
) -> None:
    flags = (*flags, "--offload-host-only")
    pair = [build(text.replace("__global__ void", "__device__ void"), flags) for text in (REORDERED, SOURCE)]
    assert pair[0] != pair[1]
    assert compare(*pair, flags) == []


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("local ^ 1234", "local | 1234", id="instruction"),
        pytest.param("1234", "1235", id="constant"),
        pytest.param("device text", "device test", id="string"),
        pytest.param(" table[3] = {11, 22, 33}", " table[3] = {11, 22, 34}", id="data"),
        pytest.param("+ other[i]", "+ table[i]", id="address"),
    ],
)
def test_a_change_to_device_code_is_found(
    after_edit: Callable[..., str], level: str, old: str, new: str
) -> None:
    assert "differs" in after_edit(level, old, new)


@pytest.mark.parametrize("level", HOST_LEVELS)
@pytest.mark.parametrize(("old", "new"), [("4321", "4322"), ("host text", "host test"), ("1.25", "1.75")])
def test_a_change_to_host_code_is_found(
    after_edit: Callable[..., str], level: str, old: str, new: str
) -> None:
    report = after_edit(level, old, new)
    assert "differs" in report
    assert level in DEBUG_LEVELS or "gfx" not in report


@pytest.mark.parametrize("level", LEVELS)
def test_a_missing_symbol_is_found(after_edit: Callable[..., str], level: str) -> None:
    report = after_edit(level, BLOCKS[2], "")
    assert ("differs" if level == "optimised" else "_Z5sparev is missing") in report


@pytest.mark.parametrize("level", DEBUG_LEVELS)
@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("pair->second = local", "\npair->second = local", "_Z3oneP4Pair"),
        ("int second;", "union { int second; };", "Pair"),
        (
            "local = letter(pair->first); pair->second = local",
            "value = letter(pair->first); pair->second = value",
            "value",
        ),
    ],
    ids=["line", "type", "variable"],
)
def test_a_change_to_debug_information_is_found(
    after_edit: Callable[..., str], level: str, old: str, new: str, named: str
) -> None:
    assert named in after_edit(level, old, new)


@pytest.mark.parametrize("level", HOST_LEVELS)
def test_a_missing_or_extra_target_is_found(build: Build, compare: Compare, level: str) -> None:
    flags = LEVELS[level]
    one, both = build(SOURCE, flags), build(SOURCE, (*flags, "--offload-arch=gfx1100"))
    (missing,) = compare(one, both, flags)
    (extra,) = compare(both, one, flags)
    assert missing.endswith("gfx1100 is missing")
    assert extra.endswith("gfx1100 is not in the reference")


def test_a_target_feature_is_found_even_when_the_code_is_alike(build: Build, compare: Compare) -> None:
    pair = [build(PRELUDE, ("-O0", f"{GPU}:xnack{setting}", *DEVICE[1:])) for setting in "+-"]
    assert any("ELF header" in line for line in compare(*pair, ["-O0"]))


def test_a_bundle_may_differ_in_compression_version_and_spirv_ids(build: Build, compare: Compare) -> None:
    code = [("amdgcnspirv", build(SOURCE, LEVELS["spirv"])), ("gfx90a", build(SOURCE, ("-O2", *DEVICE)))]
    ours, reference = (bundle.write_fat_binary(code, spirv_ids=ids) for ids in ("both", "runtime"))
    assert (
        compare(compressed.compress(ours, version=2), compressed.compress(reference, version=3), ["-O2"])
        == []
    )
    assert "compressed" in compare(ours, compressed.compress(reference), ["-O2"])[0]
    assert "order" in compare(bundle.write_fat_binary(code[::-1]), reference, ["-O2"])[0]
    assert "aligned" in compare(bundle.write_fat_binary(code, align=1), reference, ["-O2"])[0]
    assert "cannot be read" in compare(ours[:-1], reference, ["-O2"])[0]


def test_preprocessed_text_must_be_identical(build: Build, compare: Compare) -> None:
    flags = ("-E", GPU)
    assert compare(build(REORDERED, flags), build(SOURCE, flags), flags)


def test_identical_files_need_no_tools_and_others_name_the_missing_one(build: Build, tmp_path: Path) -> None:
    flags = ("-O0", *DEVICE)
    paths = [str(tmp_path / name) for name in "ab"]
    for path, source in zip(paths, (SOURCE, REORDERED), strict=True):
        Path(path).write_bytes(build(source, flags))
    assert differences(paths[0], paths[0], flags, str(tmp_path)) == []
    with pytest.raises(DriverError, match="llvm-objdump"):
        differences(paths[0], paths[1], flags, str(tmp_path))


@pytest.mark.parametrize("flags", [("-O0", "-g"), ("-O2", "-g", "-fgpu-rdc")], ids=" ".join)
def test_precompiled_toolchain_headers_make_no_difference(
    toolchain: HipAmdToolchain, compare: Compare, tmp_path: Path, flags: tuple[str, ...]
) -> None:
    (tmp_path / "headers.h").write_text("#include <hip/hip_runtime.h>\n#include <vector>\n")
    example = Path(__file__).parents[2] / "examples/reduction.hip"
    clang = [toolchain.clang, *toolchain.clang_flags, "--no-offload-new-driver", "-cuid=1", GPU, *flags]
    clang += ["-D__AMDGCN_WAVEFRONT_SIZE=64", "-c", str(example), "-o", "a.o"]
    subprocess.run(clang, cwd=tmp_path, check=True)
    reference = (tmp_path / "a.o").read_bytes()

    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    listing = subprocess.run(
        [*clang, "-###"], cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stderr
    for job in [shlex.split(line) for line in listing.splitlines() if line.startswith(' "')]:
        if "-cc1" in job:
            subprocess.run([*job[:-1], "headers.h", "-emit-pch", "-o", "a.pch"], cwd=tmp_path, check=True)
            job += ["-include-pch", "a.pch"]
        subprocess.run(job, cwd=tmp_path, check=True)
    ours = (tmp_path / "a.o").read_bytes()
    assert len(ours) < len(reference)
    assert compare(ours, reference, flags) == []
