"""The servers that one run uses. This module is imported only when the settings name one."""

from amdgpu_driver.execution import machine
from amdgpu_driver.execution.remote_cluster import Cluster
from amdgpu_driver.patience import Patience
from amdgpu_driver.pipeline.context import Context, Note
from amdgpu_driver.reuse.store import Store, key_of
from amdgpu_driver.settings import Settings, without_credentials


class Servers:
    """Nothing is connected to until a job needs it."""

    def __init__(self, store: Store, chosen: Settings) -> None:
        self.cluster: Cluster | None = None
        self._store = store
        if address := chosen.cluster:
            patience = Patience(
                f"cluster {address}", chosen.remote_timeout, store, key_of("cluster", address)
            )
            self.cluster = Cluster(
                address, patience, chosen.cluster_min_seconds, chosen.jobs or machine.cpu_count()
            )
        if address := chosen.shared_cache:
            from amdgpu_driver.reuse.remote_cache import SharedCache

            name = without_credentials(address)
            store.shared = SharedCache(
                store, address, name, chosen.remote_timeout, writes=chosen.shared_cache_write
            )

    def finish(self, context: Context) -> None:
        """After a run that succeeded."""
        if shared := self._store.shared:
            context.notes.append(Note(len(context.plan.jobs), shared.subject, "", shared.finish()))

    def close(self) -> None:
        """After any run. No job waits for a server once this has returned."""
        if self._store.shared:
            self._store.shared.close()
        if self.cluster:
            self.cluster.patience.close()
            self.cluster.disconnect()
