"""Programs that were compiled before, answered without looking for a toolchain."""

from collections.abc import Callable
from typing import NamedTuple

from amdgpu_driver.reuse import command_cache, ledger
from amdgpu_driver.reuse.facts import Checker
from amdgpu_driver.reuse.store import Store, join_words, key_of, pack, split_words
from amdgpu_driver.rtc.program import Program
from amdgpu_driver.rtc.request import Request, encode

STAGE = "rtc"


class Built(NamedTuple):
    program: Program
    evidence: tuple[str, ...]  # empty when the program must not be cached
    seconds: float


def fetch(store: Store, request: Request, build: Callable[[], Built]) -> Program:
    key = _key(request)
    program = _look_up(store, key, request)
    store.count(f"{STAGE} {'misses' if program is None else 'hits'}")
    if program is None:
        program, evidence, seconds = build()
        if evidence:
            symbols = [program.lowered_names[expression] for expression in request.name_expressions]
            texts = [program.log.encode(), program.assembler_report.encode(), join_words(symbols)]
            store.put(key, [join_words(evidence), b"%d" % (seconds * 1000), program.code, *texts])
    return program


def _key(request: Request) -> str:
    options = request.options
    lists = (
        [request.source, options.spirv_ids],
        options.targets,
        request.name_expressions,
        [text for header in sorted(request.headers.items()) for text in header],
    )
    return key_of(STAGE, command_cache.key(options.words), *(pack([*map(encode, texts)]) for texts in lists))


def _look_up(store: Store, key: str, request: Request) -> Program | None:
    fields = store.get(key)
    if fields is None or Checker(store, root=None).change(split_words(fields[0])):
        return None
    _, milliseconds, code, log, report, symbols = fields
    store.count(ledger.MILLISECONDS_SAVED, int(milliseconds))
    names = dict(zip(request.name_expressions, split_words(symbols), strict=True))
    return Program(code, request.options.targets, log.decode(), names, report.decode(), is_from_cache=True)
