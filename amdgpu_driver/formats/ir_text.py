"""The text of an LLVM module for AMD GPUs: what it was made for, and the edits that fit it to a target."""

import re
from collections.abc import Iterator

AMDGCN_TRIPLE = "amdgcn-amd-amdhsa"
SPIRV_TRIPLE = "spirv64-amd-amdhsa"
TRIPLE_LINE = r'(?m)^[ \t]*target\s+triple\s*=\s*"([^"\n]*)"'
_LAYOUT_LINE = r'(?m)^[ \t]*target\s+datalayout\s*=\s*"([^"\n]*)"'

# amdgcn's flat, global, local, constant and private address spaces, as clang numbers them for HIP's SPIR-V.
_SPIRV_SPACES = {"0": "4", "1": "1", "3": "3", "4": "1", "5": "0"}
SPACE_WITHOUT_SPIRV_FORM = r"addrspace\((?:[26-9]|\d\d+)\)"
_SPIRV_SCOPES = {"agent": "device", "wavefront": "subgroup"}
# These return a pointer into address space 4 whatever the triple is.
_FIXED_POINTER = r"@llvm\.amdgcn\.(?:dispatch|queue|implicitarg|kernarg\.segment)\.ptr\("


def triple(text: str) -> str:
    found = re.search(TRIPLE_LINE, text)
    return found[1] if found else ""


def is_open(name: str) -> bool:
    """Whether a triple leaves the machine unnamed, as a module from llvmlite's builder does."""
    return not name or name.startswith("unknown")


def is_hsa(name: str) -> bool:
    """Older producers leave the vendor out or add an environment, and newer ones write amdgpu9.42."""
    return name == "amdgcn" or bool(re.fullmatch(r"amd(?:gcn|gpu[\w.]*)-\w*-amdhsa(?:-\w*)?", name))


def processors_named(text: str) -> list[tuple[str, int]]:
    """Each processor that the module says it is for, with the offset at which it says so."""
    in_triple = re.finditer(r'(?m)^[ \t]*target\s+triple\s*=\s*"(amdgpu(\d+)\.(\w\w))-', text)
    in_attributes = outside_comments(r'"target-cpu"\s*=\s*"([^"]+)"', text)
    return [
        *((f"gfx{found[2]}{found[3]}", found.start(1)) for found in in_triple),
        *((found[1], found.start(1)) for found in in_attributes),
    ]


def outside_comments(pattern: str, text: str) -> Iterator[re.Match[str]]:
    for found in re.finditer(pattern, text):
        if ";" not in text[text.rfind("\n", 0, found.start()) + 1 : found.start()]:
            yield found


def layout(text: str) -> str:
    found = re.search(_LAYOUT_LINE, text)
    return found[1] if found else ""


def foreign_triple_message(name: str) -> str:
    return f"the module was made for '{name}'; make it for {AMDGCN_TRIPLE}"


def has_kernel(text: str, convention: str = "amdgpu_kernel") -> bool:
    return re.search(rf"(?m)^[ \t]*define\s[^@]*\b{convention}\b", text) is not None


def with_header(text: str, name: str, data_layout: str, source: str) -> str:
    """Every line keeps its number, so that any tool's messages point into the user's file."""
    text = re.sub(_LAYOUT_LINE, "", re.sub(TRIPLE_LINE, "", text))
    escaped = "".join(f"\\{byte:02X}" for byte in source.encode(errors="surrogateescape"))
    # A source_filename of the module's own comes later, and wins.
    return (
        f'source_filename = "{escaped}" target triple = "{name}" target datalayout = "{data_layout}" {text}'
    )


def with_private_allocas(text: str) -> str:
    """MLIR and llvmlite's builder put them in the flat address space, where this target has no stack."""

    def moved(found: re.Match[str]) -> str:
        private = _beside(found[2], "private")
        cast = f"addrspacecast ptr addrspace(5) {private} to ptr"
        return f"{found[1]}{private} = {found[3]}, addrspace(5) {found[2]} = {cast}"

    without_space = r"(?![^\n;]*, addrspace\()[^\n;]*?(?=\s*(?:, *!|;|$))"
    return re.sub(rf'(?m)^([ \t]*)(%"[^"\n]*"|%[-\w.$]+) *= *(alloca {without_space})', moved, text)


def for_spirv(text: str) -> str:
    """An amdgcn module, as LLVM prints it, in the form that clang gives HIP code for amdgcnspirv."""
    text = "\n".join(map(_line_for_spirv, text.split("\n")))
    # SPIR-V has no variables in its generic space: each becomes a global one, and is cast where it is used.
    flat = r'(?m)^(@(?!llvm\.)(?:[-\w.$]+|"[^"]*")) = ((?:(?!addrspace)\w+ )*?)(?=(?:global|constant) )'
    names = {found[1] for found in re.finditer(flat, text)}

    def used(found: re.Match[str]) -> str:
        is_use = found[0] in names and text[found.start() - 1] != "\n"
        return f"addrspacecast (ptr addrspace(1) {found[0]} to ptr addrspace(4))" if is_use else found[0]

    return re.sub(flat, r"\1 = \2addrspace(1) ", re.sub(r'@?"[^"\n]*"|@[-\w.$]+', used, text))


def _beside(name: str, ending: str) -> str:
    return '%"' + name.strip('%"') + f'.{ending}"'


def _line_for_spirv(line: str) -> str:
    if re.search(_FIXED_POINTER, line):
        call = re.fullmatch(r"  (%.+?) = ((?:tail )?call .*)", line)
        if call is None:
            return line
        generic = _beside(call[1], "generic")
        cast = f"addrspacecast ptr addrspace(4) {generic} to ptr addrspace(1)"
        return f"  {generic} = {call[2]}\n  {call[1]} = {cast}"
    line = re.sub(
        r'syncscope\("(\w+?)?-?(?:one-as)?"\)|"[^"]*"|[%@!$][-\w.$]+|;.*'
        r"|\bptr\b(?: addrspace\((\d+)\)|(?![-\w.$:]))|\baddrspace\((\d+)\)|\bamdgpu_kernel\b",
        _word_for_spirv,
        line,
    )
    # Global and constant memory have become one.
    return re.sub(r"addrspacecast( \(?ptr addrspace\(1\) [^,]*? to ptr addrspace\(1\))", r"bitcast\1", line)


def _word_for_spirv(found: re.Match[str]) -> str:
    word = found[0]
    if word.startswith("syncscope"):
        return f'syncscope("{_SPIRV_SCOPES.get(found[1], found[1] or "")}")'
    if word.startswith("ptr"):
        return f"ptr addrspace({_SPIRV_SPACES[found[2] or '0']})"
    if word.startswith("addrspace"):
        return f"addrspace({_SPIRV_SPACES[found[3]]})"
    return "spir_kernel" if word == "amdgpu_kernel" else word
