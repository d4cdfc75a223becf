"""--version, --help, completion, and running a command from Python."""

import pytest
from building import code_objects
from compiling import driver, run

from amdgpu_driver import __version__
from amdgpu_driver.cli import compile_options
from amdgpu_driver.options import arguments
from amdgpu_driver.pipeline import command


def test_the_version_is_clangs_and_then_ours(toolchain):
    banner = run(toolchain.clang, "--version").stdout
    assert driver("--version").stdout == f"{banner}amdgpu-driver {__version__}\n"


def test_the_version_starts_no_download(toolchain, tmp_path):
    said = driver("--version", env={"XDG_DATA_HOME": str(tmp_path)}).stdout
    assert said.split()[:3] == run(toolchain.clang, "--version").stdout.split()[:3]
    assert list(tmp_path.iterdir()) == []


def test_help_names_each_of_our_flags():
    said = driver("--help").stdout
    own = set(arguments.table()["own"]) - {"--no-offload-arch"}
    assert own <= {option.opts[0] for option in compile_options.options()}
    assert all(flag in said for flag in own)


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("tool", ["toolchain"]),
        ("toolchain sh", ["shims", "show"]),
        ("--expl", ["--explain"]),
        ("-O3 -c k.hip --ver", ["--verify", "--version"]),
        ("--offload-arch = gfx90a,gfx95", ["gfx90a,gfx950"]),  # as bash splits it
        ("-c k.hip --offload-arch amdgcn", ["amdgcnspirv"]),
    ],
)
def test_bash_completes(words, wanted):
    script = """eval "$(amdgpu-driver completion bash)"
    COMP_WORDS=(amdgpu-driver "$@") COMP_CWORD=$#
    _amdgpu_driver_completion amdgpu-driver
    echo "${COMPREPLY[@]}" """
    assert run("bash", "-c", script, "bash", *words.split()).stdout.split() == wanted


def test_python_gets_the_status_and_the_messages(toolchain, work, capfd):
    flags = ["-nogpuinc", "--offload-arch=gfx90a", "-c", "-o", "out.o"]
    assert command.capture([*flags, "-x", "hip", "-"], (work / "k.hip").read_bytes()).status == 0
    assert set(code_objects(toolchain, "out.o")) == {"gfx90a"}
    for language in ("hip", "c"):
        outcome = command.capture([*flags, "-x", language, "-"], b"#error mine\n")
        assert (outcome.status, b"error: mine" in outcome.stderr) == (1, True)
    assert capfd.readouterr() == ("", "")
