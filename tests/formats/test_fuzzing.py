"""Seeded property tests. Set FUZZ_ROUNDS for a longer run."""

import os
import random
import struct

import pytest
from formats.samples import OTHER_KERNEL, compressed_by_hand, run
from hypothesis import given, settings
from hypothesis import strategies as st

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import archive, bundle, compressed, elf, entry_id, object_bundle, text_bundle
from amdgpu_driver.reports import inspect_html, inspect_json, inspect_text, inventory, names

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=ROUNDS // 10)

_ids = st.text("abcfgx019-:+_", min_size=1, max_size=40)
_entries = st.lists(st.builds(bundle.Entry, _ids, st.binary(max_size=200), st.just(())), max_size=6)


@seeded
@given(_entries, st.sampled_from([1, 3, 8, 4096]), st.booleans())
def test_binary_round_trip(entries, align, pack):
    plain = bundle.write_bundle(entries, align)
    stored = compressed.compress(plain) if pack else plain
    assert bundle.read_bundle(compressed.expand_if_compressed(stored)) == entries
    assert bundle.extent(bundle.read_table(plain)) == len(plain)


@seeded
@given(_entries, st.sampled_from([b"#", b";", b"//"]))
def test_text_round_trip(entries, comment):
    assert text_bundle.read_text_bundle(text_bundle.write_text_bundle(entries, comment))[0] == entries


@seeded
@given(st.lists(st.builds(archive.Member, _ids, st.binary(max_size=9))))
def test_archive_round_trip(members):
    assert list(archive.read_archive(archive.write_archive(members))) == members


@seeded
@given(st.text() | st.text("_ZNIEvPKT0123ab").map("_Z".__add__))
def test_any_name_can_be_read(text):
    assert len(entry_id.parse(text).triple) == 4
    assert len(names.short_forms(names.demangle(text))) == 3


def _seed_file(samples, tmp_path, kind):
    def small(*flags):
        return samples.object(*flags, source=OTHER_KERNEL, targets="gfx90a")

    code = samples.code_object("gfx1100").read_bytes()
    unaligned = bundle.write_fat_binary(
        [("gfx1100", code), ("amdgcnspirv", samples.spirv().read_bytes())], align=1
    )
    if kind == "archive":
        run(samples.oracles / "llvm-ar", "rc", tmp_path / "lib.a", small("-fgpu-rdc"), samples.spirv())
    return {
        "code object": lambda: code,
        "bundle": lambda: unaligned,
        "zstd 1": lambda: compressed_by_hand(unaligned, 1, "zstd"),
        "zlib 1": lambda: compressed_by_hand(unaligned, 1, "zlib"),
        "zstd 3": lambda: compressed_by_hand(unaligned, 3, "zstd"),
        "spirv": lambda: samples.spirv().read_bytes(),
        "text": lambda: text_bundle.write_text_bundle([bundle.Entry("hip-a-b-c--gfx90a", b"nop")] * 2, b"#"),
        "host": lambda: small().read_bytes(),
        "rdc": lambda: small("-fgpu-rdc").read_bytes(),
        "new driver": lambda: small("-fgpu-rdc", "--offload-new-driver").read_bytes(),
        "archive": lambda: (tmp_path / "lib.a").read_bytes(),
    }[kind]()


def _mutated(data, chance):
    changed = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        # Headers and tables are at the two ends of these files.
        near = min(int(chance.expovariate(1 / 300)), len(data) - 1)
        at = chance.choice([near, len(data) - 1 - near, chance.randrange(len(data))])
        extreme = chance.choice([0, 1, len(data), 0x7FFFFFFF, (1 << 63) - 1, (1 << 64) - 1])
        patch = chance.choice([chance.randbytes(1), struct.pack("<Q", extreme)[: chance.choice([2, 4, 8])]])
        changed[at : at + len(patch)] = patch
    return bytes(changed[: chance.randrange(len(data))] if chance.random() < 0.1 else changed)


@pytest.mark.parametrize(
    "kind",
    [
        "code object",
        "bundle",
        "zstd 1",
        "zlib 1",
        "zstd 3",
        "spirv",
        "text",
        "host",
        "rdc",
        "new driver",
        "archive",
    ],
)
def test_damage_gives_a_report_or_a_refusal(samples, tmp_path, kind):
    data = _seed_file(samples, tmp_path, kind)
    assert inventory.read_bytes(data).targets
    chance, refused = random.Random(kind), 0
    for attempt in range(ROUNDS):
        damaged = _mutated(data, chance)
        try:
            report = inventory.read_bytes(damaged)
            if kind == "rdc":
                object_bundle.host_object(elf.read_elf(damaged))
        except DriverError:
            refused += 1
            continue
        assert all(line.isprintable() for line in inspect_text.render(report).split("\n"))
        if attempt % 8 == 0:
            assert inspect_json.parse(inspect_json.render(report).encode(), "report") == report
            assert inspect_html.render(report).count("<script>") == 1
    assert refused


@pytest.mark.parametrize("kind", ["code object", "bundle", "zstd 1", "zlib 1", "zstd 3", "host"])
def test_every_truncation_is_refused(samples, tmp_path, kind):
    data = _seed_file(samples, tmp_path, kind)
    for size in [*range(0, len(data), 29), len(data) - 1]:
        with pytest.raises(DriverError):
            inventory.read_bytes(data[:size])
