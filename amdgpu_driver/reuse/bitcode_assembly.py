"""Whether bitcode holds assembly that reads a file, which makes the bitcode alone no key for its code.

LLVM writes each letter of inline and module assembly as two 6-bit chunks, at any bit offset. Searching
for those takes far less time than reading the module.
"""

_STARTS = (b".inc", b".INC", b".Inc")  # of .incbin and .include
_BITS_OF_A_LETTER = 12


def reads_file(data: bytes) -> bool:
    """`data` may be a module, an archive of them, or anything else."""
    return b"BC\xc0\xde" in data and any(_holds(data, word, at) for word in _STARTS for at in range(8))


def _holds(data: bytes, word: bytes, offset: int) -> bool:
    letters = [letter & 31 | 32 | letter >> 5 << 6 for letter in word]  # 32 says that a chunk follows
    bits = sum(letter << _BITS_OF_A_LETTER * place for place, letter in enumerate(letters))
    width = len(word) * _BITS_OF_A_LETTER
    size = width // 8 + 1
    whole_bytes = (bits << offset).to_bytes(size, "little")[1:-1]
    at = 0
    while (at := data.find(whole_bytes, at + 1)) > 0:
        # The bits at either end count too: SPIR-V's embedded command line is full of "/inc".
        if int.from_bytes(data[at - 1 : at - 1 + size], "little") >> offset & (1 << width) - 1 == bits:
            return True
    return False
