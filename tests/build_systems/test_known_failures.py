"""Kinds of fault that users have reported against hipcc and clang."""

import os
import re
from pathlib import Path

import pytest
from building import code_objects, job_lines
from compiling import BARE, DRIVER, driver, run

from amdgpu_driver.targets import native

TWO = ["-nogpuinc", "--offload-arch=gfx90a,gfx1100"]


@pytest.fixture(params=["amdgpu-driver", "hipcc"])
def compiler(request, shims, work):
    program = shims / "bin/hipcc" if request.param == "hipcc" else DRIVER
    return lambda *words, **options: run(program, *words, **options)


def test_arguments_arrive_byte_for_byte(compiler, work):
    text = "a b;$(touch ran)`touch ran`'*"
    (work / "s.hip").write_text("char s[] = S; int f = F(7);\n")
    said = compiler(*TWO, f'-DS="{text}"', "-DF(x)=(x)", "-E", "s.hip").stdout
    assert said.count(f'char s[] = "{text}"; int f = (7);') == 3
    assert not (work / "ran").exists()


def test_spaces_in_every_path(toolchain, compiler, work):
    for folder in ("my tmp", "my include", "my out"):
        (work / folder).mkdir()
    (work / "my rocm").symlink_to(toolchain.root)
    (work / "my include/my header.h").write_text(BARE)
    (work / "my source.hip").write_text('#include "my header.h"\n__global__ void k() {}\nint main() {}\n')
    flags = [*TWO, "-fgpu-rdc", f"--rocm-path={work}/my rocm"]
    env = {"TMPDIR": str(work / "my tmp")}
    compiler(*flags, "-I", "my include", "-MMD", "-c", "my source.hip", "-o", "my out/a b.o", env=env)
    compiler(*flags, "my out/a b.o", "-o", "my out/a b", env=env)
    run(work / "my out/a b")
    rule = (work / "my out/a b.d").read_text().replace("\\\n", "")
    assert re.split(r"(?<!\\)\s+", rule.strip()) == [
        r"my\ out/a\ b.o:",
        r"my\ source.hip",
        r"my\ include/my\ header.h",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_guessed_language_does_not_stick_to_later_inputs(compiler, work, order):
    (work / "d.hip").write_text(BARE + "__device__ int d() { return 1; }\n")
    (work / "m.cu").write_text(
        BARE + "__device__ int d(); __global__ void m(int* p) { *p = d(); } int main() {}"
    )
    flags = ["-nogpuinc", "-fgpu-rdc", "--offload-arch=gfx90a"]
    compiler(*flags, "-c", "d.hip")
    run("ar", "rcs", "libd.a", "d.o")
    compiler(*flags, *["m.cu", "libd.a", "c.c"][::order], "-o", "m")
    run(work / "m")


def test_an_error_for_one_target_fails_every_time_and_leaves_no_object(compiler, work):
    (work / "e.hip").write_text("#ifdef __gfx1100__\n#error only here\n#endif\n")
    for _ in range(2):
        (work / "e.o").write_text("from an earlier build")
        result = compiler(*TWO, "-c", "e.hip", check=False)
        assert (result.returncode, "only here" in result.stderr, (work / "e.o").exists()) == (1, True, False)


@pytest.mark.parametrize("mode", ["-MM", "-c -MMD", "--cuda-device-only -c -MMD"])
def test_one_make_rule_that_has_device_only_headers(compiler, work, mode):
    (work / "dev.h").touch()
    (work / "t.cu").write_text('#ifdef __gfx1100__\n#include "dev.h"\n#endif\n')
    assert compiler(*TWO, *mode.split(), "-MP", "-MT", "t.o", "-MF", "t.d", "t.cu").stderr == ""
    assert (work / "t.d").read_text().replace("\\\n", "").split() == ["t.o:", "t.cu", "dev.h", "dev.h:"]


@pytest.mark.parametrize(
    "words",
    [
        "-M --offload-compress k.hip",
        "-E k.hip",
        "-fsyntax-only k.hip",
        "-S --cuda-device-only k.hip",
        "-shared k.hip",
    ],
)
def test_our_own_flags_draw_no_warning(compiler, words):
    flags = ["-nogpuinc", "--offload-arch=gfx90a", "-fPIC", "-Werror", "-parallel-jobs=2"]
    assert compiler(*flags, *words.split()).stderr == ""
    assert compiler("-Werror", "-c", "c.c").stderr == ""


def test_an_unknown_flag_still_fails(compiler):
    result = compiler(*TWO, "--no-such-flag", "-c", "k.hip", check=False)
    assert (result.returncode, "--no-such-flag" in result.stderr) == (1, True)


def test_files_of_one_name_and_objects_of_one_file_link_together(toolchain, work):
    for folder in ("a", "b"):
        (work / folder).mkdir()
        (work / folder / "k.hip").write_text(BARE + "static __global__ void k() {}\n")
        driver("-nogpuinc", "-c", "k.hip", "-o", "k.o", cwd=folder)
    driver("-nogpuinc", "-c", "k.hip", "-o", "again.o", cwd="a")
    run(Path(toolchain.clang).parent / "ld.lld", "-r", "a/k.o", "b/k.o", "a/again.o", "-o", "all.o")


def test_the_cuid_is_one_for_a_unit_whatever_its_flags(work):
    def cuids(*flags):
        jobs = job_lines(driver("-###", "-nogpuinc", "-o", "k.o", "-c", *flags))
        return set(re.findall(r'"-cuid=(\w+)"', "".join(jobs)))

    (usual,) = cuids("k.hip", *TWO)
    for flags in (
        ["./k.hip", "-Wall", "-MD"],
        ["k.hip", "--cuda-host-only"],
        ["k.hip", "--cuda-device-only"],
    ):
        assert cuids(*flags) == {usual}
    assert cuids("k.hip", "-cuid=mine") == {"mine"}
    assert cuids("k.hip", "-fuse-cuid=none") == set()
    assert cuids("k.hip", "-fuse-cuid=random") != cuids("k.hip", "-fuse-cuid=random")


def test_the_compressed_bundles_version_is_obeyed_past_the_cache(work):
    def version(**env):
        driver(*TWO, "--offload-compress", "--cuda-device-only", "-c", "k.hip", "-o", "k.co", env=env)
        return (work / "k.co").read_bytes()[:6]

    assert [version(), version(), version(COMPRESSED_BUNDLE_FORMAT_VERSION="3")] == [
        b"CCOB\2\0",
        b"CCOB\2\0",
        b"CCOB\3\0",
    ]


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ([], ["32", "64", "64"]),
        (["-mwavefrontsize64"], ["64", "64", "64"]),
        (["-D__AMDGCN_WAVEFRONT_SIZE=16"], ["16", "16", "16"]),
    ],
)
def test_the_wave_size_is_each_targets_own(work, flags, sizes):
    (work / "w.hip").write_text("size __AMDGCN_WAVEFRONT_SIZE\n")
    said = driver(*TWO, *flags, "-Werror", "-E", "w.hip").stdout
    assert re.findall(r"(?m)^size (\w+)", said) == sizes  # gfx1100, gfx90a, the host


def test_a_gcc_without_cxx_headers_is_pointed_out(work):
    gcc = work / "gcc/lib/gcc/x86_64-linux-gnu/99"
    gcc.mkdir(parents=True)
    (gcc / "crtbegin.o").touch()
    result = driver(f"--gcc-install-dir={gcc}", "-x", "hip", "-fsyntax-only", os.devnull, check=False)
    assert "newest GCC" in result.stderr
    assert "amdgpu-driver doctor" in result.stderr


def test_native_is_this_machines_gpus_or_a_clear_error(work):
    result = driver("-###", *TWO, "--offload-arch=native", "-c", "k.hip", check=False)
    if devices := native.amd_devices():
        assert all(
            f'"-target-cpu" "{device.target.partition(":")[0]}"' in result.stderr for device in devices
        )
    else:
        assert (result.returncode, result.stderr.startswith("amdgpu-driver: error: ")) == (1, True)


def test_the_default_target_is_clangs_and_is_made_visible(toolchain, work):
    result = driver("-nogpuinc", "-c", "k.hip", "--explain")
    assert set(code_objects(toolchain, "k.o")) == {"gfx906"}
    assert "no target is named, so clang's default is used, which is gfx906" in result.stderr
