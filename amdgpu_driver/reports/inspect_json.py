"""A Report as JSON, and back. docs/inspect.md has the schema."""

import json
from typing import Any, TypeVar, get_origin, get_type_hints

from amdgpu_driver.errors import DriverError
from amdgpu_driver.reports.model import BundleSummary, EntrySummary, Kernel, Report

SCHEMA = "amdgpu-driver/inspect/1"

_Row = TypeVar("_Row", Kernel, EntrySummary, BundleSummary)


def render(report: Report) -> str:
    """One row a line: such a file diffs well, and json's fast encoder does not indent."""
    lists = {
        "targets": [each._asdict() for each in report.targets],
        "bundles": [
            {**bundle._asdict(), "entries": [entry._asdict() for entry in bundle.entries]}
            for bundle in report.bundles
        ],
        "kernels": None if report.kernels is None else [kernel._asdict() for kernel in report.kernels],
    }
    fields = [f'"schema": "{SCHEMA}"']
    for name, rows in lists.items():
        body = "[\n    " + ",\n    ".join(map(json.dumps, rows)) + "\n  ]" if rows else json.dumps(rows)
        fields.append(f'"{name}": {body}')
    return "{\n  " + ",\n  ".join(fields) + "\n}\n"


def parse(data: bytes, path: str) -> Report:
    cure = "Write it with `amdgpu-driver inspect --json`"
    try:
        document = json.loads(data)
        if document["schema"] != SCHEMA:
            raise ValueError(f"its schema is {document['schema']!r}, not {SCHEMA!r}")
        bundles = [{**row, "entries": _rows(EntrySummary, row["entries"])} for row in document["bundles"]]
        kernels = document["kernels"]
        return Report(_rows(BundleSummary, bundles), None if kernels is None else _rows(Kernel, kernels))
    except KeyError as error:
        raise DriverError(f"'{path}' is not an inspect report: it lacks the key {error}. {cure}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise DriverError(f"'{path}' is not an inspect report: {error}. {cure}") from None


def _rows(kind: type[_Row], rows: list[dict[str, Any]]) -> tuple[_Row, ...]:
    types = {
        name: tuple if get_origin(hint) is tuple else hint for name, hint in get_type_hints(kind).items()
    }

    def field(row: dict[str, Any], name: str) -> Any:
        value = tuple(row[name]) if isinstance(row[name], list) else row[name]
        if not isinstance(value, types[name]):
            raise ValueError(f"{name} is {row[name]!r}, which has the wrong type")
        return value

    return tuple(kind(*(field(row, name) for name in types)) for row in rows)
