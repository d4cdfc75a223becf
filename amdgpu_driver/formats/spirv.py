"""The kernels of a SPIR-V module.

After a header of five 32-bit words, each instruction's first word holds its length in words (high half)
and its opcode (low half).
"""

import array

from amdgpu_driver.formats.reading import Bytes, corrupt, text

_HEADER_WORDS = 5
_OP_MEMORY_MODEL, _OP_ENTRY_POINT, _OP_FUNCTION, _OP_FUNCTION_END = 14, 15, 54, 56


def kernel_symbols(module: Bytes) -> list[str]:
    if len(module) % 4:
        raise corrupt(f"the SPIR-V module has {len(module)} bytes, no whole number of words")
    words = array.array("I", bytes(module))
    names, complete = [], False
    position = _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        if not 0 < length <= len(words) - position:
            raise corrupt(f"the SPIR-V instruction at word {position} claims {length} words")
        if opcode == _OP_ENTRY_POINT:  # execution model, function, name
            names.append(text(words[position + 3 : position + length].tobytes().partition(b"\0")[0]))
        if opcode in (_OP_MEMORY_MODEL, _OP_ENTRY_POINT, _OP_FUNCTION, _OP_FUNCTION_END):
            complete = opcode in (_OP_MEMORY_MODEL, _OP_FUNCTION_END)
        position += length
    if not complete:
        raise corrupt("the SPIR-V module is truncated")
    return names
