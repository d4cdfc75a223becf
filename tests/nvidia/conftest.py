"""The portable CUDA, and the GPU if there is one."""

import pytest

from amdgpu_driver import settings
from amdgpu_driver.targets import native
from amdgpu_driver.toolchain import components


@pytest.fixture(autouse=True)
def _no_named_cuda(monkeypatch):
    for name in ("CUDA_PATH", "CUDA_HOME", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def cuda(_isolated_session):
    components.ensure("hip-nvidia", settings.load(), "the tests build for NVIDIA")
    return components.ensure("cuda", settings.load(), "the tests build for NVIDIA")


@pytest.fixture(scope="session")
def gpu():
    devices = native.nvidia_devices()
    if not devices:
        pytest.skip("there is no NVIDIA GPU")
    return devices[0]
