"""The real installer, on a small component that a local HTTP server holds."""

import hashlib
import http.server
import io
import json
import lzma
import os
import signal
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from amdgpu_driver import settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain import components, installer

CONDA = "/conda/linux-64/tool-1.0-0.tar.bz2"
DEB = "/debian/pool/libdemo-dev_1.0_all.deb"
PLACEHOLDER = "/opt/placeholder"
INSTALL = """
import json, sys
from amdgpu_driver import settings
from amdgpu_driver.toolchain import components
components.table().update(json.loads(sys.argv[1]))
print(components.ensure("demo", settings.load(), "it is wanted"))
"""


def tar(files, compression):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


def deb(files):
    members = {"debian-binary": b"2.0\n", "control.tar.xz": b"odd", "data.tar.xz": tar(files, "xz")}
    return b"!<arch>\n" + b"".join(
        f"{name:<48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2)
        for name, body in members.items()
    )


def conda_package():
    index = {"name": "tool", "version": "1.0", "build": "0", "build_number": 0, "subdir": "linux-64"}
    entry = {
        "_path": "etc/home",
        "path_type": "hardlink",
        "prefix_placeholder": PLACEHOLDER,
        "file_mode": "text",
    }
    paths = {"paths_version": 1, "paths": [entry]}
    info = {"info/index.json": json.dumps(index), "info/paths.json": json.dumps(paths)}
    return tar({**info, "etc/home": PLACEHOLDER}, "bz2")


def pin(file, data):
    return {"file": file.split("/", 2)[2], "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        if self.path not in server.files:
            return self.send_error(404)
        data = server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.path == CONDA:
            server.reached.set()
            server.go.wait(30)
            if server.breaks:
                server.breaks -= 1
                data = data[:10]
        return self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves the component `demo`, which replaces the real ones."""
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    header = deb({"./usr/include/demo.h": "pinned", "./usr/include/../../../out": "", "./usr/bin/x": ""})
    server.files = {CONDA: conda_package(), DEB: header}
    server.requests, server.breaks = [], 0
    server.reached, server.go = threading.Event(), threading.Event()
    server.go.set()
    url = f"http://127.0.0.1:{server.server_port}"
    server.table = {
        "sources": {name: f"{url}/{name}" for name in ("conda", "debian", "debian_snapshot")},
        "components": {
            "demo": {
                "what": "a demo",
                "conda_prefix": "private",
                "conda": [pin(CONDA, server.files[CONDA])],
                "debian": [{**pin(DEB, header), "sha1": hashlib.sha1(header).hexdigest(), "suite": "next"}],
                "debian_moves": {"usr/include": "include"},
            }
        },
    }
    for key, value in server.table.items():
        monkeypatch.setitem(components.table(), key, value)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("AMDGPU_DRIVER_CONDA_MIRROR", f"{url}/conda")
    monkeypatch.setenv("AMDGPU_DRIVER_DEBIAN_MIRROR", f"{url}/debian")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.go.set()
    server.shutdown()
    server.server_close()


def install(**options):
    installer.install("demo", settings.load(), **options)
    return Path(components.folder("demo"))


def start(server):
    command = [sys.executable, "-c", INSTALL, json.dumps(server.table)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_result_is_complete_knows_its_final_place_and_leaves_nothing_else(server, capsys):
    root = install()
    assert f"installing a demo in {root}" in capsys.readouterr().err
    assert (root / "private/etc/home").read_text() == str(root / "private")
    assert [path.name for path in root.glob("include/*")] == ["demo.h"]
    assert sorted(path.name for path in root.iterdir()) == ["include", "private", "receipt.json"]
    assert {path.name for path in root.parent.iterdir()} <= {root.name, ".demo.lock"}


def test_only_force_installs_again(server):
    header = install() / "include/demo.h"
    header.unlink()
    install()
    assert not header.exists()
    install(force=True)
    assert header.read_text() == "pinned"


def test_a_wrong_checksum_installs_nothing(server):
    server.files[CONDA] += b"changed"
    with pytest.raises(DriverError, match=r"(?s)tool-1.0-0.tar.bz2: its SHA-256 is.*conda_mirror"):
        install()
    assert not os.path.exists(components.folder("demo"))


def test_a_broken_transfer_is_tried_again(server):
    server.breaks = 1
    assert (install() / "private/etc/home").exists()
    assert server.requests.count(CONDA) == 2


def test_a_file_that_left_the_mirror_comes_from_the_snapshot_archive(server):
    data = server.files.pop(DEB)
    server.files[f"/debian_snapshot/{hashlib.sha1(data).hexdigest()}"] = data
    assert (install() / "include/demo.h").read_text() == "pinned"


def test_the_suites_current_version_is_the_last_resort_and_is_announced(server, capsys):
    del server.files[DEB]
    with pytest.raises(DriverError, match=r"(?s)/debian/pool/.*404.*/debian_snapshot/.*404.*Packages.xz"):
        install()
    newer = server.files["/debian/pool/libdemo-dev_2.0_all.deb"] = deb({"./usr/include/demo.h": "newer"})
    index = (
        "Package: libdemo-dev\nFilename: pool/libdemo-dev_2.0_all.deb\n"
        f"SHA256: {hashlib.sha256(newer).hexdigest()}\n\nPackage: libdemo-dev-doc\nFilename: x\nSHA256: 0\n"
    )
    server.files["/debian/dists/next/main/binary-amd64/Packages.xz"] = lzma.compress(index.encode())
    assert (install() / "include/demo.h").read_text() == "newer"
    assert "using libdemo-dev_2.0_all.deb" in capsys.readouterr().err


def test_a_data_folder_that_cannot_be_made_is_explained(server, tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(DriverError, match="XDG_DATA_HOME"):
        install()


def test_processes_that_start_together_download_once(server):
    server.go.clear()
    processes = [start(server) for _ in range(4)]
    first_lines = [process.stderr.readline() for process in processes]
    server.go.set()
    assert [process.communicate()[0].strip() for process in processes] == [components.folder("demo")] * 4
    assert sum("it is wanted; installing" in line for line in first_lines) == 1
    assert sum("waiting for another process" in line for line in first_lines) == 3
    assert server.requests == [DEB, CONDA]


def test_processes_that_waited_for_a_failed_download_do_not_repeat_it(server):
    server.files[CONDA] += b"changed"
    server.go.clear()
    processes = [start(server) for _ in range(3)]
    for process in processes:
        process.stderr.readline()
    server.go.set()
    assert all("its SHA-256 is" in process.communicate()[1] for process in processes)
    assert server.requests == [DEB, CONDA]


def test_a_mirror_with_a_login_is_refused_without_showing_it(monkeypatch):
    monkeypatch.setenv("AMDGPU_DRIVER_CONDA_MIRROR", "https://me:secret@127.0.0.1/conda")
    with pytest.raises(DriverError, match="without a login") as error:
        settings.load()
    assert "secret" not in str(error.value)


def test_a_killed_install_is_not_seen_and_its_downloads_are_reused(server):
    server.go.clear()
    process = start(server)
    assert server.reached.wait(30)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    server.go.set()
    assert not os.path.exists(components.folder("demo"))
    assert (install() / "include/demo.h").exists()
    assert server.requests == [DEB, CONDA, CONDA]
