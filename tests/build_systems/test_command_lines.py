"""Command lines in the style of real projects. Each works, or says what the toolchain or machine lacks."""

import re
import shlex
from pathlib import Path

import pytest
from compiling import DRIVER, run

from amdgpu_driver.formats import containers
from amdgpu_driver.targets import native

_TEXT = Path(__file__).with_name("command-lines.txt").read_text()
LINES = dict(re.findall(r"(?m)^# (.*)\n([^#].*)", _TEXT))

# What the portable toolchain lacks: how a line asks for it, and what the refusal must say.
LACKING = {
    r" --offload-arch=gfx94[01]": "this clang does not support the target 'gfx940'",
    r" -mllvm -amdgpu-coerce-illegal-types=1": "this toolchain lacks that -mllvm option",
    r" -l(hip|roc)blas": "unable to find library -lhipblas",
    r" -fsanitize=address -shared-libasan": "this toolchain lacks an asanrtl.bc",
}


def test_every_line_is_read():
    assert len(LINES) == 25


@pytest.mark.parametrize("title", LINES)
def test_line(work, shims, title):
    def attempt(line, **options):
        personality, *words = shlex.split(line.replace("/opt/rocm", str(shims)))
        program = shims / "bin/hipcc" if personality == "hipcc" else DRIVER
        return run(program, "-nogpuinc", *words, **options)

    line = LINES[title]
    if " k.o " in line and " -c " not in line:
        flags = re.findall(r"-fgpu-rdc|--offload-arch=(?!gfx94[01])\S+", line)
        run(DRIVER, "-nogpuinc", "-fPIC", *flags, "-c", "k.hip")
    lacking = dict(LACKING)
    if not native.local_devices():
        lacking[" --offload-arch=native"] = "the target 'native' needs"
    for request, refusal in lacking.items():
        if re.search(request, line):
            refused = attempt(line, check=False)
            assert (refused.returncode, refusal in refused.stderr) == (1, True), refused.stderr
            line = re.sub(request, "", line)  # the rest of the line must work
    attempt(line)

    output = re.findall(r" -o (\S+)", line)[0]
    wanted = set(re.findall(r"(?:--offload-arch|--amdgpu-target)=(gfx\S+)", line))
    if " -M " in line:
        assert Path(output).read_text().startswith("k.o: k.hip")
    elif "-emit-llvm" in line:
        assert Path(output).read_bytes().startswith(b"BC")
    elif wanted and "--cuda-host-only" not in line:
        bundles = containers.bundles_in(containers.map_file(output))
        held = {item.id.rpartition("--")[2] for bundle in bundles for item in bundle.items}
        assert {target for target in held if target.startswith("gfx")} == wanted
    else:
        assert Path(output).exists()
