"""The shared cache in a folder, in a real Redis and on a real S3 server."""

import json
import os
import re
import socketserver
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
import servers
import zstandard
from compiling import DRIVER, driver, run
from servers import BUCKET, PASSWORD, QUOTED_PASSWORD

from amdgpu_driver.reuse import facts, tools
from amdgpu_driver.reuse.store import unseal

CLIENTS = {"hiredis", "obstore", "distributed", "dask"}


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    reader = ["--user", "reader", "on", ">reading", "~*", "+get"]
    with servers.redis(folder, "--unixsocket", "socket", *reader) as server:
        yield server


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with servers.s3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def folder(project, tmp_path):
    (tmp_path / "shared").mkdir()
    project.settings.update(shared_cache=tmp_path / "shared", shared_cache_write=True)
    return tmp_path / "shared"


def use(project, request, kind):
    """Points the project at a server of this kind, with entries that no other test has written."""
    project.write("factor.h", f"#define FACTOR {len(request.node.name)}\n")
    project.write("k.hip", (project.folder / "k.hip").read_text().replace("scale", request.node.originalname))
    server = request.getfixturevalue(kind)
    if kind == "redis":
        project.settings["shared_cache"] = f"redis://:{QUOTED_PASSWORD}@127.0.0.1:{server.port}/3"
    elif kind == "s3":
        project.settings["shared_cache"] = f"s3://{BUCKET}/hip"
        project.variables.update(servers.s3_variables(server.port))
    project.settings["shared_cache_write"] = True
    return server


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def compiler_runs(project):
    trace = json.loads((project.folder / "trace.json").read_text())
    return [event["name"] for event in trace["traceEvents"]]


def warnings(text):
    return [line for line in text.splitlines() if "not used for" in line and "hits" not in line]


@pytest.mark.parametrize("kind", ["folder", "redis", "s3"])
def test_a_fresh_machine_gets_what_another_built(project, request, kind):
    use(project, request, kind)
    first = project.build()
    assert "hits 0, misses 3, written 3\n" in first
    second = project.build(shared_cache_write=False, machine="second")
    assert "hits 2, misses 0; read-only\n" in second
    assert "hits 0, misses 0" in project.build(machine="second")
    assert "dummy-" not in first + second


def test_a_hit_runs_no_compiler_and_gives_the_warnings_and_dependencies(project, folder):
    project.write("factor.h", "#define FACTOR 2\n#warning mind the factor\n")
    results = []
    for _ in range(2):
        words = [*project.flags(), "-MD", "--trace", "trace.json"]
        stderr = driver(*words, cwd=project.folder, env=project.environment()).stderr
        results.append((stderr, *((project.folder / name).read_bytes() for name in ("k.d", "k.o"))))
    assert compiler_runs(project) == []
    assert results[0] == results[1]
    assert "mind the factor" in results[1][0]
    assert b"factor.h" in results[1][1]


def test_a_read_only_machine_writes_nothing(project, folder):
    del project.settings["shared_cache_write"]
    assert "read-only" in project.build()
    assert entries(folder) == []


def test_a_host_edit_reuses_another_machines_back_end(project, folder):
    project.build()
    project.write("k.hip", (project.folder / "k.hip").read_text() + "int added() { return 1; }\n")
    assert "back end reused" in project.build()


def test_spirv_translation_is_shared(project, folder):
    for _ in range(2):
        words = ["-nogpuinc", "-O2", "--offload-arch=amdgcnspirv", "-c", "k.hip", "--explain"]
        stderr = driver(*words, "--trace", "trace.json", cwd=project.folder, env=project.environment()).stderr
    assert re.search(r"SPIR-V translation.*cache hit", stderr)
    assert compiler_runs(project) == []


def test_headers_decide_between_branches_and_a_new_one_that_shadows_is_seen(project, folder):
    (project.folder / "early").mkdir()
    (project.folder / "late").mkdir()
    (project.folder / "factor.h").unlink()
    for factor, hits in ((2, 0), (3, 0), (2, 2)):
        project.write("late/factor.h", f"#define FACTOR {factor}\n")
        assert f"hits {hits}," in project.build("-Iearly", "-Ilate")
    project.write("early/factor.h", "#define FACTOR 5\n")
    assert "hits 0," in project.build("-Iearly", "-Ilate")


def test_checkouts_in_other_folders_share_under_a_prefix_map(project, folder):
    (project.folder / "include").mkdir()
    (project.folder / "factor.h").rename(project.folder / "include/factor.h")
    for name, hits in (("one", 0), ("two", 2)):
        project.move(name)
        flags = [f"-ffile-prefix-map={project.folder}=.", f"-I{project.folder}/include"]
        assert f"hits {hits}," in project.build(*flags)


def test_no_stamp_leaves_the_machine(project, folder):
    project.build()
    sealed = (unseal(path.parent.name + path.name, path.read_bytes()) for path in entries(folder))
    sent = b"".join(zstandard.decompress(fields[0]) for fields in sealed)
    assert b"factor.h" in sent
    assert facts.stamp(bytes(project.folder / "factor.h")) not in sent


def test_a_damaged_entry_is_a_miss_and_is_replaced(project, folder):
    project.build()
    for damage in ("flipped", "cut short", "swapped"):
        paths = entries(folder)
        contents = [path.read_bytes() for path in paths]
        for index, (path, data) in enumerate(zip(paths, contents, strict=True)):
            flipped = data[:-1] + bytes([data[-1] ^ 1])
            spoilt = {"flipped": flipped, "cut short": data[:20], "swapped": contents[index - 1]}
            path.write_bytes(spoilt[damage])
        assert "hits 0, misses 3, written 3, damaged 3" in project.build()
    assert "hits 2," in project.build()


def test_the_toolchains_digest_does_not_depend_on_where_it_is_installed(toolchain):
    clang = os.path.realpath(toolchain.clang)
    for program in (clang, os.path.join(os.path.dirname(clang), "lld")):
        counted = [path for path in tools._loaded_files(program) if not tools._is_system_library(path)]
        assert len(counted) > 1
        assert [path for path in counted if os.fsencode(toolchain.root) in Path(path).read_bytes()] == []


def test_an_entry_whose_output_was_evicted_is_a_miss(project, folder):
    project.build()
    outputs = [p for p in entries(folder) if zstandard.decompress(p.read_bytes()[48:])[8:12] == b"\x7fELF"]
    assert len(outputs) == 2
    for path in outputs:
        path.unlink()
    assert "hits 0, misses 3, written 3" in project.build()


def test_redis_over_a_socket_file_and_with_a_user_who_may_only_read(project, request, redis):
    use(project, request, "redis")
    project.build(shared_cache=f"redis+unix://{QUOTED_PASSWORD}@localhost{redis.log.parent}/socket?db=0")
    project.settings["shared_cache"] = f"redis://reader:reading@127.0.0.1:{redis.port}"
    refused = project.build("-O1", machine="ci")
    assert ["answers SET with NOPERM" in line for line in warnings(refused)] == [True]
    assert "hits 2," in project.build(machine="ci")


def test_redis_over_tls_needs_a_trusted_certificate(project, tmp_path, certificates):
    own = certificates / "own.pem"
    options = ["--port", 0, "--tls-cert-file", own, "--tls-key-file", own, "--tls-auth-clients", "no"]
    with servers.redis(tmp_path, *options, port_option="--tls-port") as server:
        address = f"rediss://{QUOTED_PASSWORD}@127.0.0.1:{server.port}"
        project.settings.update(shared_cache=address, shared_cache_write=True)
        assert "CERTIFICATE_VERIFY_FAILED" in project.build()
        project.variables["SSL_CERT_FILE"] = str(certificates / "ca.pem")
        assert "written 3" in project.build()


@pytest.mark.parametrize("kind", ["redis", "s3"])
def test_a_frozen_server_is_given_up_once(project, request, kind):
    project.settings["remote_timeout"] = 1
    with use(project, request, kind).frozen():
        (warning,) = project.build(machine="ci", explain=False).splitlines()
        assert warning.endswith("not used for 30 s: it has held the build up for 1 s")
    # It would answer now, but is not asked.
    assert "hits 0, misses 3, written 0; not used for" in project.build("-O1", machine="ci")


@pytest.mark.parametrize(
    ("kind", "right", "wrong", "message"),
    [
        ("redis", QUOTED_PASSWORD, "dummy-wrong", "it answers AUTH with WRONGPASS"),
        ("s3", PASSWORD, "dummy-wrong", "it answers SignatureDoesNotMatch"),
        ("s3", BUCKET, "missing", "it answers NoSuchBucket"),
    ],
)
def test_a_refusal_is_named_without_credentials_and_a_correction_counts_at_once(
    project, request, kind, right, wrong, message
):
    use(project, request, kind)
    correct = project.environment("ci")
    mistaken = {name: value.replace(right, wrong) for name, value in correct.items()}
    stderr = driver(*project.flags(), "--explain", cwd=project.folder, env=mistaken).stderr
    assert [line.endswith(message) for line in warnings(stderr)] == [True]
    assert "dummy-" not in stderr
    cache = project.folder.parent / "machine-ci"
    assert not any(b"dummy-" in path.read_bytes() for path in entries(cache))
    assert "not used" not in project.build("-O1", machine="ci")


@contextmanager
def impostor(reply):
    """A server that answers every request alike. Yields its port and the requests so far."""
    requests = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            requests.append(self.request.recv(65536))
            self.request.sendall(reply(requests[-1]))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server.server_address[1], requests
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("redis", lambda request: b"HTTP/1.1 400 Bad Request\r\n\r\n"),
        ("redis", lambda request: b"-ERR unknown command %s\r\n" % request.replace(b"\r\n", b" ")),
        ("redis", lambda request: b"$100\r\ncut short"),
        ("s3", lambda request: b"HTTP/1.1 400 Bad\r\nContent-Length: %d\r\n\r\n%s" % (len(request), request)),
    ],
    ids=["another protocol", "echoes the password", "hangs up", "echoes the token"],
)
def test_a_wrong_server_is_asked_by_one_compile_only(project, kind, reply):
    with impostor(reply) as (port, requests):
        address = f"redis://dummy-password@127.0.0.1:{port}" if kind == "redis" else f"s3://{BUCKET}"
        project.settings.update(shared_cache=address, shared_cache_write=True)
        project.variables.update(servers.s3_variables(port), AWS_SESSION_TOKEN="dummy-token")
        stderr = project.build(machine="ci")
        assert len(warnings(stderr)) == 1
        assert "dummy-" not in stderr
        assert b"dummy-" in requests[0]
        asked = len(requests)
        assert project.build("-O1", machine="ci", explain=False) == ""
        assert len(requests) == asked


def test_a_share_that_is_not_mounted_is_not_made(project, folder):
    folder.rmdir()
    assert "there is no such folder" in project.build()
    assert not folder.exists()


def test_a_missing_client_names_the_extra(project, redis, tmp_path):
    (tmp_path / "hiredis.py").write_text("raise ImportError")
    project.variables["PYTHONPATH"] = f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"
    stderr = project.build(shared_cache=f"redis://127.0.0.1:{redis.port}")
    assert "pip install '.[redis]'" in stderr


@pytest.mark.parametrize(("kind", "client"), [(None, None), ("redis", "hiredis")])
def test_only_the_client_in_use_is_imported(project, request, kind, client):
    if kind:
        use(project, request, kind)
    argv = [sys.executable, "-X", "importtime", DRIVER, *project.flags()]
    imported = set(
        re.findall(r"(?m)\| +(\w+)$", run(*argv, cwd=project.folder, env=project.environment()).stderr)
    )
    assert "blake3" in imported
    assert imported & CLIENTS == {client} - {None}
