import itertools
import os
import shutil
from pathlib import Path

import pytest
import trustme
from compiling import BARE, assert_same, clang, driver

KERNEL = """
#include "factor.h"
__global__ void scale(float *x, int n) { for (int i = 0; i < n; ++i) x[i] *= FACTOR; }
"""


@pytest.fixture(scope="module", autouse=True)
def _no_outside_servers():
    """A developer's own cloud account, cluster and proxy must stay out of these tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "DASK_", "MINIO_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("DASK_CONFIG", os.devnull)
        yield


class Project:
    """One checkout, built by a fleet of machines that each have a cache folder of their own."""

    def __init__(self, folder: Path, toolchain) -> None:
        self.folder, self.toolchain = folder / "project", toolchain
        self.folder.mkdir()
        self.settings: dict[str, object] = {}
        self.variables: dict[str, str] = {}
        self.targets = "gfx90a"
        self._fresh = itertools.count()
        self._compared: object = None  # what clang.o was made from
        self.write("factor.h", "#define FACTOR 2\n")
        self.write("k.hip", BARE + KERNEL)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def flags(self, *extra: str) -> list[str]:
        usual = ["-nogpuinc", "-O2", "-cuid=test", f"--offload-arch={self.targets}"]
        return [*usual, *extra, "-c", "k.hip"]

    def environment(self, machine: str = "", **settings: object) -> dict[str, str]:
        cache = self.folder.parent / f"machine-{machine or next(self._fresh)}"
        chosen = {"cache_dir": cache, **self.settings, **settings}
        return {**self.variables, **{f"AMDGPU_DRIVER_{k.upper()}": str(v) for k, v in chosen.items()}}

    def build(self, *extra: str, machine: str = "", explain: bool = True, **settings: object) -> str:
        """Its messages, after a check of the object against clang's. An unnamed machine is a fresh one."""
        words = [*self.flags(*extra), "-o", "ours.o", *["--explain"] * explain]
        result = driver(*words, cwd=self.folder, env=self.environment(machine, **settings))
        assert result.stdout == ""
        self.check(*extra)
        return result.stderr

    def check(self, *extra: str) -> None:
        sources = {path: path.read_text() for path in self.folder.rglob("*.h*")}
        if self._compared != (self.flags(*extra), sources):
            self._compared = (self.flags(*extra), sources)
            clang(self.toolchain, *self.flags(*extra), "-o", "clang.o", cwd=self.folder)
        assert_same(self.toolchain, self.folder / "ours.o", self.folder / "clang.o", self.flags(*extra))
        (self.folder / "ours.o").unlink()

    def move(self, name: str) -> None:
        self.folder = Path(shutil.move(self.folder, self.folder.parent / name))


@pytest.fixture
def project(tmp_path, toolchain):
    return Project(tmp_path, toolchain)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """ca.pem, own.pem (a key and its certificate for 127.0.0.1), and stranger.pem from another authority."""
    folder = tmp_path_factory.mktemp("tls")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name, issuer in (("own", authority), ("stranger", trustme.CA())):
        issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    return folder
