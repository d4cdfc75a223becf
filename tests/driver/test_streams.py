"""Devices, closed streams and slips of the hand cost neither a file nor a wrong result."""

import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from compiling import DRIVER, driver, run

FLAGS = ["-nogpuinc", "-O1", "-cuid=x", "--offload-arch=gfx90a", "-c"]
BARE_SPIRV = [
    "-nogpuinc",
    "-cuid=x",
    "--offload-arch=amdgcnspirv",
    "--offload-device-only",
    "--no-gpu-bundle-output",
    "-c",
]


def test_an_output_sent_to_dev_null_is_not_what_the_next_compile_gets(folder):
    driver(*BARE_SPIRV, "k.hip", "-o", "/dev/null")
    driver(*BARE_SPIRV, "k.hip", "-o", "k.spv")
    assert (folder / "k.spv").read_bytes().startswith(b"\x03\x02\x23\x07")
    piped = subprocess.run([DRIVER, *BARE_SPIRV, "k.hip", "-o", "-"], capture_output=True, check=True)
    assert piped.stdout == (folder / "k.spv").read_bytes()


@pytest.mark.parametrize("name", ["/dev/stdin", "/dev/fd/0"])
def test_standard_input_by_its_other_names(folder, name):
    with open(folder / "k.hip") as source:
        driver(*FLAGS, "-x", "hip", name, "-o", "k.o", stdin=source)
    assert "k(int*)" in driver("inspect", "k.o").stdout


def test_a_failed_compile_removes_the_old_object_in_dev_shm_too(folder):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as build:
        driver(*FLAGS, "k.hip", "-o", f"{build}/k.o")
        (folder / "k.hip").write_text("error")
        assert driver(*FLAGS, "k.hip", "-o", f"{build}/k.o", check=False).returncode == 1
        assert not list(Path(build).iterdir())


def test_a_trace_never_replaces_a_source(folder):
    (folder / "main.hip").write_text("int main() {}")
    assert "would overwrite 'main.hip'" in driver(*FLAGS, "--trace", "main.hip", "k.hip", check=False).stderr
    assert (folder / "main.hip").read_text() == "int main() {}"
    for _ in range(2):
        driver(*FLAGS, "--trace", "trace.json", "k.hip")


def test_closed_streams_do_not_fail_the_build(folder):
    for _ in range(2):
        run("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", DRIVER, *FLAGS, "k.hip")
        assert (folder / "k.o").read_bytes().startswith(b"\x7fELF")


def test_a_reader_that_stalls_does_not_keep_a_signal_from_ending_us(folder):
    (folder / "k.hip").write_text("int a_long_line_of_text;\n" * 20000)
    with subprocess.Popen([DRIVER, "-nogpuinc", "-E", "k.hip"], stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
