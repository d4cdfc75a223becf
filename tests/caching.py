"""A small project that is built again and again, and compared with a fresh clang compile."""

import ctypes
import os
import sys
from collections import Counter
from pathlib import Path

from compiling import BARE, DRIVER, assert_same, clang, run

from amdgpu_driver.reuse import ledger

FLAGS = ("-c", "-O1", "-nogpuinc", "-nogpulib", "-cuid=test", "--offload-arch=gfx90a")
USES_VALUE = """
__global__ void kernel(int *out) { *out = VALUE; }
int on_host() { return VALUE; }
"""

_DROP_CAPABILITY, _OVERRIDES_PERMISSIONS = 24, (1, 2)  # from linux/prctl.h and linux/capability.h


def source(opening, leading=""):
    """Host and device code both hold VALUE, which `opening` defines. `leading` can be precompiled."""
    return f"{leading}\n{BARE}{opening}\n{USES_VALUE}"


def value(number):
    return f"#define VALUE {number}\n"


def cache_folder():
    return Path(os.environ["AMDGPU_DRIVER_CACHE_DIR"])


def counts():
    totals = ledger.read(str(cache_folder() / "v1"))
    return Counter({name: total for name, total in totals.items() if name.endswith((" hits", " misses"))})


def obey_permissions():
    """A preexec_fn after which even root cannot write to a read-only folder."""
    for capability in _OVERRIDES_PERMISSIONS if os.geteuid() == 0 else ():
        assert ctypes.CDLL(None).prctl(_DROP_CAPABILITY, capability, 0, 0, 0) == 0


def driver_after(preamble):
    """The real driver, in a Python that has first run `preamble` to arrange a fault."""
    return [sys.executable, "-c", f"{preamble}\nfrom amdgpu_driver.cli.entry import main\nmain()"]


def warnings(text):
    return {line for line in text.splitlines() if "warning: " in line}


class Project:
    def __init__(self, folder, toolchain, *flags, main="k.hip"):
        self.folder, self.toolchain = Path(folder), toolchain
        self.flags, self.main, self.env = [*FLAGS, *flags], main, {}
        self.program = [DRIVER]
        self.folder.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.folder / name

    def write(self, files):
        for name, text in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            (self / name).write_bytes(os.fsencode(text))
        return self

    def build(self, *extra, program=None, **options):
        """The result also has the `object`, and the hits and misses that this run `counted`."""
        before = counts()
        (self / "ours.o").unlink(missing_ok=True)
        words = [*(program or self.program), *self.flags, *extra, self.main, "-o", "ours.o"]
        result = run(*words, cwd=self.folder, env=self.env, **options)
        result.counted = counts() - before
        result.object = (self / "ours.o").read_bytes() if result.returncode == 0 else None
        return result

    def assert_fresh(self, *results):
        """Each has the status, the warnings and the object of a clang compile made now."""
        words = [*self.flags, self.main, "-o", "clang.o"]
        reference = clang(self.toolchain, *words, cwd=self.folder, env=self.env, check=False)
        for result in results:
            assert result.returncode == reference.returncode, result.stderr + reference.stderr
            assert warnings(result.stderr) == warnings(reference.stderr)
            if result.object is not None and result.object != (self / "clang.o").read_bytes():
                (self / "compared.o").write_bytes(result.object)
                assert_same(self.toolchain, self / "compared.o", self / "clang.o", self.flags)

    def build_until_cached(self):
        first, second = self.build(), self.build()
        assert second.counted == {"command hits": 1}
        assert (second.object, second.stderr) == (first.object, first.stderr)
        return first

    def assert_notices(self, change, reason, missed=("device", "host")):
        """`change` alters the result. Each level of the cache sees it, and --explain gives the reason."""
        before = self.build_until_cached()
        change()
        explained, plain = self.build("--explain", check=False), self.build(check=False)
        self.assert_fresh(explained, plain)
        assert (plain.object, plain.stderr) != (before.object, before.stderr)
        assert reason in explained.stderr
        if plain.returncode == 0:
            expected = {
                f"{side} pass {'misses' if side in missed else 'hits'}": 1 for side in ("device", "host")
            }
            assert passes(explained) == expected
            assert plain.counted["command hits"] == 0

    def assert_never_cached(self, change, reason):
        before = self.build()
        change()
        plain, explained = self.build(), self.build("--explain")
        self.assert_fresh(plain, explained)
        assert (plain.object, plain.stderr) != (before.object, before.stderr)
        assert reason in explained.stderr
        assert not any(name.endswith("hits") for name in passes(explained))


def passes(result):
    return {name: count for name, count in result.counted.items() if " pass " in name}
