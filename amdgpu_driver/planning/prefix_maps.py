"""-ffile-prefix-map and its kin."""

from collections.abc import Sequence


def applied(mappings: Sequence[str], path: str) -> str:
    """Each mapping is `OLD=NEW`, and the last that fits wins."""
    for mapping in reversed(mappings):
        old, _, new = mapping.partition("=")
        if path.startswith(old):
            return new + path[len(old) :]
    return path
