"""Fixtures for every test: the real portable toolchain, the oracles, and isolation from the user's set-up."""

import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import pytest
from oracles import bin_folder

from amdgpu_driver import locations, settings
from amdgpu_driver.toolchain.discovery import find_toolchain
from amdgpu_driver.toolchain.hip_amd import HipAmdToolchain

_MIRRORS = ("AMDGPU_DRIVER_CONDA_MIRROR", "AMDGPU_DRIVER_DEBIAN_MIRROR")
_OUTSIDE_INFLUENCES = (
    *("AMDGPU_DRIVER_", "HIP", "ROCM", "HCC_", "DEVICE_LIB_PATH", "CONDA_PREFIX", "CCACHE_"),
    *("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "LD_LIBRARY_PATH"),
)


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Session-wide, so that fixtures of any scope are covered. Only the installed toolchain is shared."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(_OUTSIDE_INFLUENCES) and name not in _MIRRORS:
                patch.delenv(name)
        # Spelt out, so that a test that moves HOME does not download the toolchain again.
        patch.setenv("XDG_DATA_HOME", os.path.dirname(locations.data_folder()))
        patch.setenv("XDG_CONFIG_HOME", str(home / "config"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("AMDGPU_DRIVER_CACHE_DIR", str(home / "cache/amdgpu-driver"))
        # A ROCm on the developer's machine must not change what the tests compare with.
        patch.setenv("AMDGPU_DRIVER_TOOLCHAIN", settings.PORTABLE)
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        yield


@pytest.fixture(autouse=True)
def _isolated_test(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test starts with an empty cache and no user settings, both outside its tmp_path."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("AMDGPU_DRIVER_CACHE_DIR", str(home / "cache"))


@pytest.fixture(scope="session")
def toolchain(_isolated_session: None) -> HipAmdToolchain:
    """The portable toolchain, installed in the user's data folder if it is not there yet."""
    return find_toolchain(settings.load())


@pytest.fixture(scope="session")
def oracles() -> Path:
    """A bin folder with LLVM's tools, spirv-val and ccache."""
    return bin_folder()
