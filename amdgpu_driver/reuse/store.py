"""The cache folder. No fault in it, or in the disk under it, is ever an error: it is a miss.

An entry is a file named by its key:

    8 bytes   MAGIC, which ends in the format version
    32 bytes  BLAKE3 of the key and the rest, so that a damaged or misplaced file is refused
    fields    each a little-endian 64-bit length and that many bytes

This module is on the path of a whole-command hit, so it imports next to nothing.
"""

import fcntl
import os

from blake3 import blake3

from amdgpu_driver import atomic
from amdgpu_driver.reuse import ledger

TYPE_CHECKING = False  # `typing` takes too long to import
if TYPE_CHECKING:
    from typing import BinaryIO

    from amdgpu_driver.reuse.remote_cache import SharedCache

MAGIC = b"AMDGPUc1"
ENTRIES = "v1"
_HEADER_SIZE = len(MAGIC) + 32
_BLOCK = 4096  # what the smallest file takes on disk


def key_of(*parts: str | bytes) -> str:
    return blake3(pack([os.fsencode(part) for part in parts])).hexdigest(20)


def digest(data: bytes) -> str:
    return blake3(data).hexdigest(20)


def pack(fields: list[bytes]) -> bytes:
    return b"".join([piece for field in fields for piece in (len(field).to_bytes(8, "little"), field)])


def unpack(data: bytes, at: int = 0) -> list[bytes]:
    fields = []
    while at < len(data):
        end = at + 8 + int.from_bytes(data[at : at + 8], "little")
        fields.append(data[at + 8 : end])
        at = end
    return fields


def join_words(words: list[str] | tuple[str, ...]) -> bytes:
    return os.fsencode("\0".join(words))


def split_words(field: bytes) -> list[str]:
    return os.fsdecode(field).split("\0") if field else []


def seal(key: str, fields: list[bytes]) -> bytes:
    body = pack(fields)
    return MAGIC + blake3(key.encode()).update(body).digest() + body


def unseal(key: str, data: bytes) -> list[bytes] | None:
    checksum = blake3(key.encode()).update(memoryview(data)[_HEADER_SIZE:]).digest()
    return unpack(data, _HEADER_SIZE) if data[:_HEADER_SIZE] == MAGIC + checksum else None


def size_on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK


class Store:
    def __init__(self, cache_folder: str, limit: int | None = None) -> None:
        self.cache_folder = cache_folder
        self.folder = os.path.join(cache_folder, ENTRIES)
        self.limit = limit
        self.trouble = ""  # why a write failed, for --explain
        self.shared: SharedCache | None = None  # the second level, for what holds on any machine
        self._counts: list[tuple[str, int]] = []

    def path(self, key: str) -> str:
        return f"{self.folder}/{key[:2]}/{key[2:]}"

    def get(self, key: str) -> list[bytes] | None:
        data = self._read(key)
        return unseal(key, data) if data else None

    def put(self, key: str, fields: list[bytes]) -> None:
        self._write(key, seal(key, fields))

    def get_blob(self, key: str) -> bytes | None:
        """A blob is named by its own digest and stored bare, so a tool can read it in place."""
        data = self._read(key)
        return data if data is not None and digest(data) == key else None

    def has_blob(self, key: str) -> bool:
        """Whether it is there and whole. Large blobs are checked without being copied into memory."""
        try:
            is_whole = blake3().update_mmap(self.path(key)).hexdigest(20) == key
        except OSError:
            return False
        self._touch(key)
        return is_whole

    def put_blob(self, data: bytes) -> str:
        key = digest(data)
        if not self.has_blob(key):
            self._write(key, data)
        return key

    def get_result(self, stage: str, key: str) -> tuple[bytes, bytes, float] | None:
        """A job's output, messages and CPU seconds. `key` must rest on contents alone, never on paths."""
        fields = self.get(key)
        output = self.get_blob(fields[0].decode()) if fields else None
        if output is None and self.shared:
            fields = self.shared.get(key)
            output = self.shared.get_output(fields[0].decode()) if fields else None
            self.shared.count(float(fields[2]) if fields and output is not None else None)
            if fields and output is not None:
                self.put_blob(output)
                self.put(key, fields)
        self.count(f"{stage} {'misses' if output is None else 'hits'}")
        if not fields or output is None:
            return None
        self.count(ledger.MILLISECONDS_SAVED, float(fields[2]) * 1000)
        return output, fields[1], float(fields[2])

    def put_result(self, key: str, output: bytes, messages: bytes, seconds: float) -> None:
        fields = [self.put_blob(output).encode(), messages, b"%f" % seconds]
        self.put(key, fields)
        if self.shared:
            self.shared.put(key, fields, output)

    def claim(self, key: str) -> "BinaryIO | None":
        """A lock on a piece of work, held until it is closed. None when another driver has it."""
        path = self.path(key_of("lock", key))
        self.make_folder_for(path)
        lock = open(path, "wb")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            lock.close()
            if isinstance(error, BlockingIOError):
                return None
            raise
        return lock

    def count(self, name: str, amount: float = 1) -> None:
        self._counts.append((name, int(amount)))

    def close(self) -> None:
        """Adds this run's counts to the ledger, and makes room if the cache has outgrown its limit."""
        counts, self._counts = self._counts, []
        size = ledger.add(self.folder, counts).get(ledger.SIZE, 0) if counts else 0
        if self.limit is not None and size > self.limit:
            from amdgpu_driver.reuse import eviction

            eviction.make_room(self.folder, self.limit)

    def make_folder_for(self, path: str) -> None:
        os.makedirs(self.cache_folder, mode=0o700, exist_ok=True)
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)

    def _read(self, key: str) -> bytes | None:
        try:
            with open(self.path(key), "rb", buffering=0) as file:
                data = file.read()
        except OSError:
            return None
        self._touch(key)
        return data

    def _touch(self, key: str) -> None:
        try:
            os.utime(self.path(key))  # eviction goes by this time
        except OSError:
            pass

    def _write(self, key: str, data: bytes) -> None:
        path = self.path(key)
        try:
            try:
                replaced = size_on_disk(os.stat(path).st_size)
            except FileNotFoundError:
                replaced = 0
            try:
                atomic.write(path, data, 0o600)
            except FileNotFoundError:
                self.make_folder_for(path)
                atomic.write(path, data, 0o600)
            self.count(ledger.SIZE, size_on_disk(len(data)) - replaced)
        except OSError as error:
            self.trouble = f"cannot write to {self.cache_folder}: {error.strerror}"
