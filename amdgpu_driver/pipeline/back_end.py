"""From one target's IR to its code object. It reads nothing but IR and libraries, so that is its key."""

from amdgpu_driver import __version__
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.pipeline.context import BACK, LINK, Context
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.planning import prefix_maps
from amdgpu_driver.planning.cc1 import Flag
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import pass_cache
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import digest, key_of

STAGE = "back end"
ONE_THREAD = "--threads=1"  # or lld starts one for each core, which only helps where it compiles bitcode


def key(session: Session, unit_pass: Pass, module: bytes) -> str:
    """Paths are left out, so that other checkouts and other machines arrive at the same key."""
    contents = pass_cache.contents_of(session, unit_pass.named)
    flags = [
        flag for flag in unit_pass.command.having("code", "fused", "target") if flag.name != "-resource-dir"
    ]
    words = [word for flag in flags for word in flag.words]
    libraries = [flag.name for flag in unit_pass.command.having("library")]
    # The line table's header names the folder, after the map.
    folder = _debug_folder(unit_pass) if unit_pass.command.has_debug_info else ""
    parts = [*words, *libraries, *contents.values(), *unit_pass.link_flags[1:], folder]
    return key_of(STAGE, "result", __version__, digest(module), *parts)


def _debug_folder(unit_pass: Pass) -> str:
    folder = "".join(unit_pass.command.values("-fdebug-compilation-dir"))
    return prefix_maps.applied(unit_pass.command.values("-fdebug-prefix-map"), folder)


def look_up(session: Session, back_end_key: str) -> tuple[bytes, float] | None:
    """The code, and the CPU seconds that it took."""
    found = session.store.get_result(STAGE, back_end_key)
    return found and (found[0], found[2])


def record(session: Session, back_end_key: str, code: bytes, seconds: float) -> None:
    session.store.put_result(back_end_key, code, b"", seconds)


def run(context: Context, session: Session, unit_pass: Pass, module: bytes) -> tuple[bytes, float] | None:
    """None when it prints anything or fails: its messages lack source locations, so they are not clang's."""
    flags = unit_pass.command.having("code", "target", "library", "unit", "prefix_map")
    command = unit_pass.command._replace(flags=(*flags, Flag("action", ("-emit-obj",))), language="ir")

    def run_here(time_limit: float | None = None) -> Outcome:
        """The outcome's `stdout` is the code."""
        source, output = session.temporary(".bc"), session.temporary(".o")
        write_file(source, module)
        runner = context.runner(unit_pass.place, BACK, followed_by=unit_pass.link)
        runner = runner._replace(time_limit=time_limit) if time_limit else runner
        generated = runner(command.argv("-o", output, source=source), "generate")
        if generated.status or generated.stderr or generated.stdout:
            return generated._replace(stderr=generated.stderr + generated.stdout)
        linked, code = link(context, session, unit_pass, read_file(output))
        return linked._replace(stdout=code, seconds=generated.seconds + linked.seconds)

    if context.servers and context.servers.cluster:
        from amdgpu_driver.pipeline.remote_back_end import Placement

        placement = Placement(context, session, unit_pass, context.servers.cluster, run_here)
        outcome = placement.run(command, module, link_flags=[ONE_THREAD])
    else:
        outcome = run_here()
    return None if outcome.status or outcome.stderr else (outcome.stdout, outcome.seconds)


def link(context: Context, session: Session, unit_pass: Pass, compiled: bytes) -> tuple[Outcome, bytes]:
    """The pass's device link, if it has one, under the plan's own file names."""
    if unit_pass.link is None:
        return Outcome(), compiled
    source, output = unit_pass.files()
    private = session.temporary(".hsaco")
    write_file(source, compiled)
    argv = [private if word == output else word for word in unit_pass.link.argv]
    argv += [ONE_THREAD] * compiled.startswith(b"\x7fELF")
    outcome = context.runner(unit_pass.place, LINK)(argv, "link")
    return outcome, b"" if outcome.status else read_file(private)
