"""What AMD's comgr finds in our outputs, and what clang writes for the same input."""

import sys
from ctypes import byref, c_size_t, create_string_buffer
from pathlib import Path

from compiling import run
from formats import comgr

_EXECUTABLE = 0x8


def loaded(toolchain, bundle, *targets):
    """The code that the HIP runtime would take from the bundle for each target."""
    return comgr.pick(toolchain.root, [(bundle, target) for target in targets])


def isa_of(toolchain, code_object):
    """The HSA runtime loads a bare code object whose ISA is the GPU's."""
    tests = Path(__file__).parent.parent
    return run(sys.executable, __file__, toolchain.root, code_object, env={"PYTHONPATH": str(tests)}).stdout


def by_clang(toolchain, source, target, *flags, cwd):
    words = ["--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-O3", *flags, source, "-o", "clang.hsaco"]
    run(toolchain.clang, *toolchain.clang_flags, *words, cwd=cwd)
    return Path(cwd, "clang.hsaco").read_bytes()


def spirv_listing(oracles, module, cwd):
    """Once spirv-val has accepted it."""
    Path(cwd, "module.spv").write_bytes(module)
    run(oracles / "spirv-val", "module.spv", cwd=cwd)
    return run(oracles / "spirv-dis", "module.spv", cwd=cwd).stdout


if __name__ == "__main__":
    library, code = comgr._Comgr(sys.argv[1]), Path(sys.argv[2]).read_bytes()
    data, name = library.new("create_data", _EXECUTABLE), create_string_buffer(100)
    library.call("set_data", data, c_size_t(len(code)), code)
    library.call("get_data_isa_name", data, byref(c_size_t(len(name))), name)
    print(name.value.decode(), end="")
