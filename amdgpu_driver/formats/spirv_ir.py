"""Edits to LLVM IR text that make it ready for translation to SPIR-V."""

import re

_COMMAND_LINE = re.compile(rb'(?m)^(@llvm\.cmdline[\w.]* = [^\[\n]*)\[\d+ x i8\] c"([^"\n]*)"')
# The runtime replays only optimisation, math and a few code flags from the embedded command line.
_REPLAYED = re.compile(rb"-(?!main-file-name|fcuda-include)(?:cc1|[Ofm][\w-]*(?:=[\w,.-]*)?)")
_WITH_VALUE = (
    b"-triple",
    b"-mllvm",
    b"-mrelocation-model",
    b"-ferror-limit",
    b"-fbracket-depth",
    b"-mthread-model",
)


def with_visible_declarations(text: bytes) -> bytes:
    """LLVM 22's SPIR-V back end crashes on a call to a hidden declaration, such as any device library's."""
    return re.sub(rb"(?m)^(declare (?:![\w.]+ !\d+ )*(?:extern_weak )?)hidden ", rb"\1", text)


def with_command_line_free_of_paths(text: bytes) -> bytes:
    """The module then does not depend on where the cache, the temporary folder or the headers are."""

    def cleaned(match: re.Match[bytes]) -> bytes:
        kept: list[bytes] = []
        words = iter(match[2].split(b"\\00"))
        for word in words:
            if word in _WITH_VALUE:
                value = next(words, b"")
                kept += [word, value] * (b"\\" not in value)
            elif _REPLAYED.fullmatch(word) and not re.search(
                rb"-dir=|-map=|diagnostics|message-length", word
            ):
                kept.append(word)
        size = sum(len(word) + 1 for word in kept)
        return b'%s[%d x i8] c"%s"' % (match[1], size, b"".join(word + b"\\00" for word in kept))

    return _COMMAND_LINE.sub(cleaned, text)
