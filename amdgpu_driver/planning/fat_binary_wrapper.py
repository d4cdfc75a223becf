"""The assembly file that makes a host object of linked relocatable device code.

clang's driver writes it while it lists the jobs and deletes it as it exits, so we ask for a copy.
"""

import re
from collections.abc import Mapping

FLAG = "-fhip-dump-offload-linker-script"
SUFFIX = ".mcin"
PATTERN = r"(?m)^# +HIP Object Generator\n(?:(?:#|  \.|__hip_).*\n)*"


def with_cuids(text: str, ours: Mapping[str, str]) -> str:
    """Its symbols end in a hash of each source's cuid. `ours` has our cuid for each of clang's."""
    hashes = {_hash(old): _hash(new) for old, new in ours.items()}
    return re.sub(
        r"\b(__hip_(?:fatbin|gpubin_handle)_)([0-9a-f]+)\b", lambda m: m[1] + hashes.get(m[2], m[2]), text
    )


def _hash(cuid: str) -> str:
    """llvm::MD5Hash."""
    import hashlib

    digest = hashlib.md5(cuid.encode(), usedforsecurity=False).digest()
    return format(int.from_bytes(digest[:8], "little"), "x")
