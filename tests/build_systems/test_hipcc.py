"""`toolchain shims`, and the programs that it makes."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from building import code_objects, job_lines, path_with
from compiling import BARE, assert_same, clang, driver, run

from amdgpu_driver import __version__

TARGET = "--offload-arch=gfx90a"


@pytest.fixture
def hipcc(shims, work, monkeypatch):
    monkeypatch.delenv("AMDGPU_DRIVER_TOOLCHAIN")  # the shims' own root must be enough
    return lambda *words, **options: run(shims / "bin/hipcc", *words, **options)


def passes(result):
    """The words of each cc1 job that -### printed."""
    return [shlex.split(line) for line in job_lines(result) if '"-cc1"' in line]


def device_targets(result):
    return {job[job.index("-target-cpu") + 1] for job in passes(result) if "-fcuda-is-device" in job}


def test_it_gives_what_clang_gives_for_hipccs_flags(toolchain, hipcc):
    flags = ["-nogpuinc", "-cuid=k", TARGET, "-c"]
    hipcc(*flags, "k.cpp", "-o", "ours.o")
    clang(toolchain, "-O3", *flags, "-x", "hip", "k.cpp", "-o", "clang.o")
    assert_same(toolchain, "ours.o", "clang.o", ["-O3"])


@pytest.mark.parametrize(
    ("words", "env", "language", "level"),
    [
        (["k.cpp"], {}, "hip", "-O3"),
        (["k.cu", "-O1"], {}, "hip", "-O1"),
        (["c.c"], {}, "c", "-O3"),
        (["-x", "c++", "k.cu"], {}, "c++", "-O3"),
        (["k.cpp"], {"HIP_COMPILE_CXX_AS_HIP": "0"}, "c++", "-O3"),
        (["k.hip", "-O1"], {"HIPCC_COMPILE_FLAGS_APPEND": "-O2 '-DS=a b'"}, "hip", "-O2"),
        (["k.hip", "--hipcc-func-supp", "-use-staticlib"], {"HIPCC_LINK_FLAGS_APPEND": "-O1"}, "hip", "-O3"),
    ],
)
def test_language_and_level(hipcc, words, env, language, level):
    result = hipcc("-###", "-Werror", TARGET, "-c", *words, env=env)
    assert {(job[-2], level in job) for job in passes(result)} == {(language, True)}
    assert ("S=a b" in passes(result)[0]) == ("HIPCC_COMPILE_FLAGS_APPEND" in env)


def test_targets_come_from_flags_then_the_variable_then_the_settings(hipcc, work):
    env = {"HCC_AMDGPU_TARGET": "gfx908,gfx1030", "AMDGPU_DRIVER_TARGETS": "gfx942"}
    (work / "flags").write_text("--amdgpu-target=gfx90a,gfx1100 --amdhsa-code-object-version=5 -O1")
    named = hipcc("-###", "-c", "k.hip", "@flags", env=env)
    assert device_targets(named) == {"gfx90a", "gfx1100"}
    assert {"-mcode-object-version=5", "-O1"} <= set(passes(named)[0])
    assert "--amdgpu-target is deprecated" in named.stderr
    assert device_targets(hipcc("-###", "-c", "k.hip", env=env)) == {"gfx908", "gfx1030"}
    del env["HCC_AMDGPU_TARGET"]
    assert device_targets(hipcc("-###", "-c", "k.hip", env=env)) == {"gfx942"}


def test_a_link_takes_the_runtime_and_its_variables(hipcc, work):
    (work / "main.c").write_text(
        "#define __HIP_PLATFORM_AMD__\n#include <hip/hip_runtime_api.h>\n"
        "int main() { int count; hipGetDeviceCount(&count); }\n"
    )
    hipcc("-c", "main.c")
    env = {"HIPCC_LINK_FLAGS_APPEND": "'-Wl,-Map,a map'", "HIP_LIB_PATH": str(work / "extra")}
    hipcc("main.o", "-o", "main", env=env)
    run(work / "main")
    assert (work / "a map").exists()
    assert bytes(work / "extra") in (work / "main").read_bytes()


def test_the_whole_command_cache_knows_the_personality_and_the_variables(toolchain, hipcc, shims, work):
    (work / "v.hip").write_text(
        BARE + "#ifndef V\n#define V 1\n#endif\n__global__ void k(int* p) { *p = V; }"
    )
    words = ["-nogpuinc", TARGET, "-c", "v.hip"]

    def build(program, **env):
        """The code, and whether anything past the entry point's own look-up was loaded."""
        result = run(shims / "bin" / program, *words, env={"PYTHONPROFILEIMPORTTIME": "1", **env})
        return code_objects(toolchain, "v.o"), "amdgpu_driver.cli.compile" in result.stderr

    first, _ = build("hipcc")
    build("hipcc")  # the first run may have met files too new to vouch for
    assert build("hipcc") == (first, False)
    assert build("hipcc", HIPCC_COMPILE_FLAGS_APPEND="-DV=2")[0] != first
    run(shims / "bin/amdclang++", *words)
    as_clang = (work / "v.o").read_bytes()
    build("hipcc")
    assert (work / "v.o").read_bytes() != as_clang  # only hipcc optimises the host's code unasked


def test_verbosity_is_printed_every_time(hipcc):
    for _ in range(3):
        said = hipcc("-nogpuinc", TARGET, "-c", "k.hip", env={"HIPCC_VERBOSE": "7"}).stdout
        assert "HIP_PLATFORM=amd\n" in said
        assert f"hipcc-args: -nogpuinc {TARGET} -c k.hip\n" in said
        assert "-O3" in shlex.split(said.partition("hipcc-cmd: ")[2])


def test_questions(toolchain, hipcc, shims):
    short = hipcc("--short-version").stdout
    assert short.startswith("{}.{}.".format(*toolchain.hip_version))
    banner = run(toolchain.clang, "--version").stdout
    assert hipcc("--version").stdout == f"HIP version: {short}{banner}amdgpu-driver {__version__}\n"
    assert f"--rocm-path={shims}" in shlex.split(hipcc("--cxxflags").stdout)
    assert "--hip-link" in shlex.split(hipcc("--ldflags").stdout)


def test_bad_quoting_in_a_variable(hipcc):
    result = hipcc("-c", "k.hip", env={"HIPCC_COMPILE_FLAGS_APPEND": "-D'x"}, check=False)
    assert (result.returncode, "HIPCC_COMPILE_FLAGS_APPEND is" in result.stderr) == (1, True)


def test_hipconfig(hipcc, shims):
    def ask(*words, **options):
        return run(shims / "bin/hipconfig", *words, **options).stdout

    answers = {"-p": shims, "--rocmpath": shims, "-P": "amd", "-c": "clang", "--runtime": "rocclr"}
    assert {word: ask(word) for word in answers} == {word: str(text) for word, text in answers.items()}
    assert ask("-v", "-n") == hipcc("--short-version").stdout
    assert ask("--platform", env={"HIP_PLATFORM": "nvidia"}) == "nvidia"
    assert "HIP_RUNTIME: rocclr\n" in ask("--full") == ask()
    assert "good" in ask("--check", env=path_with(shims / "bin"))
    assert "no option '--rocm'" in run(shims / "bin/hipconfig", "--rocm", check=False).stderr
    run(
        "c++",
        *ask("--cpp_config").split(),
        "-fsyntax-only",
        "-xc++",
        "-",
        input="#include <hip/hip_common.h>",
    )


def test_the_clang_that_hipconfig_names_is_us(toolchain, hipcc, shims, work):
    folder = Path(run(shims / "bin/hipconfig", "-l").stdout)
    env = {"HIP_CLANG_PATH": str(folder), "HIP_PATH": str(shims)}
    for program in (folder / "clang", folder / "clang++", shims / "bin/amdclang++"):
        run(program, "-nogpuinc", "--offload-arch=mi300x", "-c", "k.hip", env=env)
        assert set(code_objects(toolchain, "k.o")) == {"gfx942"}
    links = [job_lines(run(folder / name, "-###", "c.c"))[-1] for name in ("clang", "clang++")]
    assert ['"-lstdc++"' in link for link in links] == [False, True]


def test_pytorch_finds_the_root_from_hipccs_real_path(shims):
    root = Path(os.path.realpath(shims / "bin/hipcc")).parent.parent
    assert (root / "include/hip/hip_runtime.h").exists()
    assert (root / "lib/libamdhip64.so").exists()


def test_the_bundler(toolchain, hipcc, shims, work):
    hipcc("-nogpuinc", "--genco", TARGET, "k.hip", "-o", "k.co")
    target = "-targets=hipv4-amdgcn-amd-amdhsa--gfx90a"
    for name, folder in (("ours", shims / "bin"), ("real", Path(toolchain.clang).parent)):
        run(
            folder / "clang-offload-bundler", "-type=o", "-unbundle", target, "-input=k.co", f"-output={name}"
        )
    assert (work / "ours").read_bytes() == (work / "real").read_bytes()
    # An object bundle with no host entry has crashed the real one.
    run(shims / "bin/clang-offload-bundler", "-type=o", target, "-input=ours", "-output=again")
    listed = run(Path(toolchain.clang).parent / "clang-offload-bundler", "-type=o", "-list", "-input=again")
    assert listed.stdout.split() == [target.partition("=")[2]]


def test_hips_headers_are_recognised_through_the_shims_links(shims, work):
    (work / "k.hip").write_text("#include <hip/hip_runtime.h>\n")
    explanation = run(
        shims / "bin/hipcc", "--offload-arch=gfx90a,gfx1100", "-fsyntax-only", "k.hip", "--explain"
    ).stderr
    assert "split by branches of HIP's headers that have not been compiled before" in explanation


def test_shims_can_be_made_again_through_themselves_and_keep_the_users_files(work, monkeypatch):
    driver("toolchain", "shims", "my rocm")
    (work / "my rocm/include/mine.h").touch()
    (work / "my rocm/include/thrust").unlink()
    (work / "my rocm/include/thrust").mkdir()  # their own version, over our link
    monkeypatch.delenv("AMDGPU_DRIVER_TOOLCHAIN")
    driver("toolchain", "shims", "my rocm", env={"ROCM_PATH": str(work / "my rocm")})
    assert (work / "my rocm/include/mine.h").exists()
    assert not any((work / "my rocm/include/thrust").iterdir())
    run(work / "my rocm/bin/hipcc", "-nogpuinc", TARGET, "-c", "k.hip")


def test_shims_of_an_installed_rocm_keep_its_other_tools(toolchain, work):
    for folder in ("installed/bin", "installed/.info"):
        (work / folder).mkdir(parents=True)
    for name in ("include", "lib", "share", "amdgcn"):
        (work / "installed" / name).symlink_to(Path(toolchain.root, name))
    for name in ("bin/hipcc", "bin/hipify-perl", ".info/version"):
        (work / "installed" / name).write_text("its own")
    driver("toolchain", "shims", "rocm", "--rocm-path", "installed")
    kept = [(work / "rocm" / name).read_text() for name in ("bin/hipify-perl", ".info/version")]
    assert [*kept, (work / "installed/bin/hipcc").read_text()] == ["its own"] * 3
    run(work / "rocm/bin/hipcc", "-nogpuinc", TARGET, "-c", "k.hip")


def test_the_bundler_in_llvms_folder_takes_the_host_id_that_rocms_makefiles_write(shims, work):
    ids = "-targets=host-x86_64-unknown-linux,hipv4-amdgcn-amd-amdhsa--gfx90a"
    run(
        shims / "llvm/bin/clang-offload-bundler",
        "-type=o",
        ids,
        "-input=/dev/null",
        "-input=c.c",
        "-output=b",
    )
    assert (work / "b").read_bytes().endswith((work / "c.c").read_bytes())


def test_a_real_hipcc_is_never_replaced_or_shadowed(work):
    (work / "rocm/bin").mkdir(parents=True)
    (work / "rocm/bin/hipcc").write_text("real")
    assert "Name a new or empty folder" in driver("toolchain", "shims", "rocm", check=False).stderr
    assert (work / "rocm/bin/hipcc").read_text() == "real"
    assert not shutil.which("hipcc", path=os.path.dirname(sys.executable))


def test_a_python_whose_path_has_a_space(work):
    (work / "my env").symlink_to(sys.prefix)
    python = work / "my env" / os.path.relpath(sys.executable, sys.prefix)
    run(python, "-m", "amdgpu_driver", "toolchain", "shims", "rocm")
    assert run(work / "rocm/bin/hipconfig", "-P").stdout == "amd"
