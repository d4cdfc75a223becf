"""Finished passes in the shared cache.

An entry is keyed by the flags and by the digests of the tools, the libraries and the source. It holds
the latest few candidates, which differ in their headers, each with its evidence in full. So a miss takes
one request, and a hit a second for the output.
"""

import os
from functools import partial

from amdgpu_driver.reuse import facts, pass_cache
from amdgpu_driver.reuse.evidence import Unkeyable
from amdgpu_driver.reuse.facts import Fact
from amdgpu_driver.reuse.pass_cache import Product, Query
from amdgpu_driver.reuse.session import Session
from amdgpu_driver.reuse.store import digest, join_words, key_of, pack, split_words, unpack

_CANDIDATES_KEPT = 8


def fetch(session: Session, wanted: Query) -> Product | None:
    """A product whose evidence holds on this machine. It is kept in the local cache too."""
    shared = session.store.shared
    if shared is None:
        return None
    for candidate in shared.get(_key(wanted)) or []:
        blobs, files, output_key, messages, seconds = unpack(candidate)
        evidence = tuple(
            session.memo.get(("adopted", blob), partial(_adopt, session, blob)) for blob in unpack(blobs)
        )
        output = None if session.checker.change(evidence) else shared.get_output(output_key.decode())
        if output is not None:
            paths = tuple(pass_cache.local(path, session.root) for path in split_words(files))
            product = Product(output, messages, paths, evidence, float(seconds))
            pass_cache.record(session, wanted, product)
            shared.count(product.seconds)
            return product
    shared.count(None)
    return None


def publish(session: Session, wanted: Query, product: Product) -> None:
    shared = session.store.shared
    if shared is None or not shared.takes_entries():
        return
    blobs = [blob for blob in map(session.store.get_blob, product.evidence) if blob is not None]
    if len(blobs) < len(product.evidence):
        return
    evidence = pack([facts.encode([_unstamped(fact) for fact in _decode(blob)]) for blob in blobs])
    files = join_words([pass_cache.portable(path, session.root) for path in product.files])
    candidate = [evidence, files, digest(product.output).encode(), product.messages, b"%f" % product.seconds]
    key = _key(wanted)
    older = [other for other in shared.get(key) or [] if unpack(other)[0] != evidence]
    shared.put(key, [pack(candidate), *older][:_CANDIDATES_KEPT], product.output)


def _key(wanted: Query) -> str:
    digests = (content.rpartition("=")[2] for content in wanted.contents)
    return key_of("shared pass", wanted.key, join_words(wanted.flags), *digests)


def _decode(blob: bytes) -> list[Fact]:
    fields = iter(blob.split(b"\0") if blob else ())
    return list(zip(fields, fields, fields, fields, strict=True))


def _unstamped(fact: Fact) -> Fact:
    """A stamp proves nothing elsewhere: two container images can give different files the same one."""
    kind, path, stamp, detail = fact
    return kind, path, stamp if stamp == facts.ABSENT else facts.NO_STAMP, detail


def _adopt(session: Session, blob: bytes) -> str:
    return session.save([_stamped(session, fact) for fact in _decode(blob)])


def _stamped(session: Session, fact: Fact) -> Fact:
    """With this machine's stamp if it holds here, so that later hits need not read every header."""
    kind, path, _, detail = fact
    here = os.fsencode(session.root) + path[1:] if path.startswith(facts.ROOT) else path
    try:
        if kind == facts.CONTENTS:
            fresh = session.recorder.file(os.fsdecode(here)).fact
        elif kind == facts.LOOKUPS:
            fresh = session.recorder.lookups([here], detail.partition(b"//")[0].split(b"/")).facts[0]
        else:
            return fact
    except (Unkeyable, OSError):
        return fact
    return (kind, path, fresh[2], detail) if fresh[3] == detail else fact
