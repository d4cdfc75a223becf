"""Compiles the passes of one source with every shortcut that is safe, and falls back where one is not."""

import contextlib
import re
import time
from collections.abc import Callable, Sequence

from amdgpu_driver import atomic
from amdgpu_driver.files import read_file, write_file
from amdgpu_driver.formats import depfile, host_object
from amdgpu_driver.formats.reading import FormatError
from amdgpu_driver.once import Memo
from amdgpu_driver.pipeline import back_end, back_end_warnings, front_end, products
from amdgpu_driver.pipeline.context import Context, JobFailed, Result
from amdgpu_driver.pipeline.front_end import Reading
from amdgpu_driver.pipeline.passes import Pass
from amdgpu_driver.pipeline.shared_ir import SharedIr
from amdgpu_driver.planning.cc1 import Flag
from amdgpu_driver.planning.jobs import HOST
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import checkout, pass_cache, search_path
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.pass_cache import Product, Query
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import key_of

# When a fused job is worth a second front end, whose IR then serves as its key.
_SECONDS_OF_A_HEAVY_JOB = 1.0
_MOST_FRONT_END_SHARE = 0.35
_SECONDS_A_TRAIT_LASTS = 86400  # sources change, so the faster way gets another try

# An asm label can name one of these. LLVM upgrades it on reading bitcode, which a fused job never does.
_RETIRED_INTRINSIC = (
    rb"llvm\.amdgcn\.(?:alignbit|ldexp|atomic\.|(?:ds|(?:global|flat)\.atomic)\.(?:f(?:add|min|max)|csub))"
)


class _Trait:
    """Something learnt about a source that steers which exact way is taken, now and next time."""

    def __init__(self, session: Session, name: str, unit_pass: Pass) -> None:
        self._store = session.store
        self._key = key_of(name, unit_pass.job.source, *unit_pass.command.values("-cuid"))
        learnt = self._store.get(self._key)
        self._is_stored = time.time() - int(learnt[0] if learnt else 0) < _SECONDS_A_TRAIT_LASTS
        self.holds = self._is_stored

    def learn(self) -> None:
        if not self._is_stored:
            self._store.put(self._key, [b"%d" % time.time()])
        self.holds = self._is_stored = True


class Unit:
    def __init__(self, context: Context, session: Session, passes: Sequence[Pass]) -> None:
        self._context, self._session, self._passes = context, session, passes
        self._memo = Memo()
        self._ir = SharedIr(context, session, self._in_need_of_ir)
        # Once one target's back end has had something to say, the others' are likely to.
        self._talks = _Trait(session, "back end talks", passes[0])
        self._is_heavy = _Trait(session, "back end is heavy", passes[0])

    def compile(self, unit_pass: Pass, wait_for_inputs: Callable[[], object]) -> Result | None:
        """Writes the pass's outputs. None means that its jobs must be run as they stand."""
        try:
            found = self._look_up(unit_pass)
            product = found if isinstance(found, Product) else self._make(unit_pass, found)
            output = product.output
            for flag in unit_pass.command.having("fat_binary"):
                wait_for_inputs()
                output = host_object.with_fat_binary(output, read_file(flag.value))
        except JobFailed as failure:
            return failure.result
        except (Unkeyable, FormatError, OSError) as reason:
            self._context.note(unit_pass.place, f"compiled the plain way: {reason}")
            return None
        for path in unit_pass.files()[-1:]:
            atomic.write_output(path, output, 0o777 if unit_pass.link else 0o666)
        if unit_pass.job.depfile:
            self._write_depfile(unit_pass, product.files)
        is_repeatable = product.evidence and not (
            unit_pass.link and self._context.plan.results(unit_pass.link)
        )
        outcome = Outcome(stderr=product.messages, seconds=product.seconds)
        return Result(unit_pass.job, outcome, product.evidence if is_repeatable else None)

    def _look_up(self, unit_pass: Pass) -> Product | Query | None:
        """The cached product, or the query under which to record a new one."""

        def look() -> Product | Query | None:
            if "cache" not in self._context.shortcuts:
                return None
            session = self._session
            query = pass_cache.query(session, unit_pass.command, unit_pass.job.target, unit_pass.link_flags)
            stage = "host pass" if unit_pass.job.target == HOST else "device pass"
            return products.look_up(self._context, session, unit_pass.place, stage, query) or query

        return self._memo.get(("look up", unit_pass.place), look)

    def _in_need_of_ir(self) -> list[Pass]:
        return [p for p in self._passes if not p.no_ir and not isinstance(self._look_up(p), Product)]

    def _make(self, unit_pass: Pass, query: Query | None) -> Product:
        """Each way gives a reading whose output and outcome are those of the whole pass."""
        shortcuts = self._context.shortcuts
        has_ir = "split" in shortcuts and not unit_pass.no_ir and not self._talks.holds
        made = None
        if unit_pass.job.target == HOST:
            self._give_way()
        if has_ir and not unit_pass.no_split and not shortcuts.isdisjoint(("cache", "share")):
            made = self._split(unit_pass)
        elif has_ir and "cache" in shortcuts:
            made = self._fused_with_ir_as_key(unit_pass)
        made = made or self._fused(unit_pass)
        output, messages = made.output, made.outcome.stderr
        evidence = front_end.evidence(self._session, made, (output, messages)) if query else ()
        product = Product(output, messages, made.files, evidence, made.outcome.seconds)
        if query and not evidence:
            self._context.note(unit_pass.place, f"not cached: {made.doubt}")
        elif query and not self._names_a_passing_folder(product):
            products.keep(self._session, query, product)
        return product

    def _give_way(self) -> None:
        """Every back end waits for the first front end and the survey. Nothing waits for the host."""
        with contextlib.suppress(Unkeyable, OSError):  # a device pass's trouble is its own
            if len(self._in_need_of_ir()) > 1:
                self._context.executor.give_way(2)

    def _names_a_passing_folder(self, product: Product) -> bool:
        """As a warning about given text does. It is then tied to a folder that no later run has."""
        root = self._session.root
        is_passing = root.startswith(f"{self._session.scratch}/")
        return is_passing and bool(checkout.pins(root, (product.messages, product.output), (), ()))

    def _split(self, unit_pass: Pass) -> Reading | None:
        """None when the back end's result cannot stand in for clang's."""
        parsed = self._ir.of(unit_pass)
        if unit_pass.command.action == "-fsyntax-only":
            return parsed
        if re.search(_RETIRED_INTRINSIC, parsed.output):
            return None
        key, found = self._known_code(unit_pass, parsed)
        if found is None and not self._talks.holds:
            quieted = back_end_warnings.with_flags_for_them(self._session, unit_pass, parsed)
            found = back_end.run(self._context, self._session, quieted, parsed.output)
            if found and key:
                self._record_code(unit_pass, key, *found)
        if found is None:
            self._talks.holds = True
            return None
        return _followed_by(parsed, found[0], Outcome(seconds=found[1]))

    def _fused_with_ir_as_key(self, unit_pass: Pass) -> Reading:
        """For flags that a separate back end would lose. IR and those flags still decide the code."""
        if self._is_heavy.holds:
            parsed = self._ir.of(unit_pass)
            _, found = self._known_code(unit_pass, parsed)
            if found:
                return _followed_by(parsed, found[0], Outcome(seconds=found[1]))
        made = self._fused(unit_pass)
        seconds = made.outcome.seconds
        if not self._is_heavy.holds and seconds > _SECONDS_OF_A_HEAVY_JOB:
            first = self._ir.parse(self._in_need_of_ir()[0])
            if first.outcome.seconds < seconds * _MOST_FRONT_END_SHARE:
                self._is_heavy.learn()
        if self._is_heavy.holds:
            parsed = self._ir.of(unit_pass)
            key = self._back_end_key(unit_pass, parsed)
            # A message from the back end has a source location, which the key does not cover. And a
            # source that reads the clock may have given the two front ends different IR.
            if key and made.outcome.stderr == parsed.outcome.stderr and not made.doubt:
                self._session.recorder.confirm(set(made.files).difference(made.known.files))
                self._record_code(unit_pass, key, made.output, seconds)
        return made

    def _record_code(self, unit_pass: Pass, key: str, code: bytes, seconds: float) -> None:
        pass_cache.confirm(self._session, unit_pass.named)
        back_end.record(self._session, key, code, seconds)

    def _back_end_key(self, unit_pass: Pass, parsed: Reading) -> str:
        session = self._session
        if parsed.inputs is None or "cache" not in self._context.shortcuts:
            return ""
        if unit_pass.no_split and back_end_warnings.are_set_in_source(session, parsed):
            return ""
        return back_end.key(
            session, back_end_warnings.with_flags_for_them(session, unit_pass, parsed), parsed.output
        )

    def _known_code(self, unit_pass: Pass, parsed: Reading) -> tuple[str, tuple[bytes, float] | None]:
        key = self._back_end_key(unit_pass, parsed)
        found = back_end.look_up(self._session, key) if key else None
        if found:
            self._context.note(unit_pass.place, "back end reused: its IR has been compiled before")
        return key, found

    def _fused(self, unit_pass: Pass) -> Reading:
        context, session, command = self._context, self._session, unit_pass.command
        if unit_pass.link and (unit_pass.no_split or self._talks.holds):
            reason = unit_pass.no_split or "its back end prints messages, which need the source"
            context.note(unit_pass.place, f"compiled in one job: {reason}")
        if command.having("fat_binary"):
            placeholder = session.temporary(".hipfb")
            write_file(placeholder, host_object.PLACEHOLDER)
            stand_in = Flag("fat_binary", ("-fcuda-include-gpubinary", placeholder))
            command = command._replace(flags=(*command.without("fat_binary").flags, stand_in))
        for with_header in (True, False):
            compiled = front_end.read(context, session, unit_pass, command, with_header=with_header)
            if compiled.outcome.status:
                raise JobFailed(Result(unit_pass.job, compiled.outcome))
            linked, output = back_end.link(context, session, unit_pass, compiled.output)
            if not linked.status or not compiled.known.files:
                break
        if compiled.outcome.stdout or linked.stdout:
            raise Unkeyable("it writes to standard output")
        made = _followed_by(compiled, output, linked)
        if linked.status and unit_pass.link:
            raise JobFailed(Result(unit_pass.link, made.outcome))
        if self._talks.holds and unit_pass.link:
            self._talks.learn()  # only now: an error is soon mended, and says nothing about next time
        return made

    def _write_depfile(self, unit_pass: Pass, files: Sequence[str]) -> None:
        command = unit_pass.command
        if not command.has("-sys-header-deps"):
            folders = search_path.folders(command, self._session.hip_include)
            files = search_path.without_system_headers(files, folders, files[0])
        write_file(unit_pass.job.depfile, depfile.write(command.values("-MT"), files))


def _followed_by(reading: Reading, output: bytes, later: Outcome) -> Reading:
    first = reading.outcome
    outcome = later._replace(stderr=first.stderr + later.stderr, seconds=first.seconds + later.seconds)
    return reading._replace(outcome=outcome, output=output)
