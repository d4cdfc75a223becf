"""The shared cache: a second level behind the cache folder. No fault in it is ever an error.

An entry is sealed as a local one is, around one field: its own fields, packed and compressed. An output
is an entry by itself under its digest, so a pass and its back end share it.
"""

import os
from functools import partial

import zstandard

from amdgpu_driver.once import Memo, Once
from amdgpu_driver.patience import Patience
from amdgpu_driver.reuse import remote_storage
from amdgpu_driver.reuse.store import Store, digest, key_of, pack, seal, unpack, unseal

STAGE = "shared cache"


class SharedCache:
    def __init__(self, store: Store, address: str, name: str, timeout: float, *, writes: bool) -> None:
        """`name` is the address without its credentials."""
        self.subject = f"{STAGE} {name}"
        self._store, self._writes = store, writes
        self._storage = Once(lambda: remote_storage.connect(address, 2 * timeout))
        # Corrected credentials open a new account, and so are tried at once.
        login = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("AWS_"))
        key = key_of(STAGE, address, *login)
        # A server that is full, or that refuses our writes, can still be read.
        self._reading = Patience(self.subject, timeout, store, key)
        self._writing = Patience(f"writing to the {self.subject}", timeout, store, key_of("writing", key))
        self._entries, self._outputs = Memo(), Memo()
        self._uploads: list[list[None]] = []
        self._events: list[str] = []

    def get(self, key: str) -> list[bytes] | None:
        return self._entries.get(key, lambda: self._reading.ask(partial(self._download, key)))

    def get_output(self, key: str) -> bytes | None:
        output = self._store.get_blob(key)
        if output is None and (fields := self.get(key)) and digest(fields[0]) == key:
            output = fields[0]
            self._outputs.get(key, lambda: None)  # it need not be sent back
        return output

    def put(self, key: str, fields: list[bytes], output: bytes) -> None:
        """In the background. The output goes first, so that no reader finds the entry without it."""

        def upload() -> None:
            self._outputs.get(digest(output), lambda: self._upload(digest(output), [output]))
            self._upload(key, fields)
            self._events.append("written")

        if self.takes_entries():
            self._uploads.append(self._writing.start(upload))

    def takes_entries(self) -> bool:
        return self._writes and self._reading.is_usable() and self._writing.is_usable()

    def count(self, seconds_saved: float | None) -> None:
        """None stands for a miss."""
        event = "misses" if seconds_saved is None else "hits"
        self._events.append(event)
        self._store.count(f"{STAGE} {event}")
        self._reading.credit(seconds_saved or 0.0)

    def finish(self) -> str:
        """Waits for the uploads, and says what came of this run."""
        self._writing.wait(self._uploads)
        shown = ["hits", "misses", *["written"] * self._writes, *{"damaged"}.intersection(self._events)]
        counts = ", ".join(f"{event} {self._events.count(event)}" for event in shown)
        writing = self._writing.trouble and f"writing is {self._writing.trouble}"
        remark = self._reading.trouble or (writing if self._writes else "read-only")
        return "; ".join(filter(None, (counts, remark)))

    def close(self) -> None:
        self._reading.close()
        self._writing.close()

    def _download(self, key: str) -> list[bytes] | None:
        data = self._storage().get(key)
        if data is None:
            return None
        sealed = unseal(key, data)
        if not sealed:
            self._events.append("damaged")
            return None
        return unpack(zstandard.decompress(sealed[0]))

    def _upload(self, key: str, fields: list[bytes]) -> None:
        self._storage().put(key, seal(key, [zstandard.compress(pack(fields))]))
