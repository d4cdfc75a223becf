"""AMD's own loader library finds our entries."""

import pytest
from formats import comgr

from amdgpu_driver.formats import bundle, compressed


@pytest.mark.parametrize("pack", [bytes, compressed.compress], ids=["plain", "compressed"])
def test_comgr_picks_each_entry(samples, toolchain, tmp_path, pack):
    code = {target: samples.code_object(target).read_bytes() for target in ("gfx90a:xnack+", "gfx1100")}
    code["amdgcnspirv"] = samples.spirv().read_bytes()
    path = tmp_path / "fat"
    path.write_bytes(pack(bundle.write_fat_binary(code.items())))

    wanted = ["gfx90a:sramecc+:xnack+", "gfx1100", "amdgcnspirv", "gfx90a:sramecc+:xnack-", "gfx1030"]
    assert comgr.pick(toolchain.root, [(path, target) for target in wanted]) == [*code.values(), b"", b""]


def test_spirv_needs_the_runtime_id(samples, toolchain, tmp_path):
    module = samples.spirv().read_bytes()
    for choice in bundle.SPIRV_ID_CHOICES:
        (tmp_path / choice).write_bytes(bundle.write_fat_binary([("amdgcnspirv", module)], spirv_ids=choice))
    questions = [(tmp_path / choice, "amdgcnspirv") for choice in ("both", "runtime", "documented")]
    assert comgr.pick(toolchain.root, questions) == [module, module, b""]
