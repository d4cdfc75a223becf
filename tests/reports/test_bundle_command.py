"""`amdgpu-driver bundle list|extract|create|thin`."""

import json

import pytest
from formats.samples import GFX, SPIRV_ID, cli

from amdgpu_driver.formats import bundle, entry_id


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", "2")


def listed(path):
    return [each["target"] for each in json.loads(cli("bundle", "list", "--json", path).stdout)["targets"]]


@pytest.mark.parametrize(("clang", "ours"), [((), ()), (("--offload-compress", "-DV2"), ("--compress",))])
def test_extract_then_create_gives_clangs_bundle(samples, tmp_path, clang, ours):
    original = samples.bundle(*clang, targets="gfx1100,gfx90a:xnack+")
    parts = cli("bundle", "extract", original, "-o", "parts").stdout.split()
    assert parts == [f"parts/{original.stem}.{target}.hsaco" for target in ("gfx1100", "gfx90a_xnack+")]
    cli("bundle", "create", *parts, *ours, "-o", "again")
    assert (tmp_path / "again").read_bytes() == original.read_bytes()


def test_list_shows_an_alias_beside_its_entry(samples):
    cli("bundle", "create", samples.spirv(), f"MI250X={samples.code_object('gfx90a')}", "-o", "fat")
    assert f"{SPIRV_ID} = {entry_id.DOCUMENTED_SPIRV_ID}" in cli("bundle", "list", "fat").stdout
    assert listed("fat") == ["gfx90a", "amdgcnspirv"]
    assert cli("bundle", "extract", "fat", "-t", "amdgcnspirv").stdout == "./fat.amdgcnspirv.spv\n"


def test_create_refuses_what_would_not_load(samples, tmp_path):
    code = samples.code_object("gfx90a")
    (tmp_path / "text").write_text("hello")
    for inputs, message in [
        ([f"gfx1100={code}"], "was built for gfx90a, not gfx1100"),
        ([code, code], "second input for gfx90a"),
        ([code, samples.code_object("gfx90a:xnack+")], "invalid offload arch combination"),
        (["text"], "name its target"),
        (["rdna3=text"], "several targets"),
    ]:
        assert message in cli("bundle", "create", *inputs, "-o", "fat", status=1).stderr
    assert not (tmp_path / "fat").exists()


def test_entry_names_do_not_steer_extraction(tmp_path):
    ids = [
        f"{GFX}../../escaped",
        f"{GFX}{tmp_path}/absolute",
        f"{GFX}gfx90a:/../x",
        f"{GFX}gfx90a:_.._x",
        "..",
    ]
    (tmp_path / "fat").write_bytes(bundle.write_bundle([bundle.Entry(name, name.encode()) for name in ids]))
    cli("bundle", "extract", "fat", "-o", "a/b/out")
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "fat"]
    assert {path.parent for path in written} == {tmp_path / "a/b/out"}
    assert {path.read_text() for path in written} == set(ids)


def test_extract_keeps_what_is_there(tmp_path):
    (tmp_path / "fat").write_bytes(bundle.write_fat_binary([("gfx90a", b"code")]))
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "fat.gfx90a.bin").symlink_to("precious")
    assert "--force" in cli("bundle", "extract", "fat", status=1).stderr
    cli("bundle", "extract", "fat", "--force")
    assert ((tmp_path / "precious").read_text(), (tmp_path / "fat.gfx90a.bin").read_text()) == (
        "mine",
        "code",
    )


@pytest.mark.parametrize(
    "flags",
    [
        "-c --offload-device-only --gpu-bundle-output",
        "-c --offload-device-only --gpu-bundle-output --offload-compress",
        "-S --offload-device-only --gpu-bundle-output",
    ],
)
def test_thin_gives_what_clang_builds_for_fewer_targets(samples, tmp_path, flags):
    flags = [*flags.split(), "-cuid=same"]
    (tmp_path / "fat").write_bytes(samples.compile("gfx90a,gfx1030,gfx1100", *flags).read_bytes())
    cli("bundle", "thin", "fat", "--keep", "mi250x,gfx1100", "-o", "fat")
    assert (tmp_path / "fat").read_bytes() == samples.compile("gfx90a,gfx1100", *flags).read_bytes()


def test_thin_an_rdc_object(samples):
    cli("bundle", "thin", samples.object("-fgpu-rdc"), "-t", "gfx1100", "-o", "thin.o")
    device = [name for name in samples.bundler("-type=o", "-list", "-input=thin.o").split() if "gfx" in name]
    assert device == ["hip-amdgcn-amd-amdhsa--gfx1100"]


@pytest.mark.parametrize(
    ("keep", "kept"),
    [
        ("gfx90a", ["gfx90a:xnack+", "gfx90a:xnack-"]),
        ("gfx90a:sramecc+:xnack-", ["gfx90a:xnack-"]),
        ("gfx1101", ["gfx11-generic"]),
        ("gfx1201", ["amdgcnspirv"]),
        ("gfx11*", ["gfx1100", "gfx11-generic"]),
    ],
)
def test_thin_keeps_what_the_runtime_would_load(tmp_path, keep, kept):
    held = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx1100", "gfx11-generic", "amdgcnspirv"]
    (tmp_path / "fat").write_bytes(bundle.write_fat_binary((target, b"code") for target in held))
    cli("bundle", "thin", "fat", "-t", keep, "-o", "thin")
    assert listed("thin") == kept


def test_thin_refusals(samples, tmp_path):
    assert (
        "no code for gfx942"
        in cli("bundle", "thin", samples.bundle(), "-t", "gfx942", "-o", "x", status=1).stderr
    )
    assert (
        "cannot be thinned"
        in cli("bundle", "thin", samples.object(), "-t", "gfx90a", "-o", "x", status=1).stderr
    )
    assert not (tmp_path / "x").exists()
