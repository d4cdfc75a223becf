"""`amdgpu-driver check` on sources and compilation databases, through the real driver."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from formats.samples import KERNELS, PRELUDE, cli

from amdgpu_driver import datafiles
from amdgpu_driver.reports import compile_database

BARE = ("-nogpuinc", "-nogpulib")
UNPORTABLE = '#ifdef __gfx1100__\n#error "needs wave64"\n#endif\n'


@pytest.fixture(autouse=True)
def project(toolchain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my build").mkdir()
    (tmp_path / "kernels.cpp").write_text(PRELUDE + KERNELS)
    (tmp_path / "budget.yaml").write_text("rules: [max_spills: 0]")


def checks(*words, status):
    return json.loads(cli("check", "--json", *words, status=status).stdout)["checks"]


def database(tmp_path, *commands):
    entries = [
        {"directory": str(tmp_path / "my build"), "file": file, "command": line} for file, line in commands
    ]
    (tmp_path / "my build/compile_commands.json").write_text(json.dumps(entries))
    return "my build/compile_commands.json"


def test_source_with_flags():
    asked = ("kernels.cpp", "--offload-arch=mi250x", "--budget=budget.yaml", "--", *BARE)
    assert [check["rule"] for check in checks(*asked, status=0)] == ["compile", "budget"]
    (finding,) = checks(*asked, "-DLIVE=200", status=1)[1]["findings"]
    assert (finding["kernel"], finding["target"]) == ("hungry(float volatile*)", "gfx90a")


def test_the_example_budget_holds_for_the_example():
    source = Path(__file__).parents[2] / "examples/saxpy.hip"
    budget = datafiles.path("configs/budget.example.yaml")
    assert "5 checks passed" in cli("check", source, "--offload-arch=gfx942", "--budget", budget).stdout


def test_database_for_other_targets(tmp_path):
    (tmp_path / "my build/flags.rsp").write_text("--offload-arch=gfx906 -nogpuinc")
    line = "ccache /no/clang++ @flags.rsp -nogpulib -O2 -Werror -Xarch_gfx906 -DX -MD -MF k.d -o k.o"
    path = database(
        tmp_path, ("../kernels.cpp", f"{line} -x hip -c ../kernels.cpp"), ("host.c", "cc -c host.c")
    )
    before = set(tmp_path.rglob("*"))

    own = checks(path, "--runs-on=gfx906,gfx1201", status=1)
    assert [(check["subject"], check["passed"]) for check in own] == [
        ("kernels.cpp", True),
        ("gfx906", True),
        ("gfx1201", False),
    ]
    other = checks(path, "--offload-arch=gfx1201", "--runs-on=gfx906,gfx1201", status=1)
    assert [check["passed"] for check in other] == [True, False, True]
    assert set(tmp_path.rglob("*")) == before


def test_code_that_does_not_compile_for_a_target_is_a_finding(tmp_path):
    (tmp_path / "old.hip").write_text(UNPORTABLE)
    (tmp_path / "large.hip").write_text(f"#define TILE 20000\n{PRELUDE}{KERNELS}")
    commands = [
        (f"../{name}", shlex.join(["hipcc", *BARE, "-O2", "-c", f"../{name}"]))
        for name in ("old.hip", "large.hip", "kernels.cpp")
    ]
    old, large, fine = checks(database(tmp_path, *commands), "--offload-arch=gfx1100", status=1)
    assert [(f["file"], f["line"]) for f in old["findings"]] == [("old.hip", 2)]
    assert "local memory (80000) exceeds limit" in large["findings"][0]["message"]
    assert fine["passed"]


def test_could_not_compile():
    assert "say what to compile it for" in cli("check", "kernels.cpp", status=2).stderr
    for flag, message in [("--no-such-flag", "--no-such-flag"), ("--rocm-path=/nowhere", "/nowhere")]:
        assert message in cli("check", "kernels.cpp", "--offload-arch=gfx90a", "--", flag, status=2).stderr


def test_arguments_form_saved_on_windows(tmp_path):
    words = ["hipcc", "--amdgpu-target=gfx906", '-DS="a b"', "-Wp,-MD,k.d", "-ok.o", "-c", "kernels.cpp"]
    (tmp_path / "db.json").write_text(
        json.dumps([{"directory": ".", "file": "kernels.cpp", "arguments": words}]), "utf-16"
    )
    (unit,) = compile_database.load("db.json")
    assert unit.flags == ("-O3", "-x", "hip", "--offload-arch=gfx906", '-DS="a b"', "kernels.cpp")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "not valid JSON"),
        ("{}", "is not a compilation database"),
        ("[]", "none of the 0 commands"),
        ('[{"file": "a.hip"}]', "entry 1 of 'db.json' is not usable: it needs a \"directory\""),
        ('[{"directory": ".", "file": "a.hip", "command": "hipcc \'a.hip"}]', "No closing quotation"),
        ('[{"directory": "gone", "file": "a.hip", "command": "hipcc a.hip"}]', "does not exist"),
    ],
)
def test_faulty_database(tmp_path, text, message):
    (tmp_path / "db.json").write_text(text)
    assert message in cli("check", "db.json", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_check_leaves_nothing_behind(tmp_path, number):
    # clang blocks on this header until we close it, so the signal surely comes in mid-compile.
    os.mkfifo(tmp_path / "blocking.h")
    (tmp_path / "slow.hip").write_text('#include "blocking.h"\n')
    (tmp_path / "temporary").mkdir()
    words = ["check", "slow.hip", "--offload-arch=gfx90a", "--", *BARE]
    environment = {**os.environ, "TMPDIR": str(tmp_path / "temporary"), "AMDGPU_DRIVER_CACHE": "0"}
    check = subprocess.Popen(
        [sys.executable, "-m", "amdgpu_driver", *words],
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    )
    header = None
    while header is None:
        assert check.poll() is None
        try:
            header = os.open(tmp_path / "blocking.h", os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            time.sleep(0.01)
    with open(header, "wb", buffering=0) as pipe:
        check.send_signal(number)
        assert check.wait(60) == 128 + number
        with pytest.raises(BrokenPipeError):  # no reader is left
            pipe.write(b"\n")
    assert not list((tmp_path / "temporary").iterdir())
