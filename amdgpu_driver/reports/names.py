"""C++ kernel names: demangling, and the shorter forms that users write."""

import functools
import re

import pycxxfilt

# The demangler recurses once for each character of some names.
_LONGEST_SYMBOL = 1 << 14


def stable_symbol(symbol: str) -> str:
    """Without the hash of the compile that -fgpu-rdc appends to a static kernel."""
    return re.sub(r"\.(intern|static|anon)\.[0-9a-f]+$", "", symbol)


@functools.lru_cache(maxsize=1 << 16)
def demangle(symbol: str) -> str:
    if not symbol.startswith("_Z") or len(symbol) > _LONGEST_SYMBOL:
        return symbol
    try:
        return pycxxfilt.demangle(stable_symbol(symbol)) or symbol
    except ValueError:
        return symbol


def short_forms(name: str) -> tuple[str, ...]:
    """For `void ns::scale<float>(float*)`: `ns::scale<float>`, `ns::scale` and `scale`."""
    with_arguments = _without_last_group(name.removeprefix("void "), "(", ")")
    qualified = _without_last_group(with_arguments, "<", ">")
    return with_arguments, qualified, qualified.rpartition("::")[2]


def _without_last_group(name: str, opening: str, closing: str) -> str:
    depth = 0
    for position in range(len(name) - 1, 0, -1) if name.endswith(closing) else ():
        depth += (name[position] == closing) - (name[position] == opening)
        if not depth:
            return name[:position]
    return name
