from pathlib import Path

import pytest
from click.testing import CliRunner

from amdgpu_driver import locations, settings
from amdgpu_driver.cli.app import app
from amdgpu_driver.errors import DriverError


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("variable", "value", "shown"),
    [
        ("SHARED_CACHE", "redis://ci:hunter2@cache:6379/1", "redis://***@cache:6379/1"),
        ("SHARED_CACHE", "rediss://hunter2@[::1]", "rediss://***@[::1]"),
        (
            "SHARED_CACHE",
            "redis+unix://hunter2@localhost/run/r?db=2",
            "redis+unix://***@localhost/run/r?db=2",
        ),
        ("SHARED_CACHE", "redis+unix:/run/r", "redis+unix:/run/r"),
        ("SHARED_CACHE", "file:///mnt/job@2", '"/mnt/job@2"'),
        ("CONDA_MIRROR", "https://ci:hunter2@mirror.example/c", "https://***@mirror.example/c"),
        # These are refused.
        ("SHARED_CACHE", "redis://:hunter2/x@cache", "percent-encoded"),
        ("SHARED_CACHE", "redis://:a@b#hunter2@cache", "percent-encoded"),
        ("SHARED_CACHE", "redis:/:hunter2@cache", "it must be a folder"),
        ("SHARED_CACHE", "ci:hunter2@cache:6379", "it must be a folder"),
        ("SHARED_CACHE", "redis://cache?password=hunter2", "it must be a folder"),
        ("SHARED_CACHE", "redis://cache?password=a@hunter2", "it must be a folder"),
        ("SHARED_CACHE", "redis://:hunter2", "it must be a folder"),
        ("SHARED_CACHE", "http://cache|bearer-token=hunter2", "it must be a folder"),
        ("SHARED_CACHE", "s3://key:hunter2@bucket", "AWS_ variables"),
        ("CLUSTER", "tls://me:hunter2@head:8786", "tls://HOST:PORT"),
        ("REMOTE_TIMEOUT", "0", "0.1 seconds or more"),
        ("CLUSTER_MIN_SECONDS", "nan", "a number of seconds"),
    ],
)
def test_config_and_errors_hide_credentials(monkeypatch, variable, value, shown):
    monkeypatch.setenv(f"AMDGPU_DRIVER_{variable}", value)
    for words in (["config"], ["config", "--json"]):
        output = CliRunner().invoke(app, words).output
        assert shown in output
        assert "hunter2" not in output


@pytest.mark.parametrize(
    "line", ["shared_cache: s3://theirs", "shared_cache_write: true", "cluster: tcp://127.0.0.1:1"]
)
def test_only_the_user_can_name_a_server(line):
    name = line.partition(":")[0]
    user_file = Path(locations.user_settings_file())
    user_file.parent.mkdir(parents=True)
    user_file.write_text(line)
    assert getattr(settings.load(), name)
    Path(locations.PROJECT_SETTINGS_NAME).write_text(line)
    with pytest.raises(DriverError, match=f"yaml:1: a project's file cannot set {name}"):
        settings.load()
