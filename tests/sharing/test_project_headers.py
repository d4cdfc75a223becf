"""A project header that differs by target is surveyed once, and later files are still compiled right."""

import json

from compiling import BARE, compile_like_clang, driver

FLAGS = ["-nogpuinc", "-O1", "--offload-arch=gfx1030,gfx1100,gfx1101,gfx90a", "--offload-device-only", "-c"]
HEADER = "".join(
    f"#ifdef {family}\nconstexpr int family = {number};\n#endif\n"
    for number, family in enumerate(["__GFX9__", "__GFX10__", "__GFX11__"])
)
KERNEL = BARE + '#include "family.h"\n__global__ void k(int* x) { *x = family + EXTRA; }\n'


def test_the_next_file_needs_fewer_preprocessor_passes(toolchain, tmp_path):
    (tmp_path / "family.h").write_text(HEADER)
    passes = []
    for extra in (1, 2):
        (tmp_path / "k.hip").write_text(f"#define EXTRA {extra}\n{KERNEL}")
        result = driver(*FLAGS, "k.hip", "--explain", "--trace", "trace.json", cwd=tmp_path)
        assert "[gfx1100, gfx1101]" in result.stderr
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        passes.append(sum(event["name"].startswith("preprocess") for event in events))
    assert passes == [3, 2]

    own = "#ifdef __gfx1101__\n#define EXTRA 3\n#else\n#define EXTRA 4\n#endif\n"
    (tmp_path / "k.hip").write_text(own + KERNEL)
    assert "[gfx1100] [gfx1101]" in compile_like_clang(toolchain, *FLAGS, "k.hip", cwd=tmp_path).stderr
