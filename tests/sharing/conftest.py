import pytest


@pytest.fixture(scope="session")
def used_cache(tmp_path_factory):
    """The environment for a cache that the tests share, so that clang is asked about each target once."""
    return {"AMDGPU_DRIVER_CACHE_DIR": str(tmp_path_factory.mktemp("used-cache"))}
