"""What a cache of many entries costs: `python -m benchmarks.eviction [ENTRIES]`."""

import os
import sys
import tempfile
import time
from collections.abc import Callable

from amdgpu_driver.reuse import eviction
from amdgpu_driver.reuse.store import Store, key_of, size_on_disk


def _report(what: str, work: Callable[[], object], times: int = 1) -> None:
    start = time.process_time()
    for _ in range(times):
        work()
    print(f"{what}: {(time.process_time() - start) / times * 1000:.2f} ms of CPU time")


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder, limit=2 * count * size_on_disk(1))
        for number in range(count):
            store.put(key_of(str(number)), [])
        store.close()

        def add_one() -> None:
            store.put(key_of(os.urandom(8)), [])
            store.close()

        _report(f"adding to {count} entries, within the limit", add_one, times=200)
        store.limit = count * size_on_disk(1)
        _report("adding the entry that passes the limit", add_one)
        print(f"entries left: {sum(1 for _ in eviction.entries(store.folder))}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
