"""Reading a budget file. It is read as YAML nodes, which keep their lines and their text as written."""

import difflib
import re
from typing import NamedTuple

import yaml

from amdgpu_driver.reports.findings import CannotCheck
from amdgpu_driver.reports.model import FIGURES

TARGET_SIZE = "target_size"
LIMIT_KEYS = {f"{'min' if name == 'occupancy' else 'max'}_{name}": name for name in (*FIGURES, TARGET_SIZE)}

_BYTE_FIGURES = ("scratch", "lds", "code_size", TARGET_SIZE)
_UNITS = {"": 1, "b": 1, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
_EXAMPLE = "a budget is `rules:` and a list of rules such as `- {kernel: 'gemm*', max_spills: 0}`"


class Limit(NamedTuple):
    figure: str
    value: int | None  # None lifts the limit of an earlier rule
    line: int


class Rule(NamedTuple):
    line: int
    kernels: tuple[str, ...]  # patterns; none means all
    targets: tuple[str, ...]
    limits: tuple[Limit, ...]


class Budget(NamedTuple):
    path: str
    rules: tuple[Rule, ...]


class _MistakeError(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"{_line(node)}: {problem}")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def load(path: str) -> Budget:
    try:
        with open(path, "rb") as file:
            root = yaml.compose(file, yaml.SafeLoader)
        if root is None:
            raise CannotCheck(f"the budget '{path}' is empty: {_EXAMPLE}")
        rules = _mapping(root, ["rules"]).get("rules")
        if not isinstance(rules, yaml.SequenceNode) or not rules.value:
            raise _MistakeError(rules or root, f"there is no list of rules: {_EXAMPLE}")
        return Budget(path, tuple(_rule(node) for node in rules.value))
    except OSError as error:
        raise CannotCheck(f"cannot read the budget '{path}': {error.strerror}") from None
    except (yaml.YAMLError, RecursionError) as error:
        hint = ". Put a pattern that starts with * in quotes" if "alias" in str(error) else ""
        raise CannotCheck(f"the budget is not valid YAML: {' '.join(str(error).split())}{hint}") from None
    except _MistakeError as mistake:
        raise CannotCheck(f"{path}:{mistake}") from None


def _mapping(node: yaml.Node, keys: list[str]) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _MistakeError(node, f"expected keys and values here: {_EXAMPLE}")
    fields: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = key.value if isinstance(key, yaml.ScalarNode) else "(not text)"
        if name not in keys:
            nearest = "".join(f"did you mean {each}? " for each in difflib.get_close_matches(name, keys, n=1))
            raise _MistakeError(key, f"unknown key {name!r}: {nearest}The keys here are {', '.join(keys)}")
        if name in fields:
            raise _MistakeError(key, f"{name} is given twice: keep one, or start a new rule with `-`")
        fields[name] = value
    return fields


def _rule(node: yaml.Node) -> Rule:
    fields = _mapping(node, ["kernel", "target", *LIMIT_KEYS])
    limits = tuple(_limit(key, value) for key, value in fields.items() if key in LIMIT_KEYS)
    if not limits:
        raise _MistakeError(node, f"this rule sets no limit: add one of {', '.join(LIMIT_KEYS)}")
    if "kernel" in fields and f"max_{TARGET_SIZE}" in fields:
        raise _MistakeError(node, f"max_{TARGET_SIZE} is for a whole target: give it a rule without `kernel`")
    return Rule(_line(node), _patterns(fields.get("kernel")), _patterns(fields.get("target")), limits)


def _patterns(node: yaml.Node | None) -> tuple[str, ...]:
    if node is None:
        return ()
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    if not items or not all(isinstance(item, yaml.ScalarNode) and item.value.strip() for item in items):
        raise _MistakeError(node, "expected a pattern or a list of patterns; leave the key out to mean all")
    return tuple(item.value.strip() for item in items)


def _limit(key: str, node: yaml.Node) -> Limit:
    figure = LIMIT_KEYS[key]
    written = node.value.strip() if isinstance(node, yaml.ScalarNode) else "(a list or mapping)"
    if written.lower() == "any":
        return Limit(figure, None, _line(node))
    units = _UNITS if figure in _BYTE_FIGURES else {"": 1}
    found = re.fullmatch(r"([0-9]{1,18}(\.[0-9]{1,9})?)\s*([a-z]*)", written.lower())
    # Without a unit, 65.536 could be a fraction or a count with its thousands marked.
    if not found or found[3] not in units or (found[2] and units[found[3]] == 1):
        sizes = ", a size in KiB, MiB or GiB such as 1.5 MiB," if figure in _BYTE_FIGURES else ""
        raise _MistakeError(node, f"{key} is {written!r}: it takes a whole number from 0 up{sizes} or `any`")
    return Limit(figure, int(float(found[1]) * units[found[3]]), _line(node))
