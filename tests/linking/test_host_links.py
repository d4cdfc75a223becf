"""Programs and libraries whose device code is complete in each object."""

from pathlib import Path

import pytest
from building import code_objects
from compiling import clang, driver, run

FLAGS = ["-nogpuinc", "-O2", "-fPIC", "--offload-arch=gfx90a"]


def assert_runs(program="./program"):
    """With no LD_LIBRARY_PATH. 42 needs the C, C++ and HIP parts."""
    result = run(program, check=False)
    assert result.returncode == 42, result.stderr


@pytest.fixture
def objects():
    driver(*FLAGS, "-c", "whole.hip")
    driver("-fPIC", "-c", "plain.c", "caller.cpp")
    run("ar", "rcs", "libwhole.a", "whole.o")
    run("ar", "rcsT", "libthin.a", "whole.o")


@pytest.mark.usefixtures("objects")
def test_objects_and_archives_need_no_flag(toolchain):
    clang(toolchain, "--hip-link", "caller.o", "plain.o", "whole.o", *toolchain.link_flags, "-o", "clangs")
    for inputs in (
        "whole.o",
        "libwhole.a",
        "libthin.a",
        "-L. -lwhole",
        "-L . -l:libwhole.a",
        "--hip-link whole.o",
    ):
        assert driver("-Werror", "caller.o", "plain.o", *inputs.split(), "-o", "program").stderr == ""
        assert_runs()
        assert code_objects(toolchain, "program") == code_objects(toolchain, "clangs")


def test_a_program_without_hip_does_not_need_the_runtime():
    Path("empty.c").write_text("int main() {}\n")
    driver("-c", "empty.c")
    driver("empty.o", "-o", "program")
    assert b"amdhip64" not in Path("program").read_bytes()


@pytest.mark.usefixtures("objects")
@pytest.mark.parametrize(
    "inputs", ["whole.hip plain.c caller.cpp", "caller.o plain.c whole.hip", "plain.c caller.cpp libwhole.a"]
)
def test_mixed_inputs(inputs):
    driver("-nogpuinc", "--offload-arch=gfx90a", *inputs.split(), "-o", "program")
    assert_runs()


@pytest.mark.usefixtures("objects")
def test_a_shared_library_serves_the_systems_compiler(tmp_path):
    driver("-shared", "whole.o", "plain.o", "-o", "libshared.so")
    run("c++", "caller.o", "-L.", "-lshared", f"-Wl,-rpath,{tmp_path}", "-o", "program")
    assert_runs()


@pytest.mark.usefixtures("objects")
def test_a_partial_link():
    driver("-r", "whole.o", "plain.o", "-o", "both.o")
    driver("caller.o", "both.o", "-o", "program")
    assert_runs()


def test_host_lto_objects():
    driver(*FLAGS, "-flto", "-c", "whole.hip")
    driver("-flto", "whole.o", "plain.c", "caller.cpp", "-o", "program")
    assert_runs()


def test_the_runtimes_libraries_are_found():
    Path("count.c").write_text("int hipGetDeviceCount(int*); int main() { int n; hipGetDeviceCount(&n); }")
    driver("count.c", "-lamdhip64", "-o", "program")
    run("./program")


@pytest.mark.usefixtures("objects")
@pytest.mark.parametrize("hip", ["whole.o", "whole.hip"])
def test_a_link_longer_than_the_kernel_allows(hip):
    Path("arguments").write_text(f"-Wl,--defsym={'x' * 4000}=0\n" * 800)
    driver(*FLAGS, "@arguments", "caller.o", "plain.o", hip, "-o", "program")
    assert_runs()


@pytest.mark.usefixtures("objects")
def test_a_damaged_object_is_the_linkers_to_report():
    Path("cut.o").write_bytes(Path("whole.o").read_bytes()[:200])
    result = driver("caller.o", "cut.o", "-o", "program", check=False)
    assert (result.returncode, "ld.lld: error: cut.o" in result.stderr) == (1, True)
