"""From one target's IR to its code object. It reads nothing but IR and libraries, so that is its key."""

from amdgpu_driver import __version__
from amdgpu_driver.pipeline.context import BACK, Context, read_file, write_file
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import ledger, pass_cache
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import digest, key_of

STAGE = "back end"


def key(session: Session, unit_pass: Pass, module: bytes) -> str:
    """Paths are left out, so that other checkouts and other machines arrive at the same key."""
    contents = pass_cache.contents_of(session, unit_pass.command, unit_pass.link_flags)
    flags = [
        flag for flag in unit_pass.command.having("code", "fused", "target") if flag.name != "-resource-dir"
    ]
    words = [word for flag in flags for word in flag.words]
    libraries = [flag.name for flag in unit_pass.command.having("library")]
    # The line table's header names the folder, after the map.
    folder = _debug_folder(unit_pass) if unit_pass.command.has_debug_info else ""
    parts = [*words, *libraries, *contents.values(), *unit_pass.link_flags[1:], folder]
    return key_of(STAGE, __version__, digest(module), *parts)


def _debug_folder(unit_pass: Pass) -> str:
    folder = "".join(unit_pass.command.values("-fdebug-compilation-dir"))
    for mapping in reversed(unit_pass.command.values("-fdebug-prefix-map")):
        old, _, new = mapping.partition("=")
        if folder.startswith(old):
            return new + folder[len(old) :]
    return folder


def look_up(session: Session, back_end_key: str) -> tuple[bytes, float] | None:
    """The code, and the CPU seconds that it took."""
    fields = session.store.get(back_end_key)
    code = session.store.get_blob(fields[0].decode()) if fields else None
    session.store.count(f"{STAGE} {'misses' if code is None else 'hits'}")
    if fields is None or code is None:
        return None
    session.store.count(ledger.MILLISECONDS_SAVED, float(fields[1]) * 1000)
    return code, float(fields[1])


def record(session: Session, back_end_key: str, code: bytes, seconds: float) -> None:
    session.store.put(back_end_key, [session.store.put_blob(code).encode(), b"%f" % seconds])


def run(context: Context, session: Session, unit_pass: Pass, module: bytes) -> tuple[bytes, float] | None:
    """None when it prints anything or fails: its messages lack source locations, so they are not clang's."""
    source, output = session.temporary(".bc"), session.temporary(".o")
    write_file(source, module)
    command = unit_pass.command
    flags = command.having("code", "target", "library", "unit", "prefix_map")
    argv = command._replace(flags=tuple(flags)).argv("-emit-obj", "-o", output, language="ir", source=source)
    generated = context.runner(unit_pass.place, BACK)(argv, "generate")
    if generated.status or generated.stderr or generated.stdout:
        return None
    linked, code = link(context, session, unit_pass, read_file(output))
    return None if linked.status or linked.stderr else (code, generated.seconds + linked.seconds)


def link(context: Context, session: Session, unit_pass: Pass, compiled: bytes) -> tuple[Outcome, bytes]:
    """The pass's device link, if it has one, under the plan's own file names."""
    if unit_pass.link is None:
        return Outcome(), compiled
    source, output = unit_pass.files()
    private = session.temporary(".hsaco")
    write_file(source, compiled)
    argv = [private if word == output else word for word in unit_pass.link.argv]
    outcome = context.runner(unit_pass.place, BACK)(argv, "link")
    return outcome, b"" if outcome.status else read_file(private)
