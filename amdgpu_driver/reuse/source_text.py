"""What a source file's text may depend on besides the files that clang lists as read.

The scan ignores conditions and errs towards finding too much, which can only cost a cache hit. It reads
megabytes of headers in every compile, so each pattern starts with a fixed word, or waits for one.
"""

import re
from typing import NamedTuple

_SPLICE = re.compile(rb"\\[ \t\f\v]*(?:\r\n?|\n)")
_TRIGRAPHS = ((b"??=", b"#"), (b"??/", b"\\"))
# Literals are kept, since they can hold what looks like the start of a comment. So is a digit separator.
_COMMENT = (
    rb"""(?s)(R"([^\s()\\]{0,16})\(.*?\)\2"|\b\d\w*(?:'\w+)+"""
    rb"""|"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*')|//[^\r\n]*|/\*.*?\*/"""
)
_OPERAND = rb'[ \t\f\v]*(?:<([^>\r\n\0]+)>|"([^"\r\n\0]+)"|([A-Za-z_/$\x80-\xff]))'
_INCLUDE = re.compile(rb"include(?:_next)?" + _OPERAND)
_QUESTION = rb'__has_(?:include(?:_next)?|embed)\s*\(\s*(?:<([^>\r\n\0]+)>|"([^"\r\n\0]+)")()'
# In a macro, the words between the angle brackets are parameters, or are expanded in turn.
_QUESTION_IN_MACRO = rb"define\s+\w+(\([^)]*\))?[^\r\n]*?__has_(?:include\w*|embed)\s*\(\s*<([^\r\n]*)"
# The operator named without being used: `#ifdef __has_include`, or a fallback definition.
_MENTION = rb"(?:\bdefined\s*\(?|#\s*(?:\w*ifn?def|define|undef))\s*__has_\w+"
# Whatever is left, down to a fragment that ## could complete.
_MAY_ASK = rb"__has(?:_inc|_embed|_?\s*(?:,|##)\s*_?inc)"
_CLOCK = rb"\b(?:__)?(?:DATE|TIME|TIMESTAMP)__\b|\b__(?:DATE|TIME|TIMESTAMP)\b"
# The assembler takes any letter case, and the directive may be spread over several string literals.
_ASSEMBLER_INPUT = re.compile(rb'\.(?i:i["\s]*n["\s]*c["\s]*(?:b["\s]*i["\s]*n\b|lude(?:\s|\\[tn])*\\?"))')
_FILE_DATE = rb'(?:GCC|clang)\s+dependency\s*\\?["<]'
_NOT_IN_NAMES = bytes(
    byte if chr(byte).isalnum() or byte in b"_$" or byte > 127 else 32 for byte in range(256)
)

READS_CLOCK = "uses __DATE__, __TIME__ or __TIMESTAMP__"

Operand = tuple[bytes, ...]  # an angled name, a quoted name or the first letter of a macro; two are empty


class Scan(NamedTuple):
    names: frozenset[bytes]  # every header name that it may look up
    nearby: frozenset[bytes]  # those that are tried beside the file first
    asked: frozenset[bytes]  # those in a __has_include, which need not exist
    asked_nearby: frozenset[bytes]  # the quoted ones among those, which a macro can carry elsewhere
    embedded: frozenset[bytes]  # those of them that #embed may look for, which has places of its own
    computes_names: bool  # has `#include MACRO`
    asks_in_macro: frozenset[bytes]  # the words of each `__has_include(<name>)` in a macro
    doubt: str  # what it does that no file's contents can pin down, in words
    assembler_input: bool  # has .incbin or .include, whose file no dependency list names


def scan(data: bytes) -> Scan:
    text = _logical_lines(data)
    embeds = _operands(re.compile(b"embed" + _OPERAND), text) if b"embed" in text else []
    imports = _operands(re.compile(b"import" + _OPERAND), text) if b"import" in text else []
    questions: list[Operand] = []
    in_macros: list[Operand] = []
    doubt = ""
    if re.search(_MAY_ASK, text):
        code = _without_comments(text)
        questions = re.findall(_QUESTION, text) + re.findall(_QUESTION, code)
        in_macros = re.findall(_QUESTION_IN_MACRO, code)
        embeds += questions if b"__has_embed" in code else []
        if re.search(rb"\b" + _MAY_ASK, re.sub(_MENTION, b"", re.sub(_QUESTION, b"", code))) or any(
            parameters for parameters, _ in in_macros
        ):
            doubt = "asks __has_include about a name that comes from a macro"
    if any(computed for _, _, computed in embeds):
        doubt = "embeds a file whose name comes from a macro"
    if b"dependency" in text and re.search(_FILE_DATE, text):
        doubt = "compares the dates of files (#pragma GCC dependency)"
    found = [*_operands(_INCLUDE, text), *imports, *embeds, *questions]
    return Scan(
        names=_named(found),
        nearby=_quoted(found),
        asked=_named(questions),
        asked_nearby=_quoted(questions),
        embedded=_quoted(embeds),
        computes_names=any(computed for _, _, computed in found),
        asks_in_macro=frozenset(
            identifiers(b" ".join(re.findall(rb"([^<>]*)>", b"<".join(n for _, n in in_macros))))
        ),
        doubt=doubt or (READS_CLOCK if _reads_clock(text) else ""),
        assembler_input=bool(_ASSEMBLER_INPUT.search(text)),
    )


def identifiers(text: bytes) -> set[bytes]:
    """Every word, those in comments and strings included."""
    return set(text.translate(_NOT_IN_NAMES).split())


def defines(data: bytes, names: frozenset[bytes]) -> bool:
    """Whether the text may make one of these a macro."""
    directive = rb"(?s)define(?:\s|/\*.*?\*/)+(?:%s)\b" % b"|".join(map(re.escape, sorted(names)))
    return re.search(directive, _logical_lines(data)) is not None


def _logical_lines(data: bytes) -> bytes:
    text = _SPLICE.sub(b"", data) if b"\\" in data else data
    if b"?" in data and re.search(rb"\?\?[=/]", data):  # whether trigraphs count depends on -std
        for trigraph, meaning in _TRIGRAPHS:
            data = data.replace(trigraph, meaning)
        text += b"\n" + _SPLICE.sub(b"", data)
    return text


def _without_comments(text: bytes) -> bytes:
    return re.sub(_COMMENT, lambda match: match[1] or b" ", text)


def _operands(directive: re.Pattern[bytes], text: bytes) -> list[Operand]:
    return [
        match.groups(b"")
        for match in directive.finditer(text)
        if match[3] is None or _starts_directive(text, match.start())
    ]


def _starts_directive(text: bytes, at: int) -> bool:
    """Tells `#include MACRO` from the word "include" in a sentence."""
    return text[text.rfind(b"\n", 0, at) + 1 : at].rstrip().endswith((b"#", b"%:", b"*/"))


def _named(operands: list[Operand]) -> frozenset[bytes]:
    return frozenset(angled or quoted for angled, quoted, _ in operands) - {b""}


def _quoted(operands: list[Operand]) -> frozenset[bytes]:
    return frozenset(quoted for _, quoted, _ in operands) - {b""}


def _reads_clock(text: bytes) -> bool:
    # `_CLOCK` starts with no fixed word, so it is tried only around those that it needs.
    words = (match.span() for word in (b"DATE", b"TIME") for match in re.finditer(word, text))
    is_near = any(re.search(_CLOCK, text[max(0, start - 3) : end + 8]) for start, end in words)
    return is_near and bool(re.search(_CLOCK, _without_comments(text)))
