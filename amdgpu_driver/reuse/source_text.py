"""What a source file's text may depend on besides the files that clang lists as read.

The scan ignores conditions and errs towards finding too much, which can only cost a cache hit.
"""

import re
from typing import NamedTuple

_SPLICE = re.compile(rb"\\[ \t]*(?:\r\n?|\n)")
_COMMENT = re.compile(rb"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*(?s:.*?)\*/""")
_INCLUDE = re.compile(rb'include(?:_next)?[ \t]*(?:<([^>\n\0]+)>|"([^"\n\0]+)"|([A-Za-z_/]))')
_OTHER_DIRECTIVE = re.compile(rb'#[ \t]*(?:import|embed)[ \t]*(?:<([^>\n\0]+)>|"([^"\n\0]+)"|([A-Za-z_/]))')
_QUESTION = re.compile(rb'__has_(?:include(?:_next)?|embed)\s*\(\s*(?:<([^>\n\0]+)>|"([^"\n\0]+)")()')
# The operator named without being used: `#ifdef __has_include`, or a fallback definition.
_MENTION = re.compile(rb"(?:\bdefined\s*\(?|#\s*(?:\w*ifn?def|define|undef))\s*__has_\w+")
# Whatever is left, down to a fragment that ## could complete.
_HIDDEN_QUESTION = re.compile(rb"\b__has(?:_inc|_embed|_?\s*(?:,|##)\s*_?inc)")
_MAY_ASK = re.compile(rb"__has(?:_inc|_embed|_?\s*(?:,|##)\s*_?inc)")
_CLOCK = re.compile(rb"\b(?:__)?(?:DATE|TIME|TIMESTAMP)__\b|\b__(?:DATE|TIME|TIMESTAMP)\b")
_ASSEMBLER_INPUT = re.compile(rb'\.(?:incbin\b|include\s*\\?")')
_NOT_IN_NAMES = bytes(
    byte if chr(byte).isalnum() or byte in b"_$" or byte > 127 else 32 for byte in range(256)
)


class Scan(NamedTuple):
    names: frozenset[bytes]  # every header name that it may look up
    nearby: frozenset[bytes]  # those that are tried beside the file first
    asked_nearby: frozenset[bytes]  # those of them in a __has_include, which a macro can carry elsewhere
    computes_names: bool  # has `#include MACRO`
    hidden_question: bool  # asks __has_include about a name that only expansion reveals
    reads_clock: bool
    assembler_input: bool  # has .incbin or .include, whose file no dependency list names


def scan(data: bytes) -> Scan:
    text = _SPLICE.sub(b"", data)
    found = _OTHER_DIRECTIVE.findall(text) if b"import" in text or b"embed" in text else []
    for match in _INCLUDE.finditer(text):
        if match[3] is None or _starts_directive(text, match.start()):
            found.append(match.groups(b""))
    questions, hidden_question = [], False
    if b"__has" in text and _MAY_ASK.search(text):
        code = _COMMENT.sub(rb"\1 ", text)
        questions = _QUESTION.findall(text) + _QUESTION.findall(code)
        found += questions
        hidden_question = bool(_HIDDEN_QUESTION.search(_MENTION.sub(b"", _QUESTION.sub(b"", code))))
    return Scan(
        names=frozenset(angled or quoted for angled, quoted, _ in found) - {b""},
        nearby=frozenset(quoted for _, quoted, _ in found) - {b""},
        asked_nearby=frozenset(quoted for _, quoted, _ in questions) - {b""},
        computes_names=any(computed for _, _, computed in found),
        hidden_question=hidden_question,
        reads_clock=_reads_clock(text),
        assembler_input=b".inc" in text and bool(_ASSEMBLER_INPUT.search(text)),
    )


def identifiers(text: bytes) -> set[bytes]:
    """Every word, those in comments and strings included."""
    return set(text.translate(_NOT_IN_NAMES).split())


def _starts_directive(text: bytes, at: int) -> bool:
    """Tells `#include MACRO` from the word "include" in a sentence."""
    return text[max(0, at - 80) : at].rstrip(b" \t").endswith((b"#", b"%:", b"*/"))


def _reads_clock(text: bytes) -> bool:
    if b"DATE" not in text and b"TIME" not in text:
        return False
    # A raw string can hold what looks like the start of a comment.
    return bool(_CLOCK.search(text if b'R"' in text else _COMMENT.sub(rb"\1 ", text)))
