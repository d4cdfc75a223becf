"""AMD's comgr library, called as the HIP runtime calls it to pick code out of a bundle."""

import ctypes
import json
import subprocess
import sys
from ctypes import byref, c_char_p, c_size_t, c_uint64
from pathlib import Path

_EXECUTABLE, _FAT_BINARY, _OBJECT_BUNDLE, _UNBUNDLE = 0x8, 0x10, 0x14, 0x12
_VISIBLE = 4096  # the runtime does not know a plain bundle's size, and passes this


class _Query(ctypes.Structure):
    _fields_ = (("isa", c_char_p), ("size", c_size_t), ("offset", c_uint64))


class _Comgr:
    def __init__(self, root: str) -> None:
        self._library = ctypes.CDLL(f"{root}/lib/libamd_comgr.so")

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, f"amd_comgr_{name}")(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def new(self, name: str, *arguments: object) -> c_uint64:
        handle = c_uint64()
        self.call(name, *arguments, byref(handle))
        return handle

    def look_up(self, bundle: bytes, isa: str) -> bytes:
        data = self.new("create_data", _FAT_BINARY)
        self.call("set_data", data, c_size_t(_VISIBLE), bundle.ljust(_VISIBLE, b"\0"))
        # The runtime always asks for some name that is absent, so the whole table is read.
        queries = (_Query * 2)(_Query(isa.encode()), _Query(b"spirv64-amd-amdhsa-unknown-absent"))
        self.call("lookup_code_object", data, queries, c_size_t(2))
        return bundle[queries[0].offset : queries[0].offset + queries[0].size]

    def unbundle(self, bundle: bytes, isa: str) -> bytes:
        data = self.new("create_data", _OBJECT_BUNDLE)
        self.call("set_data", data, c_size_t(len(bundle)), bundle)
        self.call("set_data_name", data, b"hipfatbin.hipfb")
        inputs, outputs = self.new("create_data_set"), self.new("create_data_set")
        action = self.new("create_action_info")
        self.call("data_set_add", inputs, data)
        self.call(
            "action_info_set_bundle_entry_ids", action, (c_char_p * 1)(f"hipv4-{isa}".encode()), c_size_t(1)
        )
        self.call("do_action", _UNBUNDLE, action, inputs, outputs)
        result, size = self.new("action_data_get_data", outputs, _EXECUTABLE, c_size_t(0)), c_size_t()
        self.call("get_data", result, byref(size), None)
        contents = ctypes.create_string_buffer(size.value + 1)
        self.call("get_data", result, byref(size), contents)
        return contents.raw[: size.value]


def pick(root: str, questions: list[tuple[Path, str]]) -> list[bytes]:
    """The code that comgr finds for each (bundle, target ID); empty when it finds none.

    It runs in a child, since comgr brings its own LLVM, and llvmlite may have loaded another here.
    """
    asked = json.dumps([(str(path), target) for path, target in questions])
    done = subprocess.run([sys.executable, "-I", __file__, root, asked], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [bytes.fromhex(line) for line in json.loads(done.stdout)]


def _answer(comgr: _Comgr, path: str, target: str) -> bytes:
    bundle = Path(path).read_bytes()
    isa = f"{'spirv64' if target == 'amdgcnspirv' else 'amdgcn'}-amd-amdhsa--{target}"
    try:
        return comgr.unbundle(bundle, isa) if bundle.startswith(b"CCOB") else comgr.look_up(bundle, isa)
    except RuntimeError:
        return b""


if __name__ == "__main__":
    library = _Comgr(sys.argv[1])
    print(json.dumps([_answer(library, *question).hex() for question in json.loads(sys.argv[2])]))
