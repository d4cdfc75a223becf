"""The benchmark runner works end to end. How fast anything is, is not tested."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.units import Unit, copy_corpus, edit_host, edit_kernel, read_database


@pytest.mark.usefixtures("toolchain")
def test_a_replay_times_every_contender_and_compares_outputs(tmp_path: Path) -> None:
    (tmp_path / "k.hip").write_text("__attribute__((device)) int values[] = {1, 2, 3};\n")
    command = "clang++ -O2 -nogpuinc -nogpulib --offload-arch=gfx906 -c k.hip -o k.o"
    (tmp_path / "db.json").write_text(json.dumps([{"directory": ".", "file": "k.hip", "command": command}]))
    options = ["--compile-commands", tmp_path / "db.json", "--json", tmp_path / "out.json", "--repeat", "2"]
    runner = [sys.executable, "-m", "benchmarks", "replay", "--targets", "gfx90a,gfx1100", *options]
    subprocess.run(runner, cwd=Path(__file__).parents[1], check=True)

    rows = json.loads((tmp_path / "out.json").read_text())["rows"]
    assert [(row["contender"], len(row["walls"]), row["differences"]) for row in rows] == [
        (name, 2, []) for name in ("amdgpu-driver", "clang", "parallel clang")
    ]
    assert not (tmp_path / "k.o").exists()


def test_a_database_gives_its_hip_entries_without_their_outputs(tmp_path: Path) -> None:
    commands = {
        "a.hip": "ccache clang++ -DA -cuid=1 --rocm-path=r --offload-arch=gfx90a,gfx942 -o a.o a.hip",
        "b.cpp": "g++ -c b.cpp",
    }
    rows = [{"directory": str(tmp_path), "file": file, "command": line} for file, line in commands.items()]
    (tmp_path / "db.json").write_text(json.dumps(rows))
    assert read_database(tmp_path / "db.json") == [
        Unit(tmp_path, tmp_path / "a.hip", ("-x", "hip", "-DA"), ("gfx90a", "gfx942"))
    ]


def test_no_edit_is_made_twice(tmp_path: Path) -> None:
    texts = [unit.source.read_text() for unit in copy_corpus(tmp_path / "corpus") if "small/" in unit.name]
    edited = [edit(text) for text in texts for edit in (edit_kernel, edit_kernel, edit_host, edit_host)]
    assert len({*texts, *edited}) == 5 * len(texts) > 0
