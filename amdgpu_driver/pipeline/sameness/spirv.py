"""Facts about a SPIR-V module: each function and variable, free of the IDs that depend on their order."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator

from amdgpu_driver.formats.reading import corrupt
from amdgpu_driver.pipeline.sameness.facts import AnyOrder, Facts, Node, Part, Ref, spell_out

NAME, ENTRY_POINT, TYPE_INT, TYPE_FORWARD_POINTER, FUNCTION, FUNCTION_END = 5, 15, 21, 39, 54, 56
VARIABLE, DECORATE, SWITCH = 59, 71, 251
# Instructions that say something about the ID in their first operand: names, modes and decorations.
_ANNOTATIONS = (NAME, 6, 16, TYPE_FORWARD_POINTER, DECORATE, 72, 331, 332, 5632, 5633)
_DECORATIONS_WITH_IDS = (5914, 5915)
_HEADER_WORDS = 5

# Operands by opcode: r the result, i another ID, l a literal; the last letter repeats. Any other opcode has a
# type, a result and IDs. A literal taken for an ID can only make the comparison stricter.
_OPERANDS = {
    "l": (2, 4, 10, 14, 17, 330),
    "il": (NAME, 6, 8, 16, TYPE_FORWARD_POINTER, DECORATE, 72, 247, 256, 257, 5632, 5633),
    "ili": (331, 332),
    "llil": (3,),
    "i": (224, 225, 228, 249, 254, 319, 5630, 6090, 6091, 6092),
    "iil": (63, 246),
    "iiil": (64, 250),
    "iilli": (62,),
    "rl": (7, 11, TYPE_INT, 22, 31, 38, 4417, 5609),
    "ri": (19, 20, 26, 27, 28, 29, 30, 33, 34, 35, 36, 37, 248, 5911, 5912, 5913),
    "ril": (23, 24, 25),
    "rli": (32,),
    "irl": (43, 45, 50),
    "irli": (52, FUNCTION, VARIABLE, 4418),
    "iril": (81, 123),
    "irili": (12,),
    "irilli": (61,),
    "iriil": (79, 82, 5610),
}
_LAYOUTS = {opcode: layout for layout, opcodes in _OPERANDS.items() for opcode in opcodes}


def _instructions(module: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    words = struct.unpack_from(f"<{len(module) // 4}I", module)
    position = _HEADER_WORDS
    while position < len(words):
        count, opcode = divmod(words[position], 1 << 16)
        if not 0 < count <= len(words) - position:
            raise corrupt(f"the SPIR-V instruction at word {position} claims {count} words")
        yield opcode, words[position + 1 : position + count]
        position += count


def _string(words: tuple[int, ...]) -> str:
    return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode("latin-1")


def definitions(module: bytes) -> Facts:
    bodies: dict[int, list[Part]] = {}
    annotations: dict[int, list[list[Part]]] = defaultdict(list)
    names: dict[int, str] = {}
    wide = set()  # 64-bit integer types and values, whose switch cases take two words
    top_level: list[list[Part]] = []
    symbols = set()
    function = None
    for opcode, words in _instructions(module):
        layout = _LAYOUTS.get(opcode, "iri")
        if opcode == SWITCH:
            layout = "ii" + ("lli" if words[0] in wide else "li") * len(words)
        elif opcode == DECORATE and words[1] in _DECORATIONS_WITH_IDS:
            layout = "ili"
        kinds = layout.ljust(len(words), layout[-1])[: len(words)]
        parts: list[Part] = [f"op{opcode}"]
        for kind, word in zip(kinds, words, strict=True):
            parts += [] if kind == "r" else [f" {word}"] if kind == "l" else [" ", Ref(word)]

        if opcode == NAME:
            names[words[0]] = _string(words[1:])
        elif opcode == ENTRY_POINT:
            name = _string(words[2:])
            interface = AnyOrder([[Ref(word)] for word in words[3 + len(name) // 4 :]])
            top_level.append([f"entry point {name} model {words[0]} ", Ref(words[1]), interface])
        elif opcode in _ANNOTATIONS:
            annotations[words[0]].append([parts[0], *parts[3:]])
        elif "r" in kinds:
            result = words[kinds.index("r")]
            bodies[result] = parts
            if words[0] in wide or (opcode == TYPE_INT and words[1] == 64):
                wide.add(result)
            if function is not None:
                function += ["\n", Ref(result)]
            elif opcode in (FUNCTION, VARIABLE):
                symbols.add(result)
                function = parts if opcode == FUNCTION else None
        elif function is not None:
            function += ["\n", *parts]
            function = None if opcode == FUNCTION_END else function
        else:
            top_level.append(parts)

    stems = {key: re.sub(r"(\.\d+)+$|(?<=^__unnamed_)\d+$", "", name) for key, name in names.items()}
    numbered = {stem for key, stem in stems.items() if stem != names[key]}
    nodes = {0: Node("the module's header", [module[:12].hex(), AnyOrder(top_level)])}
    for key, parts in bodies.items():
        name = stems.get(key, "")
        inline = key not in symbols or not name or name in numbered
        nodes[key] = Node(name, [*parts, " ", AnyOrder(annotations.get(key, ()))], inline, key in symbols)
    return spell_out(nodes)
