"""Whether bitcode holds assembly that reads a file, which makes the bitcode alone no key for its code.

LLVM writes each letter of inline and module assembly as two 6-bit chunks, at any bit offset. Searching
for those takes far less time than reading the module.
"""

import functools

_STARTS = (b".inc", b".INC", b".Inc")  # of .incbin and .include
_BITS_OF_A_LETTER = 12


def reads_file(data: bytes) -> bool:
    """`data` may be a module, an archive of them, or anything else."""
    return b"BC\xc0\xde" in data and any(pattern in data for pattern in _patterns())


@functools.cache
def _patterns() -> list[bytes]:
    """For each offset, the bytes that lie wholly inside the word."""
    patterns = []
    for word in _STARTS:
        letters = [letter & 31 | 32 | letter >> 5 << 6 for letter in word]  # 32 says that a chunk follows
        bits = sum(letter << _BITS_OF_A_LETTER * place for place, letter in enumerate(letters))
        size = len(word) * _BITS_OF_A_LETTER // 8
        patterns += [(bits << offset).to_bytes(size + 1, "little")[1:size] for offset in range(8)]
    return patterns
