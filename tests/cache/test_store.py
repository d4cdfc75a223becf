"""No fault in the cache's folder costs more than time, and the folder stays private and within its limit."""

import errno
import fcntl
import json
import os
import random
import stat
import time

import pytest
from caching import Project, cache_folder, driver_after, obey_permissions, passes, source, value
from compiling import driver

from amdgpu_driver.reuse import eviction, ledger
from amdgpu_driver.reuse.store import MAGIC, Store, key_of

BLOCK = 4096
HITS = {"device pass hits": 1, "host pass hits": 1}
# Every file made in the cache is given the kernel's own full device to write to.
FULL_DISK = """
import os
real_open = os.open
def open_on_full_disk(path, flags, *rest, **named):
    fd = real_open(path, flags, *rest, **named)
    if flags & os.O_CREAT and os.fsdecode(path).startswith(os.environ["AMDGPU_DRIVER_CACHE_DIR"]):
        os.dup2(real_open("/dev/full", os.O_WRONLY), fd, inheritable=False)
    return fd
os.open = open_on_full_disk
"""
KILLED_BEFORE_RENAME = """
import itertools, os
real_replace, calls = os.replace, itertools.count(1)
def replace(old, new):
    if "/v1/" in new and next(calls) == {}:
        os.kill(os.getpid(), 9)
    real_replace(old, new)
os.replace = replace
"""


@pytest.fixture
def project(tmp_path, toolchain):
    made = Project(tmp_path / "project", toolchain)
    made.env["TMPDIR"] = str(tmp_path)
    return made.write({"k.hip": source('#include "v.h"'), "v.h": value(1)})


def stored_files():
    return sorted(path for path in cache_folder().glob("v1/??/*"))


def fill(store, count):
    """Entries of one block each, the first used longest ago."""
    keys = [key_of(str(number)) for number in range(count)]
    for age, key in enumerate(reversed(keys)):
        store.put(key, [key.encode()])
        os.utime(store.path(key), (time.time() - 60 - age,) * 2)
    return keys


def cache(*words, **options):
    return json.loads(driver("cache", *words, "--json", **options).stdout)


def test_every_damaged_byte_every_cut_and_a_misplaced_entry_are_misses(tmp_path):
    store, key, other = Store(str(tmp_path)), key_of("a"), key_of("b")
    store.put(key, [b"one", b"", b"three"])
    store.put(other, [b"two"])
    assert store.get(key) == [b"one", b"", b"three"]
    path = tmp_path / store.path(key)
    whole = path.read_bytes()
    assert whole.startswith(MAGIC)
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    cut = [whole[:at] for at in range(len(whole))]
    for data in (*flipped, *cut, whole + b"\0", (tmp_path / store.path(other)).read_bytes()):
        path.write_bytes(data)
        assert store.get(key) is None


def test_a_damaged_cache_costs_one_compile_and_heals(project):
    first = project.build()
    chance = random.Random(1)
    for share in (0.3, 1):
        for path in [*stored_files(), cache_folder() / "v1/ledger"]:
            if chance.random() < share:
                data = path.read_bytes()
                path.write_bytes(chance.choice([b"", data[: len(data) // 2], chance.randbytes(len(data))]))
        damaged = project.build()
        assert (damaged.object, damaged.stderr) == (first.object, "")
        assert project.build().counted == {"command hits": 1}
    project.assert_fresh(damaged)


def test_a_damaged_copy_of_a_table_is_not_used(project):
    first = project.build()
    for path in (cache_folder() / "tables").iterdir():
        head, word, tail = path.read_bytes().rpartition(b"separate_prefixes")
        path.write_bytes(head + word.upper() + tail)
    assert project.build("-MD").object == first.object


def test_lost_evidence_proves_nothing(project):
    project.build()
    records = [path for path in stored_files() if b"F\0v.h\0" in path.read_bytes().replace(b"./", b"")]
    assert records
    for path in records:
        path.unlink()
    project.write({"v.h": value(2)})
    project.assert_fresh(project.build())


def test_a_full_disk(project):
    full = driver_after(FULL_DISK)
    plain, explained = project.build(program=full), project.build("--explain", program=full)
    assert plain.stderr == ""
    assert "No space left on device" in explained.stderr
    assert stored_files() == []
    project.assert_fresh(plain, explained, project.build_until_cached())


def test_a_read_only_cache_still_answers(project):
    first = project.build()
    for folder in (cache_folder(), *cache_folder().rglob("*")):
        folder.chmod(0o500)
    assert "cache hit" in project.build("--explain", preexec_fn=obey_permissions).stderr
    project.write({"v.h": value(2)})
    edited = project.build("--explain", preexec_fn=obey_permissions)
    assert "Permission denied" in edited.stderr
    assert edited.object != first.object
    project.assert_fresh(edited)
    refused = driver("cache", "clear", preexec_fn=obey_permissions, check=False)
    assert (refused.returncode, "read-only" in refused.stderr) == (1, True)
    for folder in (cache_folder(), *cache_folder().rglob("*")):
        folder.chmod(0o700)


def test_kill_9_in_the_middle_of_a_write(project, tmp_path):
    for writes in (2, 5, 7):
        assert (
            project.build(program=driver_after(KILLED_BEFORE_RENAME.format(writes)), check=False).returncode
            == -9
        )
    project.assert_fresh(project.build_until_cached())
    unfinished = [path for path in stored_files() if ".tmp-" in path.name]
    assert len(unfinished) >= 3
    assert cache("prune")["removed_entries"] == 0  # their writers could be alive
    for path in unfinished:
        os.utime(path, (0, 0))
    assert cache("prune")["removed_entries"] == len(unfinished)
    assert project.build().counted == {"command hits": 1}


def test_a_stopped_driver_that_holds_the_locks_stops_nobody(project):
    project.build()
    project.write({"v.h": value(2)}).env["AMDGPU_DRIVER_CACHE_SIZE"] = "1"
    with open(cache_folder() / "v1/ledger") as one, open(cache_folder() / "v1/eviction.lock") as other:
        fcntl.flock(one, fcntl.LOCK_EX)
        fcntl.flock(other, fcntl.LOCK_EX)
        project.assert_fresh(project.build())


def test_the_cache_is_private_whatever_the_umask(project):
    project.build(umask=0)
    assert stat.S_IMODE(cache_folder().stat().st_mode) == 0o700
    assert {path.stat().st_mode & 0o177 for path in (cache_folder() / "v1").rglob("*") if path.is_file()} == {
        0
    }
    assert stat.S_IMODE((cache_folder() / "v1").stat().st_mode) == 0o700
    assert project.build(umask=0o027).counted == {"command hits": 1}
    assert stat.S_IMODE((project / "ours.o").stat().st_mode) == 0o640


def test_eviction_takes_the_least_recently_used(tmp_path):
    store = Store(str(tmp_path), limit=20 * BLOCK)
    keys = fill(store, 30)
    assert store.get(keys[0])
    store.close()
    assert [key for key in keys if os.path.exists(store.path(key))] == [keys[0], *keys[13:]]
    assert ledger.read(store.folder)[ledger.SIZE] == 18 * BLOCK


def test_the_cache_is_not_listed_while_it_is_within_its_limit(tmp_path, monkeypatch):
    store = Store(str(tmp_path), limit=20 * BLOCK)
    fill(store, 10)
    store.close()
    monkeypatch.delattr(eviction, "entries")
    fill(store, 20)
    store.close()
    assert ledger.read(store.folder)[ledger.SIZE] == 20 * BLOCK


@pytest.mark.parametrize("text", [b"", b"\xff\0 bytes", b"-99999999999 bytes\n"])
def test_a_damaged_ledger_does_not_lift_the_limit(tmp_path, text):
    store = Store(str(tmp_path))
    fill(store, 30)
    store.close()
    (tmp_path / "v1/ledger").write_bytes(text)
    store = Store(str(tmp_path), limit=20 * BLOCK)
    store.put(key_of("one more"), [])
    store.close()
    assert len(list(eviction.entries(store.folder))) == 18


def test_a_file_system_without_locks_has_a_limit_too(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    store = Store(str(tmp_path), limit=20 * BLOCK)
    fill(store, 30)
    store.close()
    assert len(list(eviction.entries(store.folder))) == 18


def test_stats_show_hits_by_stage_and_time_saved(project):
    assert cache("stats")["entries"] == 0
    project.build_until_cached()
    assert passes(project.build("-MD")) == HITS
    report = cache("stats")
    assert report["stages"]["command"] == {"hits": 1, "misses": 2}
    assert report["stages"]["device pass"] == report["stages"]["host pass"] == {"hits": 1, "misses": 1}
    assert report["stages"]["back end"] == {"hits": 0, "misses": 1}
    assert report["seconds_saved"] > 0
    assert report["entries"] == len(stored_files())
    assert report["bytes"] == sum(-(-path.stat().st_size // BLOCK) * BLOCK for path in stored_files())
    rows = [line.split() for line in driver("cache", "stats", "--zero").stdout.splitlines()]
    assert ["command", "1", "2", "33%"] in rows
    assert cache("stats")["stages"]["command"] == {"hits": 0, "misses": 0}


def test_clear_removes_only_what_is_ours(project):
    project.build()
    shard = stored_files()[0].parent
    theirs = [cache_folder() / "notes", cache_folder() / "v1/notes", shard / "notes", shard / ".nfs0001"]
    count = len(stored_files())
    for path in theirs:
        path.write_text("mine")
    report = cache("clear")
    assert (report["removed_entries"], report["entries"], report["bytes"]) == (count, 0, 0)
    assert all(path.read_text() == "mine" for path in theirs)
    assert cache("stats")["stages"]["command"] == {"hits": 0, "misses": 0}
    assert passes(project.build()) == {"device pass misses": 1, "host pass misses": 1}


def test_prune_by_size_and_by_age(tmp_path):
    (tmp_path / "amdgpu-driver.yaml").write_text("cache_size: 32Ki")
    store = Store(str(cache_folder()))
    keys = fill(store, 10)
    assert cache("prune", cwd=tmp_path)["entries"] == 8
    assert cache("prune", "--max-size", "20Ki")["entries"] == 5
    os.utime(store.path(keys[-1]), (time.time() - 3 * 86400,) * 2)
    assert cache("prune", "--unused-for", "2")["removed_entries"] == 1
    assert [key for key in keys if store.get(key)] == keys[5:9]
    refused = driver("cache", "prune", "--max-size", "lots", check=False)
    assert (refused.returncode, "such as 500M" in refused.stderr) == (1, True)
