"""What decides whether a back end's warnings are shown. IR does not, so its key must cover the rest."""

import re

from amdgpu_driver.pipeline.front_end import Reading
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.reuse.session import Session

_GROUPS = (
    rb"(?:pass-failed|backend-plugin|inline-asm|source-mgr|attribute-warning|frame-larger-than|everything)"
)
_FLAG = re.compile(rb"-w|-W(?:no-)?(?:error=)?" + _GROUPS)
_IN_A_PRAGMA = re.compile(rb"-W" + _GROUPS)


def are_set_in_source(session: Session, reading: Reading) -> bool:
    """Whether a pragma may turn them on or off, which only a fused job can honour."""

    def search() -> bool:
        own = set(reading.files).difference(reading.known.files)
        return any(_IN_A_PRAGMA.search(session.recorder.file(path).data) for path in own)

    return reading.inputs is None or session.memo.get(("pragmas", reading.files), search)


def with_flags_for_them(session: Session, unit_pass: Pass, reading: Reading) -> Pass:
    """The pass, with the flags that silence a back end given to it, and so to its key.

    Without them a back end says all that it can, and is done again fused if it says anything.
    """
    command = unit_pass.command
    theirs = [
        flag for flag in command.having("warning") if _FLAG.fullmatch(flag.words[0].encode(errors="replace"))
    ]
    if not theirs or are_set_in_source(session, reading):
        return unit_pass
    flags = tuple(flag._replace(role="code") if flag in theirs else flag for flag in command.flags)
    return unit_pass._replace(command=command._replace(flags=flags))
