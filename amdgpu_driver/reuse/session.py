"""What the parts of this package share during one run of the driver."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from amdgpu_driver.once import Memo
from amdgpu_driver.process import Outcome
from amdgpu_driver.reuse import facts
from amdgpu_driver.reuse.evidence import Recorder
from amdgpu_driver.reuse.facts import Checker, Fact
from amdgpu_driver.reuse.store import Store


class Run(Protocol):
    """Runs a process when the job limit allows."""

    def __call__(
        self,
        argv: Sequence[str],
        label: str,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
    ) -> Outcome: ...


class Session(NamedTuple):
    store: Store
    recorder: Recorder
    checker: Checker
    memo: Memo
    root: str  # the folder that -ffile-prefix-map hides, or empty
    hip_include: str
    scratch: str
    # Evidence for what keys were made of: tools and libraries. A whole command rests on it too.
    keyed: list[str]
    # The values of -D and -U flags that the next compile is unlikely to have.
    passing_macros: frozenset[str] = frozenset()

    @classmethod
    def begin(cls, store: Store, scratch: str, hip_include: str = "", root: str = "") -> "Session":
        """Call it before any job starts: a file that changes after this is not trusted."""
        checker = Checker(store, os.fsencode(root))
        return cls(store, Recorder(facts.now(), scratch), checker, Memo(), root, hip_include, scratch, [])

    def save(self, taken: Sequence[Fact]) -> str:
        return self.store.put_blob(facts.encode(list(dict.fromkeys(taken))))

    def digests(self, paths: Sequence[str]) -> list[str]:
        """The digests of files that go into a key."""
        files = [self.recorder.file(path) for path in paths]
        if files:
            self.memo.get(tuple(paths), lambda: self.keyed.append(self.save([file.fact for file in files])))
        return [file.digest for file in files]

    def temporary(self, suffix: str) -> str:
        return os.path.join(self.scratch, os.urandom(6).hex() + suffix)

    def remembered(self, key: str, work: Callable[[], list[bytes]]) -> list[bytes]:
        """The entry under `key`, which `work` makes if there is none. The key must cover all it reads."""

        def fetch() -> list[bytes]:
            fields = self.store.get(key)
            if fields is None:
                fields = work()
                self.store.put(key, fields)
            return fields

        return self.memo.get(key, fetch)
