"""Changes string attributes in LLVM bitcode, and nothing else.

A round trip through an LLVM library would lose the order of use lists, on which the optimiser's output
depends. Here the attribute block is encoded again and the offsets that it moves are put right, which gives
the bytes that LLVM's own writer would. The layout is that of llvm.org/docs/BitCodeFormat.html.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amdgpu_driver.formats.reading import FormatError

_MAGIC = b"BC\xc0\xde"
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _PLAIN_RECORD = range(4)
_LITERAL, _FIXED, _VBR, _ARRAY, _CHAR6 = range(5)
_MODULE, _ATTRIBUTE_GROUPS, _SYMBOL_TABLE = 8, 10, 14
_SYMBOL_TABLE_OFFSET, _FUNCTION_ENTRY = 13, 3
_STRING_ATTRIBUTE = 4
_VERSION, _TRIPLE, _COMDAT = 1, 2, 12


class _Block(NamedTuple):
    id: int
    width: int  # of the IDs that start its items
    start: int  # in bytes, just after the word that holds its length
    end: int


class _Record(NamedTuple):
    code: int
    operands: list[int]
    last_at: int  # the bit at which the last operand starts
    end: int


class Module:
    """One module, read far enough to be written again with other attribute values."""

    def __init__(self, data: bytes) -> None:
        if not data.startswith(_MAGIC):
            raise FormatError("it is not LLVM bitcode")
        self._data = data
        try:
            self._module = _first_block(_Block(-1, 2, len(_MAGIC), len(data)), _MODULE, data)
            items = _items(data, self._module)
            self._groups = next(i for i in items if isinstance(i, _Block) and i.id == _ATTRIBUTE_GROUPS)
            self._offset = next(i for i in items if isinstance(i, _Record) and i.code == _SYMBOL_TABLE_OFFSET)
            # Offsets count words from the magic number.
            rest = self._module._replace(start=self._offset.operands[0] * 4)
            self._symbols = _first_block(rest, _SYMBOL_TABLE, data)
            self._records = [item for item in _items(data, self._groups) if isinstance(item, _Record)]
            self._functions = [item for item in _items(data, self._symbols) if isinstance(item, _Record)]
        except (StopIteration, IndexError):
            raise FormatError("the bitcode is not laid out as LLVM's writer does it") from None
        if any(entry.code != _FUNCTION_ENTRY for entry in self._functions):
            raise FormatError("the bitcode's symbol table holds more than function offsets")

    def with_attributes(self, old: Mapping[str, str], new: Mapping[str, str]) -> bytes:
        """Each attribute named in `old` must have that value wherever it appears."""
        data, groups, symbols = self._data, self._groups, self._symbols
        bits = []
        for record in self._records:
            operands = _replaced("".join(map(_letter, record.operands)), old, new, record.operands)
            bits.append(_fixed(_PLAIN_RECORD, groups.width) + _vbr(record.code, 6) + _vbr(len(operands), 6))
            bits += map(_operand, operands)
        group_block = _closed("".join(bits), groups.width)
        shift = (len(group_block) - 4 - (groups.end - groups.start)) // 4

        table, at, bits = _bits(data[symbols.start : symbols.end]), 0, []
        for entry in self._functions:
            bits += table[at : entry.last_at - symbols.start * 8], _vbr(entry.operands[-1] + shift, 8)
            at = entry.end - symbols.start * 8
        symbol_block = (
            _closed("".join(bits), symbols.width) if bits else data[symbols.start - 4 : symbols.end]
        )

        first = self._offset.last_at // 8
        field = int.from_bytes(data[first : first + 5], "little") + (shift << self._offset.last_at % 8)
        body = b"".join(
            [
                data[self._module.start : groups.start - 4],
                group_block,
                data[groups.end : first],
                field.to_bytes(5, "little"),
                data[first + 5 : symbols.start - 4],
                symbol_block,
                data[symbols.end : self._module.end],
            ]
        )
        return data[: self._module.start - 4] + _with_length(body) + data[self._module.end :]


def triple(data: bytes) -> str:
    """The first module's target triple; empty when it names none."""
    try:
        module = _first_block(_Block(-1, 2, len(_MAGIC), len(data)), _MODULE, data)
        records = (item for item in _items(data, module) if isinstance(item, _Record))
        first = next(record for record in records if record.code not in (_VERSION, _COMDAT))
    except (StopIteration, IndexError):
        raise FormatError("the bitcode is not laid out as LLVM's writer does it") from None
    return "".join(map(_letter, first.operands)) if first.code == _TRIPLE else ""


def _letter(operand: int) -> str:
    return chr(min(operand, 255))


def _replaced(letters: str, old: Mapping[str, str], new: Mapping[str, str], operands: list[int]) -> list[int]:
    """`letters` has one character for each operand. A string attribute is its kind, key, 0, value, 0."""
    starts = {name: letters.find(f"{chr(_STRING_ATTRIBUTE)}{name}\0") for name in old}
    result = list(operands)
    for name in sorted((name for name in old if starts[name] >= 0), key=starts.__getitem__, reverse=True):
        start = starts[name] + len(name) + 2
        end = letters.index("\0", start)
        if letters[start:end] != old[name]:
            raise FormatError(f"a function has its own {name}")
        result[start:end] = new[name].encode()
    return result


def _first_block(parent: _Block, block_id: int, data: bytes) -> _Block:
    return next(item for item in _items(data, parent) if isinstance(item, _Block) and item.id == block_id)


def _items(data: bytes, block: _Block) -> Iterator[_Block | _Record]:
    reader = _Reader(data, block.start * 8)
    abbreviations: list[list[tuple[int, int]]] = []
    while reader.at < block.end * 8 and (kind := reader.fixed(block.width)) != _END_BLOCK:
        if kind == _ENTER_BLOCK:
            block_id, width = reader.vbr(8), reader.vbr(4)
            start = (reader.at + 31) // 32 * 4 + 4
            end = start + int.from_bytes(data[start - 4 : start], "little") * 4
            reader.at = end * 8
            yield _Block(block_id, width, start, end)
        elif kind == _DEFINE_ABBREVIATION:
            abbreviations.append([reader.encoding() for _ in range(reader.vbr(5))])
        elif kind == _PLAIN_RECORD:
            code, count = reader.vbr(6), reader.vbr(6)
            yield _Record(code, reader.vbr6_run(count), 0, reader.at)
        else:
            # The symbol table's first IDs belong to abbreviations that only functions' own tables use.
            yield reader.abbreviated(abbreviations[-1 if block.id == _SYMBOL_TABLE else kind - 4])


class _Reader:
    def __init__(self, data: bytes, at: int) -> None:
        self._data, self.at = data, at

    def fixed(self, width: int) -> int:
        at = self.at
        self.at = at + width
        return int.from_bytes(self._data[at >> 3 : (at >> 3) + 5], "little") >> (at & 7) & (1 << width) - 1

    def vbr(self, width: int) -> int:
        value = shift = 0
        more = 1 << width - 1
        while (chunk := self.fixed(width)) & more:
            value |= (chunk ^ more) << shift
            shift += width - 1
        return value | chunk << shift

    def vbr6_run(self, count: int) -> list[int]:
        """`count` times `vbr(6)`, reading many at once: attribute strings are thousands of these."""
        values: list[int] = []
        value = shift = 0
        while len(values) < count:
            window = int.from_bytes(self._data[self.at >> 3 : (self.at >> 3) + 25], "little") >> (self.at & 7)
            for used in range(6, 193, 6):
                chunk, window = window & 63, window >> 6
                if chunk & 32:
                    value, shift = value | (chunk & 31) << shift, shift + 5
                    continue
                values.append(value | chunk << shift)
                value = shift = 0
                if len(values) == count:
                    self.at += used
                    return values
            self.at += 192
        return values

    def encoding(self) -> tuple[int, int]:
        if self.fixed(1):
            return _LITERAL, self.vbr(8)
        kind = self.fixed(3)
        return kind, self.vbr(5) if kind in (_FIXED, _VBR) else 6

    def abbreviated(self, encodings: list[tuple[int, int]]) -> _Record:
        values, last_at = [], 0
        for index, (kind, size) in enumerate(encodings):
            last_at = self.at
            if kind == _ARRAY:
                values += [self._scalar(*encodings[index + 1]) for _ in range(self.vbr(6))]
                break
            values.append(self._scalar(kind, size))
        return _Record(values[0], values[1:], last_at, self.at)

    def _scalar(self, kind: int, size: int) -> int:
        if kind not in (_LITERAL, _FIXED, _VBR, _CHAR6):
            raise FormatError("the bitcode has a blob where none is expected")
        return size if kind == _LITERAL else self.vbr(size) if kind == _VBR else self.fixed(size)


# Bits are written as text, first bit first.


def _fixed(value: int, width: int) -> str:
    return format(value, f"0{width}b")[::-1]


def _vbr(value: int, width: int) -> str:
    more = 1 << width - 1
    return (
        _fixed(value, width)
        if value < more
        else _fixed(value % more | more, width) + _vbr(value // more, width)
    )


@functools.cache
def _operand(value: int) -> str:
    return _vbr(value, 6)


def _bits(data: bytes) -> str:
    return _fixed(int.from_bytes(data, "little"), len(data) * 8)


def _closed(bits: str, width: int) -> bytes:
    """A block's length and contents, from its items."""
    words = (len(bits) + width + 31) // 32
    return _with_length(int(bits[::-1] or "0", 2).to_bytes(words * 4, "little"))


def _with_length(body: bytes) -> bytes:
    return (len(body) // 4).to_bytes(4, "little") + body
