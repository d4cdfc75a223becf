"""How much of the machine this process may use."""

import functools
import math
import os
from collections.abc import Iterator

_NO_LIMIT = 2**60  # version 1 writes a huge number where there is none


def cpu_count(root: str = "/") -> int:
    """The CPUs that we may run on, narrowed by the quota of a container."""
    counts = [len(os.sched_getaffinity(0))]
    for folder in _control_groups(root, "cpu"):
        words = _words(folder, "cpu.max") or _words(folder, "cpu.cfs_quota_us") + _words(
            folder, "cpu.cfs_period_us"
        )
        if len(words) == 2 and words[0].isdecimal():
            counts.append(math.ceil(int(words[0]) / int(words[1])))
    return max(1, min(counts))


def free_memory(root: str = "/") -> float:
    """Bytes that new work can take before the machine or the container runs out."""
    amounts = [math.inf]
    if available := _field(_words(root, "proc/meminfo"), "MemAvailable:"):
        amounts.append(available * 1024)
    for folder, limit in _memory_limits(root):
        # The page cache gives way, so only anonymous memory counts as used.
        usage = _words(folder, "memory.stat")
        amounts.append(limit - (_field(usage, "anon") or _field(usage, "total_rss")))
    return min(amounts)


@functools.cache
def _memory_limits(root: str) -> list[tuple[str, int]]:
    groups = _control_groups(root, "memory")
    limits = ((f, "".join(_words(f, "memory.max") or _words(f, "memory.limit_in_bytes"))) for f in groups)
    return [(folder, int(limit)) for folder, limit in limits if limit.isdecimal() and int(limit) < _NO_LIMIT]


def _control_groups(root: str, controller: str) -> Iterator[str]:
    """Our group's folder and its parents', in version 2 or version 1."""
    for line in _words(root, "proc/self/cgroup"):
        controllers, _, path = line.partition(":")[2].partition(":")
        if controllers == "" or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            for depth in range(len(parts) + 1):
                yield os.path.join(root, "sys/fs/cgroup", controllers and controller, *parts[:depth])


def _words(folder: str, name: str) -> list[str]:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read()).split()
    except OSError:
        return []


def _field(words: list[str], name: str) -> int:
    return int(words[words.index(name) + 1]) if name in words else 0
