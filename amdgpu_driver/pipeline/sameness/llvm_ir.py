"""Facts about a module of LLVM IR text: each definition, free of the numbers that depend on their order."""

import os
import re
from collections.abc import Callable

from amdgpu_driver.pipeline.sameness.facts import AnyOrder, Facts, Node, Part, Ref, spell_out

_NAME = r'(?:[-\w$.]+|"[^"]*")'
_TOKEN = re.compile(rf'([@%]{_NAME}|[!#]\d+)|"[^"]*"')
_STRING_OR_COMMENT = re.compile(r'("[^"]*")| *;.*')
_DEFINITION = re.compile(rf"(?:attributes )?([@%$!#]{_NAME}) = |(?:define|declare) [^@]*(@{_NAME})")
_NUMBER = re.compile(r'\.\d+(?="?$)|(?<=^[@%!#])\d+$')
_UNIT_LISTS = re.compile(r"(?:enums|retainedTypes|globals|imports): (![0-9]+)")
_COMPOSITES = ("!DICompositeType", "distinct !DICompositeType")


def definitions(module: bytes, is_system_file: Callable[[str], bool]) -> Facts:
    texts = _split(module.decode("latin-1"))
    # Namesakes are told apart by a number, and which of them goes without one depends on their order too.
    numbered = {name for key in texts if _NUMBER.search(key) for name in (key, _NUMBER.sub("", key))}

    def parts(text: str) -> list[Part]:
        found: list[Part] = []
        position = 0
        for token in _TOKEN.finditer(text):
            if token[1] in texts:
                found += [text[position : token.start()], Ref(token[1])]
                position = token.end()
        return [*found, text[position:]]

    def is_system(key: str) -> bool:
        text = texts.get(key, "")
        if link := re.search(r"\b(?:file|var): (!\d+)", text):
            return is_system(link[1])
        path = re.search(r'DIFile\(filename: "(.*?)", directory: "(.*?)"', text)
        return bool(path and is_system_file(os.path.join(path[2], path[1])))

    nodes = {}
    for key, text in texts.items():
        if key in ("@llvm.used", "@llvm.compiler.used"):
            members = text.partition("] [")[2].rpartition("]")[0].split(", ")
            nodes[key] = Node(key, [AnyOrder([parts(member) for member in members])])
        elif text.startswith("distinct !DICompileUnit"):
            # A precompiled header leaves out what the toolchain's headers declare and the file never uses.
            members = [
                each for name in _UNIT_LISTS.findall(text) for each in re.findall(r"!\d+", texts[name])
            ]
            listed = AnyOrder([[Ref(member)] for member in members if not is_system(member)])
            unit = re.sub(f", {_UNIT_LISTS.pattern}", "", text)
            nodes[key] = Node("the debug information's unit", [*parts(unit), "\n", listed])
        elif text.startswith(_COMPOSITES) and (identifier := re.search(r'identifier: "(.*?)"', text)):
            nodes[key] = Node(f"the debug type {identifier[1]}", parts(text), compared=not is_system(key))
        else:
            inline = key in numbered or key.startswith("%") or text.startswith("private ")
            compared = not inline or key.startswith("@")
            nodes[key] = Node(_NUMBER.sub("", key), parts(text), inline, compared)
    return spell_out(nodes)


def _split(module: str) -> dict[str, str]:
    """Each top-level name and its text. Lines that define no name are kept, in order, under one."""
    texts: dict[str, list[str]] = {}
    function = None
    for line in module.split("\n"):
        if ";" in line:
            line = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", line)
        # These hold offsets into clang's table of loaded files, for diagnostics alone.
        line = re.sub(r", !srcloc !\d+", "", line) if "!srcloc" in line else line
        if not line or line.lstrip().startswith("uselistorder"):
            continue
        if function is not None:
            function.append(line)
            function = None if line == "}" else function
        elif found := _DEFINITION.match(line):
            texts[found[1] or found[2]] = lines = [line[found.end() :] if found[1] else line]
            function = lines if line.startswith("define ") else None
        else:
            texts.setdefault("the module's header", []).append(line)
    return {key: "\n".join(lines) for key, lines in texts.items()}
