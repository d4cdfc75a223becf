"""Target names, beside what clang accepts."""

import itertools
import json
import re
import subprocess

import pytest
from formats.samples import cli

from amdgpu_driver.errors import DriverError
from amdgpu_driver.targets import native, processors, selection

# As IREE's KnownTargets.cpp has them.
PUBLISHED = {
    "gfx908": "mi100 cdna1",
    "gfx90a": "mi210 mi250 mi250x cdna2",
    "gfx942": "mi300a mi300x mi308x mi325x cdna3",
    "gfx950": "mi350x mi355x cdna4",
    "gfx1100": "rx7900xtx rx7900xt w7900 w7800",
    "gfx1101": "rx7800xt rx7700xt v710 w7700",
    "gfx1103": "phoenix",
    "gfx1150": "strix-point",
    "gfx1151": "strix-halo",
    "gfx1200": "rx9060xt",
    "gfx1201": "rx9070 rx9070xt r9700",
}


def clang_targets(toolchain, *targets):
    """The IDs that clang would bundle, or None when it refuses."""
    flags = [
        "-###",
        "-nogpuinc",
        "-nogpulib",
        "-c",
        "-xhip",
        "/dev/null",
        f"--offload-arch={','.join(targets)}",
    ]
    done = subprocess.run([toolchain.clang, *flags], capture_output=True, text=True)
    return None if done.returncode else set(re.findall(r'hipv4-amdgcn-amd-amdhsa--([^,"]+)', done.stderr))


def test_published_names():
    for target, names in PUBLISHED.items():
        assert {selection.resolve([name]) for name in names.split()} == {(target,)}


def test_every_alias_in_any_case_gives_targets_that_clang_takes(toolchain):
    every = set()
    for alias, targets in processors.aliases().items():
        assert selection.resolve([alias]) == selection.resolve([alias.upper()]) == targets
        every.update(targets)
    assert clang_targets(toolchain, *every) == every


def test_features_are_those_that_clang_allows(toolchain):
    for feature in ("sramecc", "xnack"):
        for allowed in (True, False):
            names = [
                each.name
                for each in processors.processors().values()
                if (feature in each.features) == allowed
            ]
            ids = [
                f"{name}:{feature}+" for name in names if name not in ("gfx940", "gfx941")
            ]  # gone from LLVM 21
            if allowed:
                assert clang_targets(toolchain, *ids) == set(ids)
            else:
                assert not any(clang_targets(toolchain, target) for target in ids)


def test_no_product_is_listed_twice():
    products = [name for each in processors.processors().values() for name in each.products]
    assert len(products) == len(set(products))


def test_order_duplicates_and_passing_through():
    words = [
        "RX 7900 XTX",
        "rdna4",
        "gfx1100",
        "MI250X:xnack+:sramecc-",
        "amdgcnspirv",
        "gfx1300:xnack+",
        "sm_90a",
    ]
    expected = "gfx1100 gfx1200 gfx1201 gfx90a:sramecc-:xnack+ amdgcnspirv gfx1300:xnack+ sm_90a"
    assert selection.resolve(words) == tuple(expected.split())


def test_canonical_order_is_clangs(toolchain):
    words = ["gfx942:xnack-:sramecc+", "gfx9-4-generic:xnack+", "gfx10-1-generic:xnack-"]
    assert set(selection.resolve(words)) == clang_targets(toolchain, *words)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("gfx1100:xnack+", "gfx1100 has no features"),
        ("gfx900:sramecc+", "gfx900 has only xnack"),
        ("gfx90a:xnack", "ends in + or -"),
        ("gfx90a:xnack+:xnack-", "given twice"),
        ("amdgcnspirv:xnack+", "no features"),
        ("gxf90a", "did you mean gfx90a"),
        ("mi300z", "mi300x"),
        ("gfx11", "did you mean gfx1"),
        ("", "name one such as"),
    ],
)
def test_refusals(word, message):
    with pytest.raises(DriverError, match=re.escape(message)):
        selection.resolve([word])


def test_message_for_a_name_that_clang_rejects():
    assert "gfx1100" in selection.unknown_target_message("gfx1110")
    assert "does not support" in selection.unknown_target_message("gfx950")


def test_combinations(toolchain):
    ids = ["gfx90a", "gfx90a:xnack+", "gfx90a:xnack-", "gfx90a:sramecc+", "gfx90a:sramecc+:xnack-", "gfx908"]
    for pair in itertools.combinations(ids, 2):
        try:
            selection.check_combination(pair)
            accepted = True
        except DriverError as error:
            assert "named by all targets or by none" in str(error)
            accepted = False
        assert accepted == (clang_targets(toolchain, *pair) is not None), pair
    with pytest.raises(DriverError, match="AMD and NVIDIA"):
        selection.check_combination(["gfx90a", "sm_90"])


@pytest.mark.parametrize(
    ("target", "size"), [("gfx90a:xnack+", 64), ("gfx960", 64), ("gfx1300", 32), ("gfx13-generic", 32)]
)
def test_wave_size(target, size):
    assert selection.wave_size(target) == size


def test_native(tmp_path):
    # The keys and values are those that the amdkfd driver writes.
    for number, version in [(0, 0), (1, 110000), (2, 90010), (10, 90402), (3, 90010)]:
        node = tmp_path / "nodes" / str(number)
        node.mkdir(parents=True)
        cores = f"cpu_cores_count {0 if version else 64}\nsimd_count {416 if version else 0}\n"
        (node / "properties").write_text(
            f"{cores}wave_front_size 64\ngfx_target_version {version}\nvendor_id 4098\n"
        )
    (tmp_path / "nodes/4").mkdir()
    assert native.local_targets(str(tmp_path)) == ("gfx1100", "gfx90a", "gfx942")


def test_native_without_a_gpu(tmp_path):
    with pytest.raises(DriverError, match=r"needs an AMD GPU.*--offload-arch=gfx90a"):
        native.local_targets(str(tmp_path))


def test_command():
    listing = cli("targets").stdout
    assert all(name in listing for name in [*processors.aliases(), *processors.processors()])
    assert cli("targets", "MI300X,rdna4").stdout.split() == ["gfx942", "gfx1200", "gfx1201"]
    rows = {row["target"]: row for row in json.loads(cli("targets", "--json").stdout)}
    assert rows["gfx1151"]["generic"] == "gfx11-generic"
