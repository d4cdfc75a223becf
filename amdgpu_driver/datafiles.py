"""The YAML tables that ship with the driver."""

import functools
import json
import os
from typing import Any

from blake3 import blake3

from amdgpu_driver import atomic, locations

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def path(name: str) -> str:
    """Where a file such as `configs/flags.yaml` is, in a wheel or in a checkout."""
    checkout = os.path.dirname(_PACKAGE)
    in_checkout = os.path.exists(os.path.join(checkout, "pyproject.toml"))
    shipped = os.path.join(_PACKAGE, "data", name)
    return os.path.join(checkout, name) if in_checkout and not os.path.exists(shipped) else shipped


@functools.cache
def load(name: str) -> Any:
    """The parsed table. A JSON copy is kept in the cache, as PyYAML would add 25 ms to each compile."""
    with open(path(name), encoding="utf-8") as file:
        text = file.read()
    if locations.cache_is_disabled_by_environment():
        return _parse(text)
    copy = os.path.join(locations.cache_folder(), "tables", name.replace("/", "-") + ".json")
    try:
        with open(copy, "rb") as stored:
            checksum, _, body = stored.read().partition(b"\n")
        if checksum == _checksum(text, body):
            return json.loads(body)
    except OSError:
        pass
    table = _parse(text)
    try:
        os.makedirs(locations.cache_folder(), mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        body = json.dumps(table).encode()
        atomic.write(copy, _checksum(text, body) + b"\n" + body)
    except OSError:
        pass
    return table


def _checksum(source: str, copy: bytes) -> bytes:
    """Fits only the whole copy of this very source."""
    return blake3(source.encode()).update(copy).hexdigest().encode()


def _parse(text: str) -> Any:
    import yaml

    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
