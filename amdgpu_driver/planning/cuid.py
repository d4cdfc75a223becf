"""The default ID of a compilation unit.

clang hashes the whole command line, so its ID moves with every warning flag and target, and two files
that are both typed as `k.hip` collide. Ours depends on which unit this is and on nothing else.
"""

import os

from blake3 import blake3

from amdgpu_driver.options.invocation import Invocation
from amdgpu_driver.planning import prefix_maps


def is_ours_to_choose(invocation: Invocation) -> bool:
    return not invocation.has("-cuid", "-fuse-cuid")


def default(invocation: Invocation, source: str, folder: str) -> str:
    """`folder` is where relative paths start."""
    paths = [source, invocation.last("-o") or os.path.basename(source)]
    mappings = [mapping for mapping in invocation.values("-ffile-prefix-map") if mapping.partition("=")[0]]
    mapped = [prefix_maps.applied(mappings, os.path.normpath(os.path.join(folder, path))) for path in paths]
    parts = [*mapped, *sorted(set(invocation.values("-D")))]
    return blake3(os.fsencode("\0".join(parts))).hexdigest(8)
