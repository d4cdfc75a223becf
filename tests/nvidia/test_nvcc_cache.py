"""nvcc's compiles in the cache: what is reused, what is noticed, and what is never kept."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from caching import counts
from compiling import DRIVER, driver, run

pytestmark = pytest.mark.usefixtures("cuda")
SM = "--offload-arch=sm_80"
PTX = (SM, "--offload-device-only", "-S")
KERNEL = '#include "value.h"\n__global__ void k(int *x) { int unused; *x = VALUE; }\n'


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("k.hip", KERNEL)
    write("far/value.h", "#define VALUE 1001\n")
    os.mkdir("near")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def build(*flags, **options):
    before = counts()
    Path("k.out").unlink(missing_ok=True)
    result = driver(*flags, "k.hip", "-o", "k.out", **options)
    result.counted, result.output = counts() - before, Path("k.out").read_bytes()
    return result


def value(result):
    return int(re.search(rb"mov\.\w+\s+%r1, (\d+)", result.output)[1])


def test_a_repeat_has_the_object_the_warnings_and_the_dependencies_of_a_plain_compile():
    write("k.hip", KERNEL + "int main() { return VALUE % 100; }")
    flags = [SM, "-c", "-Ifar", "-MD", "-MP", "-MT", "first", "-MQ", "a $b", "-MF", "k.d"]
    plain = build(*flags, env={"AMDGPU_DRIVER_CACHE": "0"})
    rule = Path("k.d").read_text()
    assert rule.startswith("first a\\ $$b: k.hip") and "\nfar/value.h:\n" in rule
    assert '"unused" was declared but never referenced' in plain.stderr

    first = build(*flags)
    assert first.counted == {"command misses": 1, "nvcc misses": 1}
    for extra, stage in (([], "command"), (["--trace=trace.json"], "nvcc")):
        os.unlink("k.d")
        again = build(*flags, *extra)
        assert again.counted[f"{stage} hits"] == 1
        assert (again.output, again.stderr, Path("k.d").read_text()) == (first.output, plain.stderr, rule)
    driver(SM, shutil.copy("k.out", "k.o"), "-o", "program")
    assert run("./program", check=False).returncode == 1


def test_edited_shadowing_and_relinked_headers_are_seen():
    os.symlink("far", "linked")
    flags = [*PTX, "-Inear", "-isystem", f"{os.getcwd()}/linked"]

    def relink():
        write("other/value.h", "#define VALUE 1003\n")
        os.unlink("linked")
        os.symlink("other", "linked")

    changes = (
        lambda: None,
        lambda: write("far/value.h", "#define VALUE 1002\n"),
        relink,
        lambda: write("near/value.h", "#define VALUE 1004\n"),
    )
    for expected, change in enumerate(changes, 1001):
        change()
        first, second = build(*flags), build(*flags)
        assert (value(first), first.counted["nvcc misses"]) == (expected, 1)
        assert (value(second), second.counted) == (expected, {"command hits": 1})


def test_a_relinked_header_beside_a_system_header_is_seen():
    write("system/lib/outer.h", '#include "config.h"\n')
    write("near/value.h", "#include <lib/outer.h>\n")
    for number in (1001, 1002):
        write(f"system/lib/{number}.h", f"#define VALUE {number}\n")
    for number in (1001, 1002):
        run("ln", "-sfn", f"{number}.h", "system/lib/config.h")
        assert value(build(*PTX, "-Inear", "-isystem", f"{os.getcwd()}/system")) == number


def test_a_host_compiler_that_becomes_executable_is_seen():
    write("far/value.h", "#ifndef VALUE\n#define VALUE 1001\n#endif\n")
    write("bin/gcc", f'#!/bin/sh\nexec {shutil.which("gcc")} -DVALUE=1002 "$@"\n')
    for mode, expected in ((0o644, 1001), (0o755, 1002)):
        os.chmod("bin/gcc", mode)
        path = {"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"}
        assert value(build(*PTX, "-Ifar", env=path)) == expected


def test_debug_information_names_the_folder_as_it_was_typed(tmp_path_factory):
    for name in ("one", "two"):
        link = tmp_path_factory.mktemp("links") / name
        link.symlink_to(os.getcwd())
        assert os.fsencode(link) in build(SM, "-c", "-g", "-Ifar", env={"PWD": str(link)}).output


def test_flags_from_nvccs_own_variables_are_in_the_key():
    write("far/value.h", "")
    results = [build(*PTX, "-Ifar", env={"NVCC_APPEND_FLAGS": f"-DVALUE={n}"}) for n in (1001, 1002, 1001)]
    assert [value(result) for result in results] == [1001, 1002, 1001]
    assert "nvcc misses" not in results[2].counted


@pytest.mark.parametrize(
    ("flags", "text", "reason"),
    [
        (["--keep"], "", "what --keep reads or writes is not known"),
        (["-ccbin", "./wrapper"], "", "is not plain GCC"),
        ([], "__device__ char built[] = __TIME__;", "__TIME__"),
    ],
)
def test_what_cannot_be_checked_is_compiled_each_time(flags, text, reason):
    write("wrapper", f'#!/bin/sh\nexec {shutil.which("g++")} "$@"\n')
    os.chmod("wrapper", 0o755)
    write("k.hip", KERNEL + text)
    first, second = (build(*PTX, "-Ifar", "--explain", *flags) for _ in range(2))
    assert re.search(f"not cached: .*{reason}", first.stderr)
    assert (value(second), second.counted["nvcc hits"]) == (1001, 0)


def test_objects_with_a_random_id_get_one_each():
    write("k.hip", "static __global__ void k() {}\nstatic int launched = (k<<<1, 1>>>(), 1);\n")
    ids = {re.search(rb"__fatbinwrap\w+", build(SM, "-c", "-fgpu-rdc").output)[0] for _ in range(2)}
    assert len(ids) == 2


def test_another_machine_gets_it_from_the_shared_cache(tmp_path_factory):
    shared = {"AMDGPU_DRIVER_SHARED_CACHE": str(tmp_path_factory.mktemp("shared"))}
    first = build(*PTX, "-Ifar", env={**shared, "AMDGPU_DRIVER_SHARED_CACHE_WRITE": "1"})
    elsewhere = {**shared, "AMDGPU_DRIVER_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    second = build(*PTX, "-Ifar", "--explain", env=elsewhere)
    assert "hits 1, misses 0" in second.stderr
    assert second.output == first.output


def test_a_signal_ends_the_tools_that_nvcc_started(tmp_path_factory):
    os.mkfifo("near/value.h")  # GCC waits on it for ever
    temporary = tmp_path_factory.mktemp("tmp")
    argv = [DRIVER, SM, "-c", "-Inear", "k.hip"]
    process = psutil.Popen(argv, env={**os.environ, "TMPDIR": str(temporary)}, stderr=subprocess.PIPE)
    with open("near/value.h", "w"):
        tools = process.children(recursive=True)
        assert {"nvcc", "cc1plus"} <= {tool.name() for tool in tools}
        process.send_signal(signal.SIGTERM)
        assert process.communicate() == (None, b"")
        _, left = psutil.wait_procs(tools, timeout=2)
        assert [tool for tool in left if tool.status() != psutil.STATUS_ZOMBIE] == []
    assert (os.listdir(temporary), sorted(os.listdir())) == ([], ["far", "k.hip", "near"])
