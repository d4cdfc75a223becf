"""Compressed bundles.

Little endian: `CCOB`, u16 version, u16 method, sizes, then the first 8 bytes of the plain bundle's MD5.
The sizes are: version 1, u32 plain; version 2, u32 total and u32 plain; version 3, u64 total and u64 plain.
"""

import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats.reading import Bytes, FormatError, corrupt, starts_with, take, unpack

MAGIC = b"CCOB"
METHODS = ("zlib", "zstd")
DEFAULT_LEVEL = 3
LIMIT_VARIABLE = "AMDGPU_DRIVER_MAX_BUNDLE_MIB"
VERSION_VARIABLE = "COMPRESSED_BUNDLE_FORMAT_VERSION"

_DEFAULT_LIMIT_MIB = 4096
_STEP = 1 << 20
_COMMON = struct.Struct("<4sHH")
_SIZES = {1: struct.Struct("<I8s"), 2: struct.Struct("<II8s"), 3: struct.Struct("<QQ8s")}


class Compressed(NamedTuple):
    version: int
    method: str
    size: int  # with the header
    plain_size: int
    digest: bytes
    body: memoryview


def compress(plain: Bytes, level: int = DEFAULT_LEVEL, version: int | None = None) -> bytes:
    """Version 2 by default, which ROCm 6 reads; version 3 when asked for or when a size needs it."""
    import zstandard

    version = version or _version_from_environment()
    # Long-distance matching finds the code that targets share; clang turns it on too.
    parameters = zstandard.ZstdCompressionParameters(
        compression_level=max(-(1 << 17), min(level, zstandard.MAX_COMPRESSION_LEVEL)), enable_ldm=True
    )
    body = zstandard.ZstdCompressor(compression_params=parameters).compress(plain)
    if max(len(plain), len(body) + _COMMON.size + _SIZES[2].size) >= 1 << 32:
        version = 3
    sizes = _SIZES[version]
    digest = _digest(plain)
    total = _COMMON.size + sizes.size + len(body)
    return _COMMON.pack(MAGIC, version, METHODS.index("zstd")) + sizes.pack(total, len(plain), digest) + body


def _digest(plain: Bytes) -> bytes:
    import hashlib

    return hashlib.md5(plain, usedforsecurity=False).digest()[:8]


def _version_from_environment() -> int:
    asked = os.environ.get(VERSION_VARIABLE) or "2"
    if asked not in ("2", "3"):
        raise DriverError(f"{VERSION_VARIABLE} is '{asked}': set it to 2 or 3, or unset it")
    return int(asked)


def read_compressed(data: Bytes) -> Compressed:
    """The compressed bundle at the start of `data`, which may go on after it."""
    _, version, method = unpack(_COMMON, data, 0, "the compressed bundle's header")
    if version not in _SIZES or method >= len(METHODS):
        raise FormatError(
            f"the compressed bundle has version {version} and method {method}; versions 1 to 3 with zlib (0) "
            "or zstd (1) can be read. It is corrupt, or needs a newer amdgpu-driver"
        )
    start = _COMMON.size + _SIZES[version].size
    *total, plain_size, digest = unpack(_SIZES[version], data, _COMMON.size, "the compressed bundle's header")
    _check_limit(plain_size)
    size = total[0] if total else start + _stream_size(memoryview(data)[start:], METHODS[method], plain_size)
    if size <= start:
        raise corrupt(f"the compressed bundle claims {size} bytes, no more than its own header")
    body = take(data, start, size - start, "the compressed bundle")
    return Compressed(version, METHODS[method], size, plain_size, digest, body)


def _check_limit(plain_size: int) -> None:
    limit = os.environ.get(LIMIT_VARIABLE) or str(_DEFAULT_LIMIT_MIB)
    if not limit.isdecimal():
        raise DriverError(f"{LIMIT_VARIABLE} is '{limit}': set it to a whole number of MiB, such as 8192")
    if plain_size > int(limit) << 20:
        raise FormatError(
            f"the compressed bundle claims to expand to {plain_size} bytes, over the limit of {limit} MiB. "
            f"If that size is right, raise {LIMIT_VARIABLE}"
        )


def _stream_size(data: memoryview, method: str, plain_size: int) -> int:
    """Version 1 does not store its size, so the stream is followed to its end."""
    if method == "zlib":
        produced = 0
        for piece, consumed in _inflate(data):
            produced += len(piece)
            if produced > plain_size:
                raise _wrong_size(plain_size)
            size = consumed
        return size
    import zstandard

    try:
        position = zstandard.frame_header_size(bytes(data[:18]))
        has_checksum = zstandard.get_frame_parameters(bytes(data[:18])).has_checksum
    except zstandard.ZstdError as error:
        raise corrupt(f"the bundle's zstd data does not expand ({error})") from None
    while True:
        # RFC 8878: a block header is 1 bit "last", 2 bits of type (1 repeats one byte) and 21 bits of size.
        header = int.from_bytes(take(data, position, 3, "a zstd block"), "little")
        position += 3 + (1 if header >> 1 & 3 == 1 else header >> 3)
        if header & 1:
            return position + 4 * has_checksum
        if not header:
            raise corrupt("the bundle's zstd data has an empty block")


def _inflate(data: memoryview) -> Iterator[tuple[bytes, int]]:
    """Pieces of bounded size, each with the count of input bytes used so far."""
    import zlib

    stream = zlib.decompressobj()
    position = 0
    while not stream.eof:
        source = data[position : position + (1 << 16)]
        try:
            piece = stream.decompress(source, _STEP)
        except zlib.error as error:
            raise corrupt(f"the bundle's zlib data does not expand ({error})") from None
        if not piece and not source and not stream.eof:
            raise corrupt("the bundle's zlib data is truncated")
        position += len(source) - len(stream.unused_data if stream.eof else stream.unconsumed_tail)
        yield piece, position


def _pieces(bundle: Compressed, step: int) -> Iterator[bytes]:
    if bundle.method == "zlib":
        yield from (piece for piece, _ in _inflate(bundle.body))
        return
    import zstandard

    try:
        reader = zstandard.ZstdDecompressor(max_window_size=1 << 31).stream_reader(bundle.body)
        while piece := reader.read(step):
            yield piece
    except zstandard.ZstdError as error:
        raise corrupt(f"the bundle's zstd data does not expand ({error})") from None


def expand(bundle: Compressed, first: int | None = None) -> memoryview:
    """The plain bundle, or at least its `first` bytes. Memory grows with real data, never with a claim."""
    plain = bytearray()
    for piece in _pieces(bundle, first or _STEP):
        plain += piece
        if len(plain) > bundle.plain_size:
            raise _wrong_size(bundle.plain_size)
        if first is not None and len(plain) >= first:
            return memoryview(plain).toreadonly()
    if len(plain) != bundle.plain_size:
        raise _wrong_size(bundle.plain_size)
    # clang's zstd frames have no checksum, so only this notices a changed byte.
    if _digest(memoryview(plain)) != bundle.digest:
        raise corrupt("the compressed bundle's contents do not have the hash that it states")
    return memoryview(plain).toreadonly()


def _wrong_size(plain_size: int) -> FormatError:
    return corrupt(f"the compressed bundle does not expand to the {plain_size} bytes that it claims")


def expand_if_compressed(data: Bytes) -> Bytes:
    return expand(read_compressed(data)) if starts_with(data, MAGIC) else data
