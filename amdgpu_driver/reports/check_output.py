"""The outcome of `check` as text, JSON, JUnit, SARIF and Markdown."""

import json
import os
import pathlib
import re
import urllib.parse
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

from amdgpu_driver import __version__
from amdgpu_driver.reports.findings import RULES, Check, Finding
from amdgpu_driver.reports.terminal import count, printable

SCHEMA = "amdgpu-driver/check/1"
_MARKDOWN_ROWS = 200  # a pull request comment holds 64 KiB


def _verdict(checks: Sequence[Check]) -> str:
    failed = [check for check in checks if check.findings]
    if not failed:
        return f"{count(len(checks), 'check')} passed"
    findings = sum(len(check.findings) for check in failed)
    return f"{len(failed)} of {count(len(checks), 'check')} failed, with {count(findings, 'finding')}"


def as_text(checks: Sequence[Check]) -> str:
    lines = []
    for check in checks:
        lines.append(f"{'FAIL' if check.findings else 'ok':<4}  {check.rule} {check.subject}")
        lines += [f"      {finding.message}" for finding in check.findings]
        lines += [f"      note: {note}" for note in check.notes]
    return "".join(f"{printable(line)}\n" for line in [*lines, _verdict(checks)])


def as_json(checks: Sequence[Check]) -> str:
    rows = [
        {
            **check._asdict(),
            "passed": not check.findings,
            "findings": [each._asdict() for each in check.findings],
        }
        for check in checks
    ]
    document = {"schema": SCHEMA, "passed": all(row["passed"] for row in rows), "checks": rows}
    return json.dumps(document, indent=2) + "\n"


def as_junit(checks: Sequence[Check]) -> str:
    failures = sum(bool(check.findings) for check in checks)
    totals = {
        "name": "amdgpu-driver check",
        "tests": str(len(checks)),
        "failures": str(failures),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.rule, name=printable(check.subject))
        # XML cannot carry control characters at all, even escaped.
        if messages := [printable(finding.message) for finding in check.findings]:
            ElementTree.SubElement(case, "failure", message=messages[0], type=check.rule).text = "\n".join(
                messages
            )
        if check.notes:
            ElementTree.SubElement(case, "system-out").text = "\n".join(map(printable, check.notes))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _sarif_location(finding: Finding) -> dict[str, object]:
    # Code scanning matches paths that are relative to the checkout.
    path = pathlib.Path(os.path.abspath(finding.file))
    here = pathlib.Path.cwd()
    uri = (
        urllib.parse.quote(os.fsencode(path.relative_to(here)))
        if path.is_relative_to(here)
        else path.as_uri()
    )
    physical: dict[str, object] = {"artifactLocation": {"uri": uri}}
    if finding.line:
        physical["region"] = {"startLine": finding.line}
    logical = [{"fullyQualifiedName": finding.kernel, "kind": "function"}] if finding.kernel else []
    return {"physicalLocation": physical, "logicalLocations": logical}


def as_sarif(checks: Sequence[Check]) -> str:
    results = [
        {
            "ruleId": check.rule,
            "level": "error",
            # In a SARIF message, [text](target) is a link unless its brackets are escaped.
            "message": {"text": re.sub(r"([][\\])", r"\\\1", printable(finding.message))},
            "locations": [_sarif_location(finding)],
        }
        for check in checks
        for finding in check.findings
    ]
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
    run = {
        "tool": {"driver": {"name": "amdgpu-driver", "version": __version__, "rules": rules}},
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _code(text: str) -> str:
    """A code span, in which nothing is markup, a link or a mention."""
    text = printable(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def as_markdown(checks: Sequence[Check]) -> str:
    lines = [f"### amdgpu-driver check: {_verdict(checks)}", ""]
    room = _MARKDOWN_ROWS
    for check in checks:
        lines.append(f"- {'**FAIL**' if check.findings else 'ok'} {check.rule} {_code(check.subject)}")
        shown = check.findings[:room]
        room -= len(shown)
        lines += [f"  - {_code(finding.message)}" for finding in shown]
        if len(shown) < len(check.findings):
            lines.append(f"  - and {len(check.findings) - len(shown)} more")
        lines += [f"  - note: {_code(note)}" for note in check.notes]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Sequence[Check]], str]] = {
    "text": as_text,
    "json": as_json,
    "junit": as_junit,
    "sarif": as_sarif,
    "markdown": as_markdown,
}
