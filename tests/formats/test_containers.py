"""Finding device code in every kind of file, and refusing damaged ones."""

import struct
import tracemalloc

import pytest
import zstandard
from formats.samples import GFX, HOST, KERNEL_NAMES, OTHER_KERNEL, cli, compressed_by_hand, run

from amdgpu_driver.formats import bundle, compressed, containers
from amdgpu_driver.formats.reading import FormatError
from amdgpu_driver.reports import inventory

BOTH = ["gfx90a", "gfx1100"]


def targets(report):
    return [each.target for each in report.targets]


@pytest.mark.parametrize(
    ("flags", "form", "kind"),
    [
        ("-c", "binary", "code-object"),
        ("-c --offload-compress", "binary", "code-object"),
        ("-c --offload-new-driver", "binary", "code-object"),
        ("-c --offload-device-only --gpu-bundle-output", "binary", "code-object"),
        ("-c -fgpu-rdc", "object", "bitcode"),
        ("-c -fgpu-rdc --offload-new-driver", "offload-binary", "bitcode"),
        ("-S --offload-device-only --gpu-bundle-output", "text", "other"),
        ("-E", "text", "other"),
    ],
)
def test_clang_outputs(samples, flags, form, kind):
    path = str(samples.compile("gfx90a,gfx1100", *flags.split()))
    report = inventory.read_files([path])
    (found,) = report.bundles
    assert (found.form, targets(report), {entry.kind for entry in found.entries}) == (form, BOTH, {kind})
    assert {kernel.name for kernel in report.kernels} == (KERNEL_NAMES if kind == "code-object" else set())
    assert inventory.read_files([path], kernels=False).targets == report.targets


@pytest.mark.parametrize(
    ("target", "version"), [("gfx90a:sramecc-:xnack+", 4), ("gfx1030", 5), ("gfx10-3-generic", 6)]
)
def test_code_object_names_its_target(samples, target, version):
    report = inventory.read_files([str(samples.code_object(target, f"-mcode-object-version={version}"))])
    assert (targets(report), report.bundles[0].entries[0].code_object_version) == ([target], version)


def test_spirv_module(samples):
    (kernel,) = inventory.read_files([str(samples.spirv())]).kernels
    assert (kernel.name, kernel.target, kernel.vgprs) == ("portable()", "amdgcnspirv", None)


def test_library_has_what_llvm_objdump_extracts(samples, tmp_path):
    other = samples.object(source=OTHER_KERNEL, targets="gfx90a")
    library = samples.library(tmp_path / "lib.so", samples.object(), other)
    run(samples.oracles / "llvm-objdump", "--offloading", library)
    theirs = sorted(path.read_bytes() for path in tmp_path.glob("lib.so.*gfx*"))
    cli("bundle", "extract", library, "-o", tmp_path / "ours")
    assert sorted(path.read_bytes() for path in (tmp_path / "ours").iterdir()) == theirs
    assert len(theirs) == 3


def test_library_of_compressed_and_plain_bundles(samples, tmp_path):
    objects = samples.object("--offload-compress"), samples.object(source=OTHER_KERNEL, targets="gfx90a")
    report = inventory.read_files([str(samples.library(tmp_path / "lib.so", *objects))])
    assert [each.compression for each in report.bundles] == ["zstd", None]
    assert {kernel.name for kernel in report.kernels} == {*KERNEL_NAMES, "other(int*)"}


@pytest.mark.parametrize("operation", ["rc", "rcT"])
def test_archive(samples, tmp_path, operation):
    (tmp_path / "notes.txt").write_text("not an object")
    (tmp_path / "a-name-of-over-15-letters.o").write_bytes(samples.object().read_bytes())
    members = ("notes.txt", "a-name-of-over-15-letters.o")
    run(samples.oracles / "llvm-ar", operation, "lib.a", *members, cwd=tmp_path)
    report = inventory.read_files([str(tmp_path / "lib.a")])
    assert ([each.member for each in report.bundles], targets(report)) == ([members[1]], BOTH)


def test_bundles_are_stepped_over_not_searched_for():
    plain = bundle.write_fat_binary([("gfx90a", b"CCOB" + bundle.MAGIC + b"CCOB")])
    forms = [
        plain,
        *(compressed_by_hand(plain, v, method) for v in (1, 2, 3) for method in compressed.METHODS),
    ]
    found = list(containers.bundles_in(memoryview(b"\0\0\0".join(forms))))
    assert [each.size for each in found] == [len(each) for each in forms]
    assert all(each.load() == bundle.read_bundle(plain) for each in found)


def test_compressed_table_longer_than_the_first_piece():
    entries = [bundle.Entry(f"{GFX}gfx{index}", b"x") for index in range(2000)]
    (found,) = containers.bundles_in(memoryview(compressed.compress(bundle.write_bundle(entries, 1))))
    assert [item.id for item in found.items] == [entry.id for entry in entries]


def patched(data, offset, layout, value):
    return data[:offset] + struct.pack(layout, value) + data[offset + struct.calcsize(layout) :]


PLAIN = bundle.write_bundle(
    [bundle.Entry(HOST + "-", b"host"), bundle.Entry(GFX + "gfx90a", b"code" * 99)], 1
)
PACKED = compressed_by_hand(PLAIN, 3, "zstd")
DAMAGED = {
    "empty": (b"", "is empty"),
    "source": (b"int main() {}", "none of: offload bundle"),
    "cut": (PLAIN[:-1], "truncated"),
    "count": (patched(PLAIN, 24, "<Q", 1 << 60), "over the limit of 4096"),
    "offset in table": (patched(PLAIN, 32, "<Q", 8), "overlaps"),
    "size over the next": (patched(PLAIN, 40, "<Q", 20), "overlaps"),
    "size": (patched(PLAIN, 40, "<Q", 1 << 63), "claims 9223372036854775808 bytes"),
    "id length": (patched(PLAIN, 48, "<Q", 1 << 40), "ID claims"),
    "trailing": (PLAIN + b"junk", "a bundle should start at offset"),
    "version": (patched(PACKED, 4, "<H", 9), "version 9"),
    "total": (patched(PACKED, 8, "<Q", 1 << 50), "truncated"),
    "total of zero": (patched(PACKED, 8, "<Q", 0), "no more than its own header"),
    "too large": (patched(PACKED, 16, "<Q", 1 << 40), "over the limit of 4096 MiB"),
    "larger": (patched(PACKED, 16, "<Q", 1 << 31), "does not expand to"),
    "hash": (patched(PACKED, 24, "<Q", 1), "hash"),
    "zlib cut": (compressed_by_hand(PLAIN, 1, "zlib")[:-9], "truncated"),
    "text cut": (b"\n# " + bundle.MAGIC + b"__START__ hip-a-b-c--gfx90a\nnop", "no END line"),
    "32-bit": (b"\x7fELF\x01\x01" + bytes(99), "64-bit"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused(tmp_path, name):
    data, message = DAMAGED[name]
    (tmp_path / "file").write_bytes(data)
    error = cli("inspect", tmp_path / "file", status=1).stderr
    assert message in error and str(tmp_path / "file") in error


@pytest.mark.parametrize("method", compressed.METHODS)
def test_expansion_stops_at_the_stated_size(method):
    lying = patched(compressed_by_hand(PLAIN + bytes(32 << 20), 2, method), 12, "<I", 1 << 17)
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match="does not expand to"):
            inventory.read_bytes(lying)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_limit_can_be_set(monkeypatch):
    packed = compressed.compress(PLAIN + bytes(2 << 20))
    assert zstandard.decompress(packed[24:]).startswith(PLAIN)
    monkeypatch.setenv(compressed.LIMIT_VARIABLE, "1")
    with pytest.raises(FormatError, match="over the limit of 1 MiB"):
        compressed.read_compressed(packed)


def test_host_code_alone(samples):
    host = samples.object("--offload-host-only")
    assert "no GPU code was found" in cli("inspect", host, status=1).stderr
