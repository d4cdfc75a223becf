"""Facts about DWARF: the whole line table, and the functions, types and variables of the user's source.

Entries for the toolchain's headers count by name alone: a precompiled header leaves out the unused ones.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from amdgpu_driver.pipeline.sameness.facts import AnyOrder, Facts, Node, Part, Ref, spell_out
from amdgpu_driver.pipeline.sameness.image import SHF_EXECINSTR, Image
from amdgpu_driver.pipeline.sameness.machine_code import stable_name
from amdgpu_driver.pipeline.sameness.tools import Tools

_ENTRY = re.compile(r"(?m)^(0x[0-9a-f]+): ( *)(?:DW_TAG_(\w+)|NULL|.* Unit: .*)$")
_ATTRIBUTE = re.compile(r"(?m)^ +DW_AT_(\w+)\t")
_REFERENCE = re.compile(r"\((0x[0-9a-f]{8})(?: \".*\")?\)", re.DOTALL)
_TABLE_OFFSET = re.compile(
    r"indexed \(0x\w+\) \w+ = 0x\w+:?|^\(0x\w{8}:?(?=\s*\n)|(?<=DW_OP_addr)x? 0x\w+|0x\w{8}(?=\) \")"
)
_ADDRESS = re.compile(r"(?<=[(\[])0x[0-9a-f]{16}|0x[0-9a-f]{16}(?=\)(?::|$|\)))", re.MULTILINE)
_FILE = re.compile(r'file_names\[ *(\d+)\]:\n +name: "(.*)"\n +dir_index: (\d+)')
_ROW = re.compile(r"(?m)^(0x[0-9a-f]{16}) +(\d+) +(\d+) +(\d+) (.*)$")
_UNIT_TRAITS = ("producer", "language", "name", "comp_dir")


@dataclass
class _Entry:
    offset: str
    tag: str
    attributes: dict[str, str]
    parent: "_Entry | None"
    children: list["_Entry"] = field(default_factory=list)

    def text(self, attribute: str) -> str:
        return self.attributes.get(attribute, "").removeprefix('("').removesuffix('")')


def users_source(image: Image, tools: Tools) -> Facts:
    entries, _, lines = tools.dump_dwarf(image.file.data).partition("\n.debug_line contents:\n")
    return {**_line_table(lines, image), **spell_out(_Entries(entries, tools).nodes())}


def _line_table(listing: str, image: Image) -> Facts:
    # In an object, each sequence's addresses count from the section that its relocation names.
    sections = (
        each.symbol.section for each in image.relocations if image.name(each.section) == ".debug_line"
    )
    bases = (image.start(each) for each in sections if each and image.sections[each].flags & SHF_EXECINSTR)
    rows: dict[tuple[int, str], list[str]] = defaultdict(list)
    for table in listing.split("debug_line[")[1:]:
        folders = dict(re.findall(r'include_directories\[ *(\d+)\] = "(.*)"', table))
        files = {
            key: os.path.join(folders.get(folder, ""), name) for key, name, folder in _FILE.findall(table)
        }
        base = None
        for address, line, column, file, flags in _ROW.findall(table):
            base = next(bases, 0) if base is None else base
            if "end_sequence" in flags:
                base = None
                continue
            function = image.function_at(base + int(address, 16))
            offset = base + int(address, 16) - function[0]
            rows[function].append(f"{files.get(file, file)}:{line}:{column} at +{offset:#x} {flags}")
    return spell_out(
        {
            key: Node(f"the line table of {stable_name(key[1])}", ["\n".join(text)])
            for key, text in rows.items()
        }
    )


def _parse(listing: str) -> Iterator[_Entry]:
    parents: list[_Entry] = []
    pieces = _ENTRY.split(listing)
    for offset, indent, tag, body in zip(*(pieces[first::4] for first in range(1, 5)), strict=True):
        if tag:
            del parents[len(indent) // 2 :]
            fields = _ATTRIBUTE.split(body)
            attributes = dict(zip(fields[1::2], map(str.strip, fields[2::2]), strict=True))
            entry = _Entry(offset, tag, attributes, parents[-1] if parents else None)
            if parents:
                parents[-1].children.append(entry)
            parents.append(entry)
            yield entry


class _Entries:
    def __init__(self, listing: str, tools: Tools) -> None:
        self.tools = tools
        self.entries = {entry.offset: entry for entry in _parse(listing)}

    def origin(self, entry: _Entry) -> _Entry | None:
        """The declaration or abstract instance that an entry completes."""
        link = entry.attributes.get("specification") or entry.attributes.get("abstract_origin") or ""
        reference = _REFERENCE.fullmatch(link)
        return self.entries.get(reference[1]) if reference else None

    def name(self, entry: _Entry) -> str:
        if origin := self.origin(entry):
            return self.name(origin)
        scope = entry.parent
        prefix = f"{self.name(scope)}::" if scope and scope.parent else ""
        return stable_name(entry.text("linkage_name")) or prefix + entry.text("name")

    def is_users(self, entry: _Entry) -> bool:
        if file := entry.text("decl_file"):
            return not self.tools.is_system_file(file)
        origin = self.origin(entry)
        return bool(origin and self.is_users(origin))

    def is_part_of_a_fact(self, entry: _Entry) -> bool:
        scope = entry.parent
        if scope is None or scope.parent is None or scope.tag == "namespace":
            return False
        return "low_pc" in scope.attributes or self.is_users(scope) or self.is_part_of_a_fact(scope)

    def parts(self, entry: _Entry, base: int = 0) -> list[Part]:
        """An entry and its children, with code addresses counted from the start of their function."""
        if entry.tag == "subprogram" and "low_pc" in entry.attributes:
            base = int(entry.attributes["low_pc"].strip("()").split()[0], 16)
        parts: list[Part] = [f"\n{entry.tag}"]
        for name, value in entry.attributes.items():
            reference = _REFERENCE.fullmatch(value)
            if (
                reference
                and reference[1] in self.entries
                and name not in ("byte_size", "const_value", "count")
            ):
                parts += [f" {name}=", Ref(reference[1])]
                continue
            if name in ("location", "ranges", "call_value") or name.endswith("_pc"):
                value = _ADDRESS.sub(
                    lambda found: hex(int(found[0], 16) - base), _TABLE_OFFSET.sub("", value)
                )
            parts.append(f" {name}={' '.join(value.split())}")
        # Member functions and nested types are added to a class as they are used.
        unordered = entry.tag in ("structure_type", "class_type", "union_type")
        later = []
        for child in entry.children:
            if unordered and child.tag not in ("member", "inheritance") and "template" not in child.tag:
                later.append(self.parts(child, base))
            else:
                parts += self.parts(child, base)
        return [*parts, AnyOrder(later), " end"]

    def nodes(self) -> dict[str, Node]:
        nodes = {}
        for offset, entry in self.entries.items():
            if entry.parent is None:
                traits = [f"{name}={entry.text(name)}\n" for name in _UNIT_TRAITS]
                nodes[offset] = Node("the debug information's unit", traits)
                continue
            has_code = entry.tag == "subprogram" and "low_pc" in entry.attributes
            compared = has_code or (self.is_users(entry) and not self.is_part_of_a_fact(entry))
            # Pointers, arrays and the like have neither a name nor a place, only a structure.
            inline = entry.tag == "base_type" or not (
                {"name", "decl_file"} & entry.attributes.keys() or has_code
            )
            inline = inline and not self.origin(entry)
            place = "" if inline or entry.text("name") else entry.attributes.get("decl_line", "")
            title = f"the debug entry of {entry.tag} {'' if inline else self.name(entry)}{place}"
            nodes[offset] = Node(title, self.parts(entry) if compared or inline else (), inline, compared)
        return nodes
