"""Runs the part of a pass that reads source, with a precompiled header where one fits."""

from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_driver.files import read_file
from amdgpu_driver.formats import depfile
from amdgpu_driver.pipeline.context import Context, Runner
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.planning.cc1 import Cc1
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import checkout, headers, inputs, leading_includes
from amdgpu_driver.reuse.evidence import ChangedMeanwhile, Unkeyable, with_root
from amdgpu_driver.reuse.headers import Header
from amdgpu_driver.reuse.inputs import Inputs, Known
from amdgpu_driver.reuse.session import Session


class Reading(NamedTuple):
    """What came of reading a source."""

    outcome: Outcome
    output: bytes = b""
    files: tuple[str, ...] = ()
    known: Known = Known()
    inputs: Inputs | None = None  # None when not even IR made from them is a sound key
    doubt: str = ""  # why the result must not be cached


def read(
    context: Context,
    session: Session,
    unit_pass: Pass,
    command: Cc1,
    *,
    with_header: bool,
    runner: Runner | None = None,
) -> Reading:
    """`command` is the pass's own, or a variant. Whatever a header makes doubtful is done again without."""
    header = _header(context, session, unit_pass) if with_header else None
    output, listed = session.temporary(".out"), session.temporary(".d")
    writes = command.action != "-fsyntax-only"
    flags = [*headers.use_flags(session, header), "-dependency-file", listed, "-MT", "x", "-sys-header-deps"]
    argv = command.without("output", "dependency").argv(*flags, *["-o", output] * writes)
    is_whole = command.action == unit_pass.command.action
    runner = runner or context.runner(unit_pass.place, followed_by=unit_pass.link if is_whole else None)
    outcome = runner(argv, "compile" if is_whole else "parse")
    if header and (outcome.status or headers.SOURCE_NAME in outcome.stderr):
        context.note(
            unit_pass.place, "compiled again without the precompiled header, for clang's own messages"
        )
        return read(context, session, unit_pass, command, with_header=False)
    if outcome.status:
        return Reading(outcome)

    known = header.known if header else Known()
    listed_files = depfile.read(read_file(listed), ["x"])
    main = depfile.spellings(command.source, listed_files)
    files = tuple(dict.fromkeys([*main, *known.files, *listed_files]))
    reading = Reading(outcome, read_file(output) if writes else b"", files, known)
    try:
        taken = session.memo.get(
            ("inputs", files, known.evidence, *command.having("search", "include", "macro")),
            lambda: inputs.take(session, command, files, known),
        )
    except ChangedMeanwhile:
        raise
    except Unkeyable as reason:
        return reading._replace(doubt=str(reason))
    return reading._replace(inputs=taken, doubt=taken.doubt)


def evidence(session: Session, reading: Reading, results: Sequence[bytes]) -> tuple[str, ...]:
    """What `results`, made from this reading, rest on. Empty when they must not be cached."""
    if reading.inputs is None or reading.doubt:
        return ()
    taken = reading.inputs
    own = session.memo.get(("saved", id(taken)), lambda: session.save(with_root(taken.facts, session.root)))
    pins = checkout.pins(session.root, results, reading.files, taken.names)
    return (*reading.known.evidence, own, *([session.save(pins)] if pins else []))


def _header(context: Context, session: Session, unit_pass: Pass) -> Header | None:
    command = unit_pass.command

    def choose() -> Header | None:
        chosen: Header | str = unit_pass.no_header or "it is turned off"
        if "pch" in context.shortcuts and not unit_pass.no_header:
            leading = session.memo.get(
                ("leading", command.source, *command.having("search", "include", "macro")),
                lambda: leading_includes.find(session, command),
            )
            chosen = headers.choose(session, context.runner(unit_pass.place), command, leading)
        if isinstance(chosen, str):
            context.note(unit_pass.place, f"no precompiled header: {chosen}")
            return None
        context.note(unit_pass.place, f"precompiled header used: {chosen.describe()}")
        return chosen

    return session.memo.get(("header", unit_pass.place), choose)
