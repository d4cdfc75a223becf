"""Cuts a preprocessed HIP header into declarations, and finds where names are used.

A declaration gets a name only if it is of a kind that has no effect on a unit which never says that
name. Whatever is not understood stays nameless, and then counts for every unit.
"""

import functools
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from amdgpu_driver.reuse import source_text

_STRUCTURE = re.compile(rb"""(?m)"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|^#.*|[{}();]""")
_STRING = re.compile(rb"""'\\?"'|"(?:\\.|[^"\\\n])*\"""")
_SEMICOLON = re.compile(rb"\s*;")
_OPENS_SCOPE = rb'(?:(?P<inline>inline\s+)?namespace\b\s*(?P<name>\w*)[\w\s:]*|extern\s*"C(?:\+\+)?"\s*)\{'

# These read a head that `_flatten` has made.
_CLASS = rb"(?s)(?:struct|class|union)\s+(\w+)\s*@?\s*(?::[^:].*|;)?"
_ALIAS = rb"using\s+(\w+)\s*=[^;]*;|typedef\s[\w\s:@*&]*\b(\w+)\s*;"
_CONSTANT = rb"(?:static\s+)?(?:inline\s+)?constexpr\s[\w\s:@]*\b(\w+)\s*=[^,]*;"
_FUNCTION = rb'[\w\s:@*&"]*?[\s*&@](?:(\w+)@?::)?(\w+)\s*@?\s*%[\w\s%]*(?:->[\w\s:@%*&]+)?;?'

_BEFORE_PARAMETERS = rb"\b(\w++)\s*\(\s*(?:\)|(?:void|const|unsigned|int|long|float|double)[\s*)]|\w+\s+\w)"
_IS_ALWAYS_EMITTED = rb"\b(?:__)?(?:used|retain|constructor|destructor|global|alias|ifunc|operator)(?:__)?\b"
_IS_DEVICE_DATA = rb"\b(?:device|constant|managed|shared)\b"
# The language calls these without the program naming them.
_CALLED_IMPLICITLY = frozenset(
    b"begin end get main malloc free printf vprintf tuple_size tuple_element".split()
)

# What stands before a word that is a member's name, or a new name being declared. An arrow after a
# bracket, a space or a keyword may start a trailing return type instead.
_BEFORE_MEMBER = re.compile(
    rb"(?:(?<!\.)\.|\w(?<!const)(?<!except)(?<!mutable)(?<!volatile)(?<!expr)(?<!eval)(?<!static)->)\s*\Z"
)
_BEFORE_NEW_NAME = re.compile(rb"[;{\n]\s*(?:int|unsigned|bool|float|double|size_t)\s+\Z")
_BEFORE_SYSTEM_DECLARATION = re.compile(rb"\n\s*(?:using\s+(?:std)?::|extern\s+\w+\s+)\Z")
_NAMES_A_SYMBOL = frozenset(
    form % word for form in (b"%s", b"__%s", b"__%s__") for word in (b"asm", b"alias", b"weakref", b"ifunc")
)
_SYMBOL_NAME = re.compile(rb'(?:asm|alias|weakref|ifunc)_*\s*\(\s*((?:"[^"\n]*"\s*)+)')


class Declaration(NamedTuple):
    names: tuple[bytes, ...]  # empty when it counts for every unit
    line: int
    text: bytes
    # The outermost named namespace around it. Code outside must say that name to reach it.
    scope: bytes = b""

    def names_for_users(self) -> tuple[bytes, ...]:
        if not (self.scope and self.names):
            return self.names
        return (self.scope, *(self.scope + b"::" + name for name in self.names))


def split(text: bytes) -> Iterator[Declaration]:
    scopes: list[bytes] = []
    for line, piece, head in _pieces(text):
        scope = next(filter(None, scopes), b"")
        if opening := re.fullmatch(_OPENS_SCOPE, piece):
            scopes.append(b"" if opening["inline"] else opening["name"] or b"")
            # Opening a namespace uses nothing, not even its own name.
            yield Declaration((), line, piece.replace(b" ", b"_"))
            continue
        if piece == b"}" and scopes:
            scopes.pop()
        yield Declaration(_names(head, piece) if head else (), line, piece, scope)


def _pieces(text: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The line, the text and the part before the body of each; the last is empty for what is no declaration.

    When in doubt a declaration is ended early: two taken for one would hide the second's name.
    """
    start = depth = 0
    line = 1
    head_end = None  # where the declaration's first brace outside parentheses stands
    for token in _STRUCTURE.finditer(text):
        mark, end = token[0][:1], token.end()
        if end <= start:
            continue
        if mark == b"{" and depth == 0 and re.fullmatch(_OPENS_SCOPE, text[start:end].lstrip()):
            is_declaration = False
        elif mark in b"({":
            head_end = token.start() if head_end is None and depth == 0 and mark == b"{" else head_end
            depth += 1
            continue
        elif mark in b")}" and depth:
            depth -= 1
            if depth or mark == b")":
                continue
            semicolon = _SEMICOLON.match(text, end)
            end, is_declaration = semicolon.end() if semicolon else end, True
        elif depth == 0 and mark in b";#)}":
            is_declaration = mark == b";"
        else:
            continue
        piece = text[start:end]
        body = piece.lstrip()
        head = text[start : head_end or end].strip() if is_declaration else b""
        yield line + piece.count(b"\n", 0, len(piece) - len(body)), body, head
        line += piece.count(b"\n")
        start, head_end = end, None
    if text[start:].strip():
        yield line, text[start:], b""


@functools.cache  # most declarations are the same in every target's text
def _names(head: bytes, whole: bytes) -> tuple[bytes, ...]:
    """`head` is the declaration up to its body."""
    if re.search(_IS_ALWAYS_EMITTED, head) or re.search(rb"\(\((?:__)?(?:used|retain)", whole):
        return ()
    is_template = re.match(rb"template\s*<\s*[^\s>]", head) is not None
    bare = re.sub(rb"\Atemplate\s*@", b"", _flatten(head)).strip()
    has_body = not head.endswith(b";")
    if match := re.fullmatch(_CLASS, bare):
        is_inert = whole.endswith(b";")
    elif match := re.fullmatch(_ALIAS, bare):
        is_inert = True
    elif match := re.fullmatch(_CONSTANT, bare):
        is_local = bare.startswith(b"static") or not re.search(_IS_DEVICE_DATA, head)
        is_inert = is_local and b"managed" not in head
    elif (match := re.fullmatch(_FUNCTION, bare)) and has_body:
        is_inert = is_template or bool(re.search(rb"\b(?:inline|static|constexpr)\b", bare))
    elif match:
        # `T name(x);` could define a variable, so a prototype must have something that no value has.
        is_inert = is_template or match[2] in re.findall(_BEFORE_PARAMETERS, head)
    else:
        return ()
    names = tuple(name for name in match.groups() if name)
    return names if is_inert and _CALLED_IMPLICITLY.isdisjoint(names) else ()


def _flatten(head: bytes) -> bytes:
    """Without attributes, with `%` for each pair of parentheses and `@` for each pair of angle brackets."""
    count = 1
    while count:
        head, count = re.subn(rb"\([^()]*\)", b"%", head)
    head = re.sub(rb"__attribute(?:__)?\s*%|\[\[[^\]]*\]\]", b" ", head)
    count = 1
    while count:
        head, count = re.subn(rb"<[^<>]*>", b"@", head)
    return head


def used(
    text: bytes, names: Collection[bytes], words: set[bytes] | None = None, *, is_system: bool = False
) -> set[bytes]:
    """Those of `names` that the text may use. `words` is its identifiers, where they are at hand."""
    words = source_text.identifiers(text) if words is None else words
    present = words.intersection(names)
    by_symbol = set() if words.isdisjoint(_NAMES_A_SYMBOL) else _named_by_symbol(text, names)
    if present and b'R"' not in text:
        text = _STRING.sub(b'""', text)
    return by_symbol | {name for name in present if _is_used(text, name, is_system)}


def _named_by_symbol(text: bytes, names: Collection[bytes]) -> set[bytes]:
    """`asm("_Z6__smidv")` reaches a function without saying its name as a word."""
    symbols = [symbol.translate(None, b'" \n') for symbol in _SYMBOL_NAME.findall(text)]
    mangled = b" ".join(symbols)
    return {name for name in names if name in symbols or b"%d%s" % (len(name), name) in mangled}


def _is_used(text: bytes, name: bytes, is_system: bool) -> bool:
    at = -1
    while (at := text.find(name, at + 1)) >= 0:
        end = at + len(name)
        before, after = text[max(0, at - 120) : at], text[end : end + 1]
        if _is_word_letter(before[-1:]) or _is_word_letter(after) or _BEFORE_MEMBER.search(before[-24:]):
            continue
        if after == b";" and _BEFORE_NEW_NAME.search(before):
            continue
        if is_system and _BEFORE_SYSTEM_DECLARATION.search(before):
            continue  # the C library's own clock(), and <ctime> passing it on to std
        return True
    return False


def _is_word_letter(letter: bytes) -> bool:
    return letter.isalnum() or letter == b"_"
