"""Our bundler beside clang-offload-bundler, in both directions."""

import random
import struct
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile
from formats.samples import GFX, HOST, OTHER_KERNEL, SPIRV_ID, cli, compressed_by_hand, run

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import archive, bundle, bundler_job, entry_id

TARGETS = f"-targets={HOST},{GFX}gfx1100,hip-amdgcn-amd-amdhsa-unknown-gfx90a:xnack+"
INPUTS = ("-input=host", "-input=one", "-input=two")


@pytest.fixture(autouse=True)
def payloads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shared = random.Random(1).randbytes(5000).hex()
    (tmp_path / "host").write_text("")
    (tmp_path / "one").write_text(f"first CCOB {shared}\n")
    (tmp_path / "two").write_text(f"second {shared}")


def both(samples, tmp_path, *flags, outputs=1, version=2):
    """Runs each bundler, requires the same files, and returns them."""
    samples.bundler(*flags, *(f"-output=theirs{index}" for index in range(outputs)), version=version)
    bundler_job.run([*map(str, flags), *(f"-output=ours{index}" for index in range(outputs))])
    ours = [(tmp_path / f"ours{index}").read_bytes() for index in range(outputs)]
    assert ours == [(tmp_path / f"theirs{index}").read_bytes() for index in range(outputs)]
    return ours


@pytest.mark.parametrize(
    "flags",
    [
        *(f"-type={kind}" for kind in ("i", "ii", "cui", "hipi", "d", "ll", "s", "bc", "o", "gch", "ast")),
        "-type=o -bundle-align=4096",
        "--type o --bundle-align 24",
        "-type=o -bundle-align=4096 --compress",
        "-type=bc -compress -compression-level=19",
        "-type=ll -compress",
    ],
)
def test_same_bytes_both_ways(samples, tmp_path, flags):
    (bundled,) = both(samples, tmp_path, *flags.split(), TARGETS, *INPUTS)
    (tmp_path / "bundled").write_bytes(bundled)
    parts = both(samples, tmp_path, *flags.split(), TARGETS, "-unbundle", "-input=bundled", outputs=3)
    assert parts == [(tmp_path / name).read_bytes() for name in ("host", "one", "two")]


def test_version_3_on_request(samples, tmp_path, monkeypatch):
    monkeypatch.setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", "3")
    monkeypatch.setenv("OFFLOAD_BUNDLER_COMPRESS", "1")
    (bundled,) = both(samples, tmp_path, "-type=o", TARGETS, *INPUTS, version=3)
    assert bundled.startswith(b"CCOB\x03\x00")


@pytest.mark.parametrize("method", ["zlib", "zstd"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_reads_every_compressed_version(samples, tmp_path, version, method):
    samples.bundler("-type=o", TARGETS, *INPUTS, "-output=plain")
    (tmp_path / "packed").write_bytes(compressed_by_hand((tmp_path / "plain").read_bytes(), version, method))
    parts = both(samples, tmp_path, "-type=o", TARGETS, "-unbundle", "-input=packed", outputs=3)
    assert parts[1] == (tmp_path / "one").read_bytes()


@pytest.mark.parametrize(
    ("wanted", "flags", "found"),
    [
        (f"{GFX}gfx90a:sramecc-:xnack+", [], True),
        (f"{GFX}gfx90a:xnack-", [], False),
        (f"{GFX}gfx90a", [], False),
        ("hip-amdgcn-amd-amdhsa--gfx1100", [], True),
        (f"{GFX}gfx1101", [], False),
        ("openmp-amdgcn-amd-amdhsa--gfx1100", [], False),
        ("openmp-amdgcn-amd-amdhsa--gfx1100", ["-hip-openmp-compatible"], True),
    ],
)
def test_same_entry_is_chosen(samples, tmp_path, wanted, flags, found):
    samples.bundler("-type=o", TARGETS, *INPUTS, "-output=fat")
    asked = ("-type=o", "-unbundle", "-allow-missing-bundles", "-input=fat", f"-targets={wanted}")
    assert bool(both(samples, tmp_path, *asked, *flags)[0]) == found


def test_a_plain_file_is_the_host(samples, tmp_path):
    asked = ("-type=o", "-unbundle", "-allow-missing-bundles", "-input=one", TARGETS)
    assert both(samples, tmp_path, *asked, outputs=3) == [(tmp_path / "one").read_bytes(), b"", b""]


@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_object_form(samples, tmp_path, debug):
    host = samples.object("--offload-host-only", "-fgpu-rdc", debug)
    (bundled,) = both(samples, tmp_path, "-type=o", TARGETS, f"-input={host}", *INPUTS[1:])
    (tmp_path / "fat.o").write_bytes(bundled)
    parts = both(samples, tmp_path, "-type=o", TARGETS, "-unbundle", "-input=fat.o", outputs=3)
    assert parts[0].startswith(b"\x7fELF") and bundle.MAGIC not in parts[0]


def test_object_with_more_sections_than_the_header_can_count(samples, tmp_path):
    (tmp_path / "many.s").write_text("".join(f'.section .s{index},"a"\n' for index in range(0xFF00 - 4)))
    run(samples.clang, "-c", "many.s", "-o", "many.o")
    (bundled,) = both(samples, tmp_path, "-type=o", TARGETS, "-input=many.o", *INPUTS[1:])
    assert bundled[60:62] == b"\0\0"


def test_host_of_a_partly_linked_object_keeps_its_sections(samples, tmp_path):
    run(samples.clang, "-r", "-nostdlib", samples.object("-fgpu-rdc"), "-o", "joined.o")
    triple = run(samples.clang, "-dumpmachine").stdout.strip()
    bundler_job.run(["-type=o", "-unbundle", f"-targets=host-{triple}", "-input=joined.o", "-output=host.o"])

    def symbols(name):
        with open(name, "rb") as file:
            elf = ELFFile(file)
            defined = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_size"]]
            return {(s.name, elf.get_section(s["st_shndx"]).data()) for s in defined}

    assert symbols("host.o") == symbols("joined.o") != set()
    assert bundle.MAGIC not in (tmp_path / "host.o").read_bytes()


@pytest.mark.parametrize("operation", ["rc", "rcT", "--format=bsd rc"])
def test_archive_members(samples, tmp_path, operation):
    (tmp_path / "a-long-name-for-an-object.o").write_bytes(samples.object("-fgpu-rdc").read_bytes())
    objects = ("a-long-name-for-an-object.o", "one", samples.object("-fgpu-rdc", source=OTHER_KERNEL))
    run(samples.oracles / "llvm-ar", *operation.split(), "lib.a", *objects)
    flags = ["-type=a", "-unbundle", "-input=lib.a", f"-targets={GFX}gfx90a:xnack-", "-check-input-archive"]
    samples.bundler(*flags, "-output=theirs.a")
    bundler_job.run([*flags, "-output=ours.a"])
    for name in ("ours", "theirs"):
        (tmp_path / name).mkdir()
        run(samples.oracles / "llvm-ar", "x", f"--output={name}", f"{name}.a")
    ours, theirs = (
        {p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in ("ours", "theirs")
    )
    assert ours == theirs and len(ours) == 2


def test_archive_without_the_target(samples, tmp_path):
    run(samples.oracles / "llvm-ar", "rc", "lib.a", samples.object("-fgpu-rdc"))
    flags = ["-type=a", "-unbundle", "-input=lib.a", f"-targets={GFX}gfx906"]
    assert both(samples, tmp_path, *flags, "-allow-missing-bundles") == [archive.MAGIC]
    with pytest.raises(DriverError, match="no compatible code object found for the target"):
        bundler_job.run([*flags, "-output=out.a"])


def test_archive_with_conflicting_features(samples, tmp_path):
    (tmp_path / "bad.o").write_bytes(bundle.write_fat_binary([("gfx90a", b"one"), ("gfx90a:xnack+", b"two")]))
    run(samples.oracles / "llvm-ar", "rc", "lib.a", "bad.o")
    flags = ["-type=a", "-unbundle", "-input=lib.a", f"-targets={GFX}gfx90a", "-output=out.a"]
    with pytest.raises(DriverError, match=r"conflicting TargetIDs .* found in bad.o"):
        bundler_job.run([*flags, "-check-input-archive"])


@pytest.mark.parametrize("flags", [["-type=o"], ["-type=o", "-compress"], ["-type=ll"]])
def test_list(samples, capfd, flags):
    samples.bundler(*flags, TARGETS, "-input=host", "-input=two", "-input=two", "-output=fat")
    bundler_job.run([flags[0], "-list", "-input=fat"])
    theirs = samples.bundler(flags[0], "-list", "-input=fat")
    assert sorted(capfd.readouterr().out.split()) == sorted(theirs.split())


def test_spirv_has_both_ids_on_one_payload(samples, tmp_path):
    flags = ["-type=o", f"-targets={HOST},{SPIRV_ID}", "-input=host", f"-input={samples.spirv()}"]
    bundler_job.run([*flags, "-output=fat"])
    assert {SPIRV_ID, entry_id.DOCUMENTED_SPIRV_ID} < set(
        samples.bundler("-type=o", "-list", "-input=fat").split()
    )
    assert (tmp_path / "fat").read_bytes().count(samples.spirv().read_bytes()) == 1
    asked = ("-type=o", "-unbundle", "-input=fat", f"-targets={SPIRV_ID}")
    assert both(samples, tmp_path, *asked) == [samples.spirv().read_bytes()]

    # The shim writes what it is told to.
    cli("bundle", "bundler", *flags, "-output=shim")
    samples.bundler(*flags, "-output=real")
    assert (tmp_path / "shim").read_bytes() == (tmp_path / "real").read_bytes()


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("host-x86_64-unknown-linux", "host-x86_64-unknown-linux--"),
        ("hip-amdgcn-amd-amdhsa-gfx90a:xnack-", "hip-amdgcn-amd-amdhsa--gfx90a:xnack-"),
        ("hip-amdgcn-amd-amdhsa-gfx10-3-generic", "hip-amdgcn-amd-amdhsa--gfx10-3-generic"),
        ("hipv4-amdgcn-amd-amdhsa--gfx1300", "hipv4-amdgcn-amd-amdhsa--gfx1300"),
    ],
)
def test_spellings_of_older_and_newer_clang(given, stored):
    assert entry_id.normalise(given) == stored


def test_shim_with_standard_streams_and_a_response_file(samples, tmp_path):
    (tmp_path / "flags").write_text(f'-type=s "{TARGETS}"\n-inputs=host,-,two')
    shim = [sys.executable, "-m", "amdgpu_driver", "bundle", "bundler", "@flags", "-outputs=-"]
    done = subprocess.run(shim, input=(tmp_path / "one").read_bytes(), capture_output=True, check=True)
    assert done.stdout.decode() == samples.bundler("-type=s", TARGETS, *INPUTS, "-output=-")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"-type=x {TARGETS} -input=one", "invalid file type 'x'"),
        (f"-type=o {TARGETS} -input=one", "3 targets, 1 inputs"),
        ("-type=o -targets=gfx90a -input=one", "invalid bundle target 'gfx90a'"),
        (f"-type=o -targets={HOST},{HOST} -input=one -input=two", "given twice"),
        ("-type=o -targets=openmp-amdgcn-amd-amdhsa--gfx90a -input=one", "exactly one host"),
        (f"-type=o -targets={HOST} -input=absent", "cannot read 'absent'"),
        (f"-type=o -targets={HOST} -input=one -bundle-align=0", "-bundle-align=0"),
        (f"-type=a -targets={HOST} -input=one", "can only be unbundled"),
        (f"-type=o -targets={GFX}gfx90a -input=one -unbundle", "Can't find bundles for"),
        (f"-type=o -targets={GFX}gfx90a -input=cut -unbundle -allow-missing-bundles", "truncated"),
        (f"-type=o -targets={GFX}gfx90a,{GFX}gfx90a:xnack+ -input=one -input=two", "conflicting TargetIDs"),
        ("-type=o -frobnicate", "unknown bundler argument '-frobnicate'"),
    ],
)
def test_refusals_leave_the_output_alone(tmp_path, flags, message):
    (tmp_path / "cut").write_bytes(bundle.MAGIC + struct.pack("<Q", 2))
    (tmp_path / "out").write_text("earlier")
    assert message in cli("bundle", "bundler", *flags.split(), "-output=out", status=1).stderr
    assert (tmp_path / "out").read_text() == "earlier"
