"""Finds where a unit's tokens use something that depends on the target."""

import re
from collections.abc import Collection

from amdgpu_driver import __version__
from amdgpu_driver.reuse import source_text
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.sharing import declarations, views
from amdgpu_driver.reuse.sharing.views import View
from amdgpu_driver.reuse.store import digest, key_of

# Where the front end asks about the target other than through a macro or __has_builtin. Some of these act
# even on code that is never emitted, so one anywhere in a unit keeps every target apart.
_ASKS_ABOUT_TARGET = re.compile(
    rb"(?:__)?(?:cluster_dims|no_cluster)(?:__)?"
    rb"|__builtin_amdgcn_(?:image_\w+|\w*load\w*_lds|processor_is|is_invocable|s_wait_event)"
)
_TARGET_ATTRIBUTE = re.compile(rb'target(?:_version)?(?:__)?\s*\(\s*\w*"')
_AN_ATTRIBUTE = b"a target attribute"
# <chrono> and <ios> have members of these names, and the C++ library never means HIP's by them.
_STANDARD_LIBRARYS_OWN = {b"clock", b"__clock", b"internal"}
_MOST_REMEMBERED = 4000


def asks_about_target(name: bytes) -> bool:
    return name == _AN_ATTRIBUTE or _ASKS_ABOUT_TARGET.fullmatch(name) is not None


def find(
    session: Session, seen: Collection[View], library: Collection[bytes], names: Collection[bytes]
) -> set[bytes]:
    """Those of `names` that are used outside `library`, and whatever else asks about the target.

    Most of a unit is system headers that read the same as in the last one, so their answers are kept.
    """
    key = key_of("uses", __version__, *sorted(names))
    rows = (row.split(b"\0") for row in b"".join(session.store.get(key) or []).splitlines())
    known = {row[0]: row[1:] for row in rows}
    count = len(known)
    in_standard = set(names) - _STANDARD_LIBRARYS_OWN
    found: set[bytes] = set()
    for view in seen:
        for path, segments in view.files.items():
            text, is_system = views.text_of(segments), b"3" in segments[0].flags
            if path not in library and not is_system:
                found.update(_in_text(text, names, is_system))
                continue
            looked_for = () if path in library else in_standard if b"/include/c++/" in path else names
            checksum = b"%s %d" % (digest(text).encode(), len(looked_for))
            if checksum not in known:
                known[checksum] = _in_text(text, looked_for, is_system)
            found.update(known[checksum])
    if len(known) != count:
        latest = list(known.items())[-_MOST_REMEMBERED:]
        session.store.put(key, [b"\n".join(b"\0".join([checksum, *used]) for checksum, used in latest)])
    return found


def _in_text(text: bytes, names: Collection[bytes], is_system: bool) -> list[bytes]:
    code = views.without_definitions(text)
    words = source_text.identifiers(code)
    used = list(declarations.used(code, names, words, is_system=is_system))
    if b"cluster" in code or b"__builtin_amdgcn_" in code:
        used += filter(_ASKS_ABOUT_TARGET.fullmatch, words)
    return used + [_AN_ATTRIBUTE] * bool(_TARGET_ATTRIBUTE.search(code))
