"""`amdgpu-driver inspect`, as users run it."""

import json
import os
import pty
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from formats.samples import KERNEL_NAMES, cli, run

from amdgpu_driver.formats import bundle
from amdgpu_driver.reports import inventory, names
from amdgpu_driver.reports.model import BundleSummary, EntrySummary, Kernel, TargetSummary

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;|`[a](b)\x1b[31m\n</script>"


def kernels(*words):
    return json.loads(cli("inspect", "--json", *words).stdout)["kernels"]


def test_table_has_the_figures_of_the_json(samples):
    path = samples.object("-DLIVE=200")
    lines = cli("inspect", path).stdout.splitlines()
    assert "1 bundle, 2 targets, 5 kernels" in lines[0]
    for kernel in kernels(path):
        name = kernel["name"].removeprefix("void ")
        (row,) = [line for line in lines if line.startswith(kernel["target"]) and line.endswith(f"  {name}")]
        assert row.split()[1:4] == [str(kernel[key]) for key in ("vgprs", "agprs", "sgprs")]
        assert (
            f" {kernel['code_size']} " in row and f" {kernel['occupancy']}/{kernel['max_occupancy']} " in row
        )


def test_names_are_those_of_llvm_cxxfilt(samples):
    found = kernels(samples.object())
    theirs = run(
        samples.oracles / "llvm-cxxfilt", *(kernel["symbol"] for kernel in found)
    ).stdout.splitlines()
    assert [kernel["name"] for kernel in found] == theirs
    assert set(theirs) == KERNEL_NAMES


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("tile", 2),
        ("blas::tile", 2),
        ("blas::*", 2),
        ("blas::tile<float, 64>", 1),
        ("*Float16*", 1),
        ("_Z4widePf", 1),
    ],
)
def test_kernel_patterns(samples, pattern, count):
    assert len(kernels(samples.object(), "-k", pattern, "-t", "MI250X")) == count


def test_short_forms():
    name = "void (anonymous namespace)::k<a::b<(c)1>, int [3]>(void (*)(int), d<e>)"
    assert names.short_forms(name)[1:] == ("(anonymous namespace)::k", "k")


def test_sorting_and_filters(samples):
    path = samples.object("-DLIVE=200")
    vgprs = [kernel["vgprs"] for kernel in kernels(path, "--sort", "vgprs")]
    occupancy = [kernel["occupancy"] for kernel in kernels(path, "--sort", "occupancy")]
    assert (vgprs, occupancy) == (sorted(vgprs, reverse=True), sorted(occupancy)) and len(set(vgprs)) > 1
    assert {kernel["name"] for kernel in kernels(path, "--spilling")} == {"hungry(float volatile*)"}
    assert "and 7 more rows" in cli("inspect", path, "--top", "3").stdout
    assert kernels(path, "--targets-only") is None


def test_a_filter_that_matches_nothing(samples):
    assert "such as 'hungry'" in cli("inspect", samples.object(), "-k", "hungy", status=1).stderr
    assert "gfx90a, gfx1100" in cli("inspect", samples.object(), "-t", "gfx942", status=1).stderr


def test_the_schema_is_documented():
    manual = (Path(__file__).parents[2] / "docs/inspect.md").read_text()
    fields = {field for row in (Kernel, BundleSummary, EntrySummary, TargetSummary) for field in row._fields}
    assert fields <= set(re.findall(r"`(\w+)`", manual))


def test_standard_input_and_no_toolchain(samples, tmp_path):
    environment = {"HOME": str(tmp_path), "AMDGPU_DRIVER_OFFLINE": "1"}
    command = [sys.executable, "-m", "amdgpu_driver", "inspect", "-"]
    done = subprocess.run(command, input=samples.object().read_bytes(), capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (0, b"") and b"wide(float*)" in done.stdout


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text.append(data)


def test_page(samples, tmp_path):
    cli("inspect", samples.object(), "--html", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert not any({"src", "href"} & set(attributes) for _, attributes in page.tags)
    cells = [attributes["title"] for tag, attributes in page.tags if tag == "td"]
    assert len(cells) == 10 and "LDS bytes 24000" in cells[0]
    assert sum(attributes.get("class") == "bar" for _, attributes in page.tags) == 2 + 5


def test_names_stay_text(samples, tmp_path):
    source = (
        f"__global__ void k() asm({json.dumps(HOSTILE).replace('u001b', '033')}); __global__ void k() {{}}"
    )
    code = samples.code_object("gfx90a", source=source).read_bytes()
    (tmp_path / "fat").write_bytes(bundle.write_bundle([bundle.Entry("hip-a-b-c--gfx90a:<i>", code)]))
    assert [kernel["name"] for kernel in kernels(tmp_path / "fat")] == [HOSTILE]
    cli("inspect", tmp_path / "fat", "--html", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert not {"img", "i"} & {tag for tag, _ in page.tags}
    assert HOSTILE.replace("\x1b", r"\x1b").replace("\n", r"\n") in page.text
    assert r"\x1b[31m\n" in cli("inspect", tmp_path / "fat").stdout


def test_the_page_never_replaces_the_input(samples, tmp_path):
    (tmp_path / "k.o").write_bytes(samples.object().read_bytes())
    assert "also an input" in cli("inspect", tmp_path / "k.o", "--html", tmp_path / "k.o", status=1).stderr
    assert (tmp_path / "k.o").read_bytes() == samples.object().read_bytes()


def test_disassembly_is_the_compilers_assembly(samples):
    assembly = samples.compile("gfx1100", "-S", "--offload-device-only").read_text()
    body = assembly.partition("\n_Z4widePf:")[2].partition(".section")[0]
    expected = re.findall(r"^\t([a-z]\w+)", body, re.MULTILINE)
    listing = cli(
        "inspect", samples.object("--offload-compress"), "--disassemble", "wide", "-t", "gfx1100"
    ).stdout
    assert re.findall(r"^ +([a-z]\w+)", listing, re.MULTILINE) == expected != []
    assert "matches 2 kernels" in cli("inspect", samples.object(), "--disassemble", "tile", status=1).stderr


def test_progress_is_shown_on_a_terminal_only(samples, monkeypatch, capfd):
    monkeypatch.setattr("amdgpu_driver.reports.progress._PATIENCE_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    inventory.read_files([str(samples.object())])
    assert capfd.readouterr().err == ""
    reader, writer = pty.openpty()
    with open(writer, "w") as screen, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", screen)
        inventory.read_files([str(samples.object())])
    assert b"Reading unit" in os.read(reader, 4096)
    os.close(reader)
