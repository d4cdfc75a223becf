"""-fgpu-rdc, against clang's own links."""

import re
from pathlib import Path

import pytest
from building import code_objects
from compiling import clang, driver, run

LINK = ["-O2", "-fgpu-rdc", "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx1100"]
COMPILE = ["-nogpuinc", "-fPIC", *LINK]


def link_with_clang(toolchain, *words):
    clang(toolchain, *LINK, "--hip-link", *words, *toolchain.link_flags, "-o", "clangs")
    return code_objects(toolchain, "clangs")


@pytest.fixture
def objects():
    driver(*COMPILE, "-c", "main.hip", "triple.hip")


def test_objects_interchange_with_clangs(toolchain):
    driver(*COMPILE, "-c", "main.hip")
    clang(toolchain, *COMPILE, "-c", "triple.hip")
    driver(*LINK, "--hip-link", "main.o", "triple.o", "-o", "program")
    run("./program")
    assert code_objects(toolchain, "program") == link_with_clang(toolchain, "main.o", "triple.o")
    run("./clangs")
    assert Path("program").read_bytes() == Path("clangs").read_bytes()


@pytest.mark.parametrize("cuid", [[], ["-fuse-cuid=random"]])
def test_sources_and_objects_in_one_command(toolchain, cuid):
    driver(*COMPILE, "-c", "triple.hip")
    result = driver(
        *COMPILE, *cuid, "main.hip", "plain.c", "triple.o", "whole.hip", "-o", "program", "--verify"
    )
    assert "verified" in result.stderr
    run("./program")
    for code in code_objects(toolchain, "program").values():
        assert b"_Z5applyPi.kd" in code
        assert b"_Z5wholePi.kd" in code


@pytest.mark.usefixtures("objects")
def test_the_targets_are_the_objects_own_unless_named(toolchain):
    driver("-fgpu-rdc", "main.o", "triple.o", "-o", "program", env={"AMDGPU_DRIVER_TARGETS": "gfx942"})
    assert set(code_objects(toolchain, "program")) == {"gfx90a:xnack+", "gfx1100"}
    driver("-fgpu-rdc", "--offload-arch=gfx1100", "main.o", "triple.o", "-o", "program")
    assert set(code_objects(toolchain, "program")) == {"gfx1100"}


@pytest.mark.usefixtures("objects")
def test_an_archives_unused_members_stay_out_of_the_host(toolchain):
    driver(*COMPILE, "-c", "unused.hip")
    run("ar", "rcs", "libparts.a", "triple.o", "unused.o")
    for library in (["libparts.a"], ["-L.", "-lparts"]):
        driver(*LINK, "main.o", *library, "-o", "program")
        run("./program")
        assert code_objects(toolchain, "program") == link_with_clang(toolchain, "main.o", *library)
    driver(*LINK, "main.o", "-Wl,--whole-archive", "libparts.a", "-Wl,--no-whole-archive", "-o", "program")
    assert run("./program", check=False).returncode == 3


@pytest.mark.usefixtures("objects")
def test_libraries_that_need_no_further_device_link(toolchain):
    driver(*LINK, "--emit-static-lib", "main.o", "triple.o", "-o", "libdone.a")
    run("c++", "libdone.a", *toolchain.link_flags, "-lamdhip64", "-o", "program")
    run("./program")
    driver("libdone.a", "-o", "program")
    driver(*LINK, "-shared", "main.o", "triple.o", "-o", "libdone.so")
    reference = link_with_clang(toolchain, "main.o", "triple.o")
    assert code_objects(toolchain, "program") == code_objects(toolchain, "libdone.so") == reference


@pytest.mark.usefixtures("objects")
def test_a_device_link_alone(toolchain):
    flags = [*LINK, "--hip-link", "--offload-device-only", "main.o", "triple.o"]
    assert "clang runs this command whole" not in driver(*flags, "-o", "ours.co", "--explain").stderr
    clang(toolchain, *flags, "-o", "clangs.co")
    assert Path("ours.co").read_bytes() == Path("clangs.co").read_bytes()


@pytest.mark.usefixtures("objects")
def test_targets_are_linked_side_by_side(toolchain, tmp_path):
    """Each device link waits until the other has begun, so one after another they would fail."""
    lld = Path("tools/lld")
    lld.parent.mkdir()
    lld.write_text(f"""#!/bin/sh
touch begun.$$
for _ in $(seq 600); do
    [ "$(ls begun.* | wc -l)" = 2 ] && exec '{Path(toolchain.clang).parent}/lld' "$@"
    sleep 0.1
done
exit 1
""")
    lld.chmod(0o755)
    driver(*LINK, f"-B{tmp_path}/tools", "--offload-jobs=2", "main.o", "triple.o", "-o", "program")
    assert len(list(tmp_path.glob("begun.*"))) == 2


@pytest.mark.usefixtures("objects")
def test_each_targets_link_is_cached_by_its_contents(toolchain):
    def reused(*flags):
        said = driver(*LINK, *flags, "main.o", "triple.o", "-o", "program", "--explain").stderr
        assert code_objects(toolchain, "program") == link_with_clang(toolchain, *flags, "main.o", "triple.o")
        return re.findall(r"device link \[(.*)\]: cache hit", said)

    def edit(text):
        Path("triple.hip").write_text(Path("triple.hip").read_text() + text)
        driver(*COMPILE, "-c", "triple.hip")

    assert reused() == []
    edit("int host_only() { return 1; }\n")
    assert reused() == ["gfx1100, gfx90a:xnack+"]
    edit("#ifdef __gfx1100__\n__global__ void added() {}\n#endif\n")
    assert reused() == ["gfx90a:xnack+"]
    assert reused("-O1") == []
    for _ in range(2):
        assert reused("-Xoffload-linker", "-Map=map") == []


@pytest.mark.usefixtures("objects")
def test_a_failed_device_link_leaves_no_program():
    Path("program").write_text("from an earlier build")
    result = driver(*LINK, "main.o", "-o", "program", check=False)
    assert (result.returncode, "undefined hidden symbol: triple(int)" in result.stderr) == (1, True)
    assert not Path("program").exists()


@pytest.mark.usefixtures("objects")
def test_a_link_that_forgets_the_flags_fails_as_clangs_does_and_names_them():
    result = driver("main.o", "triple.o", "-o", "program", check=False)
    assert (result.returncode, "undefined symbol: __hip_fatbin" in result.stderr) == (1, True)
    assert "link with -fgpu-rdc --hip-link" in result.stderr


def test_the_new_drivers_objects_go_to_clang_whole(toolchain):
    flags = ["-O2", "-fgpu-rdc", "--offload-arch=gfx90a"]
    driver(*flags, "-nogpuinc", "--offload-new-driver", "-c", "main.hip", "triple.hip")
    result = driver(*flags, "main.o", "triple.o", "-o", "program", "--explain")
    assert "clang runs this command whole" in result.stderr
    run("./program")
    assert b"_Z5applyPi.kd" in code_objects(toolchain, "program")["gfx90a"]


def test_save_temps_and_spirv(toolchain):
    driver(*COMPILE, "-save-temps", "main.hip", "triple.hip", "-o", "program")
    run("./program")
    assert list(Path().glob("*.hipfb"))
    driver("-nogpuinc", "-fgpu-rdc", "--offload-arch=amdgcnspirv", "-c", "main.hip", "triple.hip")
    driver("-fgpu-rdc", "main.o", "triple.o", "-o", "program")
    assert "amdgcnspirv" in driver("inspect", "program").stdout
