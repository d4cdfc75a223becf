import pytest
from compiling import BARE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, holding k.hip, which compiles with -nogpuinc."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.hip").write_text(BARE + "__global__ void k(int* x) { *x = 7; }\n")
    return tmp_path
