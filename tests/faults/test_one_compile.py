"""One compile meets one fault: a killed child, an edit under its feet, or odd surroundings."""

import os
import shutil
from pathlib import Path

import pytest
from caching import Project, driver_after, obey_permissions, source, value
from compiling import DRIVER, run

# Runs `action` around the start of one child: the `turn`th of those for which `when` holds.
AT_A_CHILD = """
import itertools, os, time
from pathlib import Path
real_spawn, turns = os.posix_spawnp, itertools.count(1)
def spawn(program, argv, environment, **options):
    is_due = ({when}) and next(turns) == {turn}
    if is_due:
        {before}
    pid = real_spawn(program, argv, environment, **options)
    if is_due:
        {after}
    return pid
os.posix_spawnp = spawn
"""
READS_SOURCE = "'-cc1' in argv and 'k.hip' in argv and '-E' not in argv"
KILL = "os.kill(pid, 9)"


def at_a_child(when=READS_SOURCE, turn=1, before="pass", after="pass"):
    return driver_after(AT_A_CHILD.format(when=when, turn=turn, before=before, after=after))


def once_it_has_ended(action):
    return f"os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT); {action}"


@pytest.fixture
def project(tmp_path, toolchain):
    made = Project(tmp_path / "project", toolchain, "-Ifirst", "-Isecond")
    (tmp_path / "temporary").mkdir()
    made.env.update(TMPDIR=str(tmp_path / "temporary"), AMDGPU_DRIVER_JOBS="1")
    return made.write({"k.hip": source("#include <v.h>"), "second/v.h": value(1)})


@pytest.mark.parametrize(
    "when", [f"{READS_SOURCE} and '-fcuda-is-device' {test} argv" for test in ("in", "not in")]
)
def test_a_compiler_killed_for_memory_is_reported_and_not_cached(project, when):
    killed = project.build(program=at_a_child(when, after=KILL), check=False)
    assert killed.returncode == 1
    assert "was ended by signal 9" in killed.stderr
    assert "out of memory" in killed.stderr
    assert not (project / "ours.o").exists()
    assert os.listdir(project.env["TMPDIR"]) == []
    project.assert_fresh(project.build_until_cached())


@pytest.mark.parametrize("when", ["'ir' in argv", "'elf64_amdgpu' in argv"])
def test_a_killed_back_end_is_run_again(project, when):
    project.assert_fresh(project.build(program=at_a_child(when, after=KILL)), project.build())


def test_a_killed_listing_of_libraries_is_not_taken_for_an_empty_one(project):
    listing = "b'LD_TRACE_LOADED_OBJECTS' in environment"
    suicide = (
        "program = '/bin/sh'; argv = ['sh', '-c', 'kill -9 $$']; del environment[b'LD_TRACE_LOADED_OBJECTS']"
    )
    killed = project.build("--explain", program=at_a_child(listing, before=suicide))
    assert "was killed while it listed its libraries" in killed.stderr
    project.assert_fresh(killed, project.build_until_cached())


EDITS = {
    "the source": f"Path('k.hip').write_text({source(value(2))!r})",
    "a header": f"Path('second/v.h').write_text({value(2)!r})",
    "a new header": f"os.mkdir('first'); Path('first/v.h').write_text({value(2)!r})",
    "a folder of old headers": "os.rename('spare', 'first')",
    "a link to a folder": "os.unlink('second'); os.symlink('spare', 'second')",
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_just_after_the_last_job_has_read_the_file(project, edit):
    project.write({"spare/v.h": value(2)}).flags += ["--cuda-host-only"]
    (project / "second").rename(project / "real")
    (project / "second").symlink_to("real")
    project.build(program=at_a_child(after=once_it_has_ended(edit)))
    project.assert_fresh(project.build())


@pytest.mark.parametrize("name", ["the source", "a header"])
def test_an_edit_between_two_targets_that_is_later_undone(project, name):
    # The pause lets the driver take the first target's evidence.
    edited = project.build("--explain", program=at_a_child(turn=2, before=f"time.sleep(0.5); {EDITS[name]}"))
    project.write({"k.hip": source("#include <v.h>"), "second/v.h": value(1)})
    project.assert_fresh(project.build())
    assert "changed during the compile" in edited.stderr


def test_a_device_library_replaced_during_the_compile_and_later_restored(project):
    shutil.copytree(project.toolchain.device_libraries, project / "bitcode")
    reads_library = """
    extern "C" __attribute__((constant)) const int __oclc_ISA_version;
    __global__ void version(int *out) { *out = __oclc_ISA_version; }
    """
    project.write({"k.hip": source(value(1) + reads_library)}).flags.remove("-nogpulib")
    project.flags += ["--rocm-device-lib-path=bitcode"]
    ours, other = (project / f"bitcode/oclc_isa_version_{name}.bc" for name in ("90a", "908"))
    original = ours.read_bytes()
    replace = f"Path({str(ours)!r}).write_bytes(Path({str(other)!r}).read_bytes())"
    replaced = project.build(
        program=at_a_child("'-mlink-builtin-bitcode' in argv and '-emit-obj' in argv", before=replace)
    )
    ours.write_bytes(original)
    restored = project.build()
    project.assert_fresh(restored)
    assert restored.object != replaced.object


@pytest.mark.parametrize("home", ["read-only/gone", "a file", None])
def test_a_missing_home_folder(project, tmp_path, monkeypatch, home):
    for name in ("AMDGPU_DRIVER_CACHE_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "read-only").mkdir(mode=0o500)
    (tmp_path / "a file").touch()
    program = [DRIVER]
    if home:
        project.env["HOME"] = str(tmp_path / home)
    else:  # as in a container that is run under a user ID of its own
        program = driver_after("import pwd\npwd.getpwuid = {}.__getitem__")
    words = [*program, *project.flags, "k.hip", "-o", "ours.o"]
    result = run(*words, cwd=project.folder, env=project.env, preexec_fn=obey_permissions)
    result.object = (project / "ours.o").read_bytes()
    assert result.stderr == ""
    assert sorted(os.listdir(project.folder)) == ["k.hip", "ours.o", "second"]
    project.assert_fresh(result)


def test_a_missing_temporary_folder_is_named(project):
    project.env["TMPDIR"] += "/gone"
    failed = project.build(check=False)
    assert (failed.returncode, "set TMPDIR to a writable folder" in failed.stderr) == (1, True)


@pytest.mark.parametrize("name", ["a b 'c' \"d\" $e #f =g, h;", "größe 日本語", os.fsdecode(b"caf\xe9")])
def test_odd_paths_everywhere(tmp_path, toolchain, monkeypatch, name):
    folder = tmp_path / name
    project = Project(folder, toolchain, f"-I{folder}/first", f"-I{name}", "-MD", main=f"{name}.hip")
    project.write({project.main: source("#include <v.h>"), f"{name}/v.h": value(1), "temporary/keep": ""})
    project.env["TMPDIR"] = str(folder / "temporary")
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE_DIR", str(folder / "cache"))
    project.assert_notices(lambda: project.write({f"{name}/v.h": value(2)}), f"{name}/v.h has changed")

    def listed(path):
        return Path(folder, path).read_bytes().replace(b"\\\n", b"").split()[1:]

    assert listed("ours.d") == listed("clang.d")
    assert os.listdir(folder / "temporary") == ["keep"]


@pytest.mark.parametrize(
    "text",
    [
        b'// caf\xe9\r\n#include <v.h>\r\nconst char *name() { return "caf\xe9"; }\r\n#warning na\xefve\r\n',
        b"// \x83\x5c old line ends\r#include <v.h>\r",
    ],
)
def test_a_source_that_is_not_utf8(project, text):
    project.write({"k.hip": source(os.fsdecode(text))})
    project.assert_notices(lambda: project.write({"first/v.h": value(2)}), "first/v.h has appeared")


def test_an_output_that_another_command_replaces_is_not_recorded(project):
    rival = (
        "import os\nreal = os.replace\n"
        "os.replace = lambda old, new: (real(old, new), new == 'ours.o' and open(new, 'wb').write(b'rival'))"
    )
    assert project.build(program=driver_after(rival)).object == b"rival"
    project.assert_fresh(project.build())
