import shutil

import pytest
from caching import FLAGS, cache_folder
from compiling import driver


@pytest.fixture(scope="session")
def _cache_that_knows_the_tools(tmp_path_factory, toolchain):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "other.hip").touch()
    driver(*FLAGS, "other.hip", cwd=folder, env={"AMDGPU_DRIVER_CACHE_DIR": str(folder / "cache")})
    return folder / "cache"


@pytest.fixture
def known_tools(_cache_that_knows_the_tools):
    """Hashing clang's libraries anew for each test would take longer than its compiles."""
    shutil.copytree(_cache_that_knows_the_tools, cache_folder())
