"""Pragmas, which clang -E prints unexpanded: `#pragma unroll N` hides what N comes to."""

import re
from typing import NamedTuple

from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.sharing import macros, views
from amdgpu_driver.reuse.sharing.views import View

# Most pragmas are of these forms, which expand nothing.
_MAY_EXPAND = re.compile(
    rb"\n#pragma (?!(?:GCC|clang) (?:visibility|diagnostic|system_header)\b|(?:no)?unroll *\d*\n)([^\n]*)"
)
_NOT_PLAIN_SUBSTITUTION = re.compile(rb"##|%:%:|__COUNTER__|__has_|\b(?:__)?target")


class Hidden(NamedTuple):
    macros: frozenset[bytes]  # those that the pragmas can reach
    text: bytes  # their bodies

    @property
    def is_unpredictable(self) -> bool:
        """Whether the bodies alone do not say what the pragmas mean."""
        return bool(_NOT_PLAIN_SUBSTITUTION.search(self.text))


def hidden_in(view: View) -> Hidden:
    text = views.text_of(view.segments)
    lines = b"\n".join(_MAY_EXPAND.findall(text + b"\n"))
    if not lines:
        return Hidden(frozenset(), b"")
    table = macros.bodies(text)
    found = macros.reachable(table, source_text.identifiers(lines))
    return Hidden(frozenset(found), b"\n".join([lines, *(body for name in found for body in table[name])]))
