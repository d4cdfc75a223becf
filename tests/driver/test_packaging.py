"""A wheel, and an install from a git URL, each run the main job away from the checkout."""

import shutil
import sys
import sysconfig

import pytest
from compiling import CHECKOUT, EXAMPLES, run


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it stands, committed, so that the test sees what is about to be."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("amdgpu_driver", "configs", "toolchains"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "all", cwd=folder
    )
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(repository, tmp_path, toolchain, route):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if route == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
    source = next(tmp_path.glob("*.whl")) if route == "wheel" else f"git+file://{repository}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(*pip, "--python", tmp_path / "env/bin/python", "install", "--no-deps", source)
    # The dependencies are borrowed from this environment. The checkout, which a .pth file adds, is not.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert {path.name for path in site.iterdir() if path.is_dir() and "dist-info" not in path.name} == {
        "amdgpu_driver"
    }

    program = tmp_path / "env/bin/amdgpu-driver"
    targets = ["--offload-arch=gfx90a", "--offload-arch=gfx1100", "--offload-arch=amdgcnspirv"]
    run(program, "-O3", *targets, "-c", EXAMPLES / "saxpy.hip", "-o", "saxpy.o", cwd=tmp_path)
    assert "gfx1100" in run(program, "inspect", "saxpy.o", cwd=tmp_path).stdout
    where = run(
        tmp_path / "env/bin/python", "-c", "import amdgpu_driver as a; print(a.__file__)", cwd=tmp_path
    )
    assert where.stdout.startswith(str(site))
