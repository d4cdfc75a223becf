import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from amdgpu_driver import locations, settings
from amdgpu_driver.cli.app import app
from amdgpu_driver.errors import DriverError


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The project's settings file, not yet written, two levels above the current folder."""
    (tmp_path / "build/debug").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "build/debug")
    monkeypatch.delenv("AMDGPU_DRIVER_TOOLCHAIN")
    return tmp_path / "amdgpu-driver.yaml"


@pytest.fixture
def user_file():
    path = Path(locations.user_settings_file())
    path.parent.mkdir(parents=True)
    return path


def test_each_source_beats_the_next(project, user_file, monkeypatch):
    assert settings.load().jobs is None
    user_file.write_text("jobs: 1\noffline: yes\n")
    assert settings.load().jobs == 1
    project.write_text("\njobs: 2\n")
    assert (settings.load().jobs, settings.load().origins["jobs"]) == (2, f"{project}:2")
    monkeypatch.setenv("AMDGPU_DRIVER_JOBS", "3")
    assert settings.load({"jobs": None}).jobs == 3
    loaded = settings.load({"jobs": 4})
    assert (loaded.jobs, loaded.offline) == (4, True)


def test_only_the_nearest_project_file_counts_and_every_look_is_listed(project, user_file):
    project.write_text("jobs: 2\n")
    nearer = project.parent / "build" / project.name
    nearer.write_text("cache: off\n")
    loaded = settings.load()
    assert (loaded.jobs, loaded.cache) == (None, False)
    assert loaded.consulted == (os.path.abspath(project.name), str(nearer), str(user_file))


def test_paths_start_from_the_file_or_from_the_current_folder(project, monkeypatch):
    project.write_text("toolchain: sdk/rocm\n")
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE_DIR", "cache")
    loaded = settings.load()
    assert loaded.toolchain == str(project.parent / "sdk/rocm")
    assert loaded.cache_dir == str(project.parent / "build/debug/cache")


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("targets: [gfx90a:xnack+, gfx1100]", ("gfx90a:xnack+", "gfx1100")),
        ("targets: gfx90a;gfx942, gfx1100", ("gfx90a", "gfx942", "gfx1100")),
        ("toolchain: portable", "portable"),
        ("cache_size: 500M", 500_000_000),
        ("cache_size: 1.5 GiB", 3 << 29),
        ("cache_size: 4096", 4096),
        ("cache_size:", 5_000_000_000),
        ("debian_mirror: https://mirror.example/debian/", "https://mirror.example/debian"),
    ],
)
def test_values(project, line, value):
    project.write_text(line)
    assert getattr(settings.load(), line.partition(":")[0]) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"jobs: 2\ntraget: gfx90a", ":2: unknown setting 'traget'; did you mean 'targets'?"),
        (b"cache-dir: x", "did you mean 'cache_dir'?"),
        (b"zzz: 1", "the settings are toolchain, targets"),
        (b"jobs: 0", ":1: jobs is '0'; it must be a whole number"),
        (b"cache: maybe", "true or false"),
        (b"cache_size: lots", "such as 500M"),
        (b"cache_size: -1G", "such as 500M"),
        (b"conda_mirror: mirror.example", "https://"),
        (b"jobs: [1, 2]", "one value, not a list"),
        (b"cache:\n  size: 5G", ":1: settings do not nest"),
        (b"jobs: 1\njobs: 2", ":2: 'jobs' is set twice"),
        (b"- jobs", "expected lines such as"),
        (b"jobs: 1\n\tcache: on", ":2: not valid YAML"),
        (b"jobs: \xff", "UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_the_line_and_rule(project, text, message):
    project.write_bytes(text)
    with pytest.raises(DriverError) as raised:
        settings.load()
    assert str(raised.value).startswith(str(project))
    assert message in str(raised.value)


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("AMDGPU_DRIVER_JOBS", "many")
    with pytest.raises(DriverError, match="AMDGPU_DRIVER_JOBS: jobs is 'many'"):
        settings.load()


def test_a_strangers_file_in_a_parent_folder_is_ignored(project, monkeypatch):
    project.write_text("toolchain: /their/compiler\n")
    if os.geteuid() == 0:
        os.chown(project, 12345, 12345)
    else:  # only root can give a file away, so be somebody else in a folder of root's
        monkeypatch.setattr(os, "geteuid", lambda: 12345)
        monkeypatch.chdir("/")
        monkeypatch.setattr(os, "getcwd", lambda: str(project.parent))
    loaded = settings.load()
    assert (loaded.toolchain, loaded.ignored) == (None, (str(project),))
    assert f"ignoring {project}" in CliRunner().invoke(app, ["config"]).stderr


def test_config_shows_origins_and_its_output_is_a_settings_file(project):
    project.write_text("targets: gfx942\ncache_size: 1G\n")
    report = json.loads(CliRunner().invoke(app, ["config", "--json"]).stdout)
    assert report["targets"] == {"value": ["gfx942"], "origin": f"{project}:1"}
    assert report["cache_dir"]["origin"] == "AMDGPU_DRIVER_CACHE_DIR"
    before = settings.load()
    project.write_text(CliRunner().invoke(app, ["config"]).stdout)
    assert settings.load()._replace(origins={}) == before._replace(origins={})


def test_yaml_is_not_imported_without_a_file(project):
    code = "import sys; from amdgpu_driver import settings; settings.load(); print('yaml' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
