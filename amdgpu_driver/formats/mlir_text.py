"""Parts lowered MLIR into GPU modules and host code. The text is mlir-opt's, so its layout is fixed."""

import re

_GPU_MODULE = re.compile(r'(?ms)^( *)gpu\.module @("[^"\n]*"|[\w$.]+)[^\n]*\{\n(.*?)^\1\}[^\n]*')


def gpu_modules(text: str) -> dict[str, str]:
    """Each one by name, as an ordinary module: mlir-translate skips over a gpu.module."""
    return {found[2].strip('"'): f"module {{\n{found[3]}}}\n" for found in _GPU_MODULE.finditer(text)}


def host_part(text: str) -> str:
    """In place of each GPU module's code, the program hands our runtime that module's name."""

    def stand_in(found: re.Match[str]) -> str:
        name = found[2].strip('"')
        return f'{found[1]}gpu.binary @{found[2]} [#gpu.object<#rocdl.target, bin = "{name}\\00">]'

    return _GPU_MODULE.sub(stand_in, text)
