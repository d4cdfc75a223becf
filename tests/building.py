"""What the tests of build systems and of linking share."""

import os
import shutil
from pathlib import Path

from compiling import EXAMPLES, run


def copy_examples(folder):
    """The path has a space, as users' paths do."""
    return Path(shutil.copytree(EXAMPLES, folder / "my examples"))


def path_with(*folders):
    return {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}


def code_objects(toolchain, binary):
    """Each target's code in a program or object, as LLVM's own tools find it. One bundle is expected."""
    tools, binary = Path(toolchain.clang).parent, Path(binary)
    fat = binary.with_name(binary.name + ".fatbin")
    run(tools / "llvm-objcopy", f"--dump-section=.hip_fatbin={fat}", binary, os.devnull)
    bundler = [tools / "clang-offload-bundler", "-type=o", f"-input={fat}"]
    ids = [name for name in run(*bundler, "-list").stdout.split() if not name.startswith("host-")]
    outputs = [fat.with_suffix(f".{number}") for number in range(len(ids))]
    run(*bundler, "-unbundle", f"-targets={','.join(ids)}", *(f"-output={path}" for path in outputs))
    return {name.rpartition("--")[2]: path.read_bytes() for name, path in zip(ids, outputs, strict=True)}


def job_lines(result):
    """The commands that -### printed."""
    return [line for line in result.stderr.splitlines() if line.startswith(' "')]
