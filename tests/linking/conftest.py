import pytest
from compiling import BARE

SOURCES = {
    "main.hip": BARE
    + """
__device__ int triple(int);
__global__ void apply(int* p) { *p = triple(*p); }
int main() {}
""",
    "triple.hip": BARE + "__device__ int triple(int x) { return 3 * x; }\n",
    # The program exits with 3 if this is linked in.
    "unused.hip": BARE + 'extern "C" void _exit(int);\nstatic int ends = (_exit(3), 0);\n',
    "whole.hip": BARE + "__global__ void whole(int* p) { *p = 1; }\nint from_hip() { return 40; }\n",
    "plain.c": "int from_c(void) { int new = 2; return new; }\n",
    "caller.cpp": 'int from_hip(); extern "C" int from_c();\nint main() { return from_hip() + from_c(); }\n',
}


@pytest.fixture(autouse=True)
def _sources(toolchain, tmp_path, monkeypatch):
    for name, text in SOURCES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
