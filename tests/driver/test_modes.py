"""clang's modes and flags, each compared with clang."""

import json
import re
import shlex

import pytest
from compiling import BARE, clang, compile_like_clang, driver

from amdgpu_driver.formats import bundle, compressed

BASE = ["-nogpuinc", "-O2", "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx1100"]


def ids(path):
    return [entry.id for entry in bundle.read_bundle(compressed.expand_if_compressed(path.read_bytes()))]


@pytest.mark.parametrize(
    "flags",
    [
        "-c",
        "-S",
        "-E",
        "-c -emit-llvm",
        "-S -emit-llvm",
        "-c --offload-device-only",
        "-c --cuda-host-only",
        "-S --cuda-device-only --gpu-bundle-output",
        "-c --offload-device-only --no-gpu-bundle-output --no-offload-arch=gfx1100",
        "-c --offload-compress",
        "-c -mcode-object-version=5",
        "-c -nogpulib",
        "-c -Xarch_gfx1100 -O0 -Xarch_host -fPIC",
        "-c -fgpu-rdc",
        "-c -save-temps",
        "-c -ffast-math",
    ],
)
def test_each_mode_gives_clangs_output(toolchain, folder, flags):
    words = flags.split()
    base = BASE[:-1] if "--no-offload-arch=gfx1100" in words else BASE
    compile_like_clang(toolchain, *base, *words, "k.hip", cwd=folder)


@pytest.mark.parametrize(
    "flags", ["-c", "-S", "-c -save-temps", "-c --offload-device-only", "-fsyntax-only", "-c -MD"]
)
def test_without_o_the_files_have_clangs_names(toolchain, folder, flags):
    written = []
    for name, compiler in (
        ("ours", driver),
        ("theirs", lambda *words, cwd: clang(toolchain, *words, cwd=cwd)),
    ):
        (folder / name).mkdir()
        compiler(*BASE, *flags.split(), "../k.hip", cwd=folder / name)
        written.append(sorted(path.name for path in (folder / name).iterdir()))
    assert written[0] == written[1]


def test_several_inputs_give_an_object_each(folder):
    (folder / "other.hip").write_text(BARE + "__global__ void other() {}\n")
    (folder / "plain.c").write_text("int class = 1;\n")
    driver(*BASE, "-c", "k.hip", "plain.c", "other.hip")
    assert {path.name for path in folder.glob("*.o")} == {"k.o", "other.o", "plain.o"}


def test_every_pass_reads_standard_input(toolchain, folder):
    driver(*BASE, "-x", "hip", "-c", "-", "-o", "k.o", input=(folder / "k.hip").read_text())
    report = driver("inspect", "--json", "k.o").stdout
    assert report.count('"k(int*)"') >= 2


def test_preprocessed_output_of_several_inputs_is_in_order(toolchain, folder):
    (folder / "other.hip").write_text("int other;\n")
    flags = [*BASE, "-E", "-P", "other.hip", "k.hip"]
    assert driver(*flags).stdout == clang(toolchain, *flags).stdout


def test_response_files_nest_and_keep_quotes(toolchain, folder):
    (folder / "inner.rsp").write_text("--offload-arch=gfx1030 '-DTEXT=\"a b\"'\r\n")
    (folder / "outer.rsp").write_text('-nogpuinc @inner.rsp -E "-DPATH=x\\ y" text.hip')
    (folder / "text.hip").write_text("TEXT PATH\n")
    output = driver("@outer.rsp").stdout
    assert '"a b" x y' in output
    assert "gfx1030" in output


def test_a_response_file_that_includes_itself_is_refused(folder):
    (folder / "loop.rsp").write_text("@loop.rsp")
    assert "includes itself" in driver("@loop.rsp", check=False).stderr


def test_the_plan_is_printed_and_nothing_is_run(folder):
    text = driver(*BASE, "-###", "-c", "k.hip", "-DA=a b", "-Xarch_host", "-DONLY_HOST").stderr
    jobs = [shlex.split(line) for line in text.splitlines() if line.startswith(' "')]
    compiles = [job for job in jobs if "-cc1" in job]
    assert len(compiles) == 3
    assert all("A=a b" in job for job in compiles)
    assert ["ONLY_HOST" in job for job in compiles] == [False, False, True]
    assert not list(folder.glob("*.o"))


def test_verbose_shows_the_commands_and_the_search_path(folder):
    text = driver(*BASE, "-v", "-c", "k.hip").stderr
    assert "clang version" in text
    assert " -target-cpu gfx1100 " in text
    assert "#include <...> search starts here" in text


@pytest.mark.parametrize(
    "flags", ["-M", "-MM", "-c -MD -MF -", "-c -MMD -MP -MF -", "-c --cuda-device-only -MD -MF -"]
)
def test_dependencies_cover_every_pass(folder, flags):
    (folder / "gain $.h").write_text("")
    (folder / "host.h").write_text("")
    (folder / "k.hip").write_text('#ifdef __gfx1100__\n#include "gain $.h"\n#endif\n#include <stddef.h>\n')
    rule = driver(*BASE, *flags.split(), "k.hip").stdout
    assert re.match(r"k\.o: k\.hip \\\n", rule)
    assert "gain\\ $$.h" in rule
    assert ("stddef.h" in rule) == ("-MM" not in flags)
    assert ("\ngain\\ $$.h:\n" in rule) == ("-MP" in flags)
    assert "\nk.hip:" not in rule


def test_targets_are_canonical_and_can_be_taken_back(folder):
    targets = ["--offload-arch=gfx906,gfx90a:xnack-:sramecc+", "--offload-arch=gfx11-generic"]
    driver(
        "-nogpuinc",
        *targets,
        "--no-offload-arch=gfx906",
        "--offload-device-only",
        "-c",
        "k.hip",
        "-o",
        "k.fb",
    )
    assert [name.rpartition("--")[2] for name in ids(folder / "k.fb")[1:]] == [
        "gfx11-generic",
        "gfx90a:sramecc+:xnack-",
    ]


def test_with_no_target_clangs_default_is_built(toolchain, folder):
    compile_like_clang(toolchain, "-nogpuinc", "-O1", "-c", "k.hip", cwd=folder)


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--offload-arch=gfx90q", "did you mean gfx90"),
        ("--offload-arch=gfx1109", "did you mean gfx110"),
        ("--offload-arch=gfx1100:xnack+", "leave ':xnack+' out"),
        ("--offload-arch=gfx90a,gfx90a:xnack+", "named by all targets or by none"),
        ("--offload-jobs=many", "a whole number"),
        ("-fno-such-flag", "unknown argument"),
        ("missing.hip", "no such file"),
    ],
)
def test_a_bad_command_line_gets_the_rule(folder, flag, expected):
    result = driver("-nogpuinc", "-c", "k.hip", flag, check=False)
    assert result.returncode == 1
    assert expected in result.stderr


def test_an_output_folder_that_is_missing_is_named(folder):
    result = driver(*BASE, "-c", "k.hip", "-o", "missing/k.o", check=False)
    assert result.returncode == 1
    assert "missing/k.o" in result.stderr


def cuid(*words, **options):
    return re.search(r'"-cuid=(\w+)"', driver("-nogpuinc", "-###", "-c", *words, **options).stderr)[1]


def test_the_default_cuid_names_the_unit_and_nothing_else(folder):
    usual = cuid("k.hip", "-o", "k.o")
    assert cuid("./k.hip", "-o", folder / "k.o", "-Wall", "-MD", "--offload-arch=gfx942") == usual
    assert cuid("k.hip", "-o", "other.o") != usual
    assert cuid("k.hip", "-o", "k.o", "-DX") != usual
    (folder / "twin").mkdir()
    (folder / "twin/k.hip").write_text("")
    assert cuid("k.hip", "-o", "k.o", cwd=folder / "twin") != usual
    mapped = [cuid("k.hip", f"-ffile-prefix-map={root}=.", cwd=root) for root in (folder, folder / "twin")]
    assert mapped[0] == mapped[1]


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ([], ["32", "64", "64"]),
        (["-mwavefrontsize64"], ["64"] * 3),
        (["-D__AMDGCN_WAVEFRONT_SIZE=7"], ["7"] * 3),
    ],
)
def test_old_headers_get_each_targets_wave_size(folder, flags, sizes):
    (folder / "k.hip").write_text("size __AMDGCN_WAVEFRONT_SIZE\n")
    assert re.findall(r"size (\w+)", driver(*BASE, *flags, "-E", "k.hip").stdout) == sizes


def test_spirv_gets_no_wave_size(folder):
    (folder / "k.hip").write_text("size __AMDGCN_WAVEFRONT_SIZE\n")
    output = driver("-nogpuinc", "--offload-arch=amdgcnspirv", "-E", "k.hip").stdout
    assert re.findall(r"size (\w+)", output) == ["__AMDGCN_WAVEFRONT_SIZE", "64"]


def test_verify_compares_with_a_plain_compile(folder):
    assert "verified" in driver(*BASE, "-c", "k.hip", "--verify").stderr


def test_verify_notices_a_wrong_result(folder, monkeypatch):
    from amdgpu_driver.cli import compile
    from amdgpu_driver.formats import host_object

    real = host_object.with_fat_binary
    monkeypatch.setattr(host_object, "with_fat_binary", lambda data, fat: real(data, fat[:-9] + b"corrupted"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert compile.main([*BASE, "-c", "k.hip", "--verify"], "0" * 40, "", "") == 1


def test_a_trace_has_every_stage(folder):
    driver(*BASE, "-c", "k.hip", "--trace", "trace.json")
    names = {event["name"] for event in json.loads((folder / "trace.json").read_text())["traceEvents"]}
    assert {"parse gfx1100 k.hip", "generate gfx90a:xnack+ k.hip", "compile host k.hip"} <= names
