"""Looking a pass up and keeping it, whichever compiler makes it: in this cache, then the shared one."""

from amdgpu_driver.pipeline.context import Context
from amdgpu_driver.reuse import ledger, pass_cache, remote_passes
from amdgpu_driver.reuse.pass_cache import Product, Query
from amdgpu_driver.reuse.session import Session


def look_up(context: Context, session: Session, index: int, stage: str, query: Query) -> Product | None:
    found = pass_cache.look_up(session, query)
    if isinstance(found, str):
        found = remote_passes.fetch(session, query) or found
    if isinstance(found, str):
        session.store.count(f"{stage} misses")
        context.note(index, f"cache miss: {found}")
        return None
    session.store.count(f"{stage} hits")
    session.store.count(ledger.MILLISECONDS_SAVED, found.seconds * 1000)
    context.note(index, "cache hit: nothing that it reads has changed")
    return found


def keep(session: Session, query: Query, product: Product) -> None:
    pass_cache.record(session, query, product)
    remote_passes.publish(session, query, product)
