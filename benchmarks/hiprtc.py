"""AMD's run-time compiler, through its C interface. It needs no GPU when it is told the target."""

import ctypes


class HipRtc:
    def __init__(self, runtime_folder: str) -> None:
        self._library = ctypes.CDLL(f"{runtime_folder}/libhiprtc.so")

    def compile(self, source: str, target: str, expressions: tuple[str, ...] = ()) -> tuple[bytes, list[str]]:
        """The code object, and the lowered names."""
        library, program = self._library, ctypes.c_void_p()
        library.hiprtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.hip", 0, None, None)
        for expression in expressions:
            library.hiprtcAddNameExpression(program, expression.encode())
        flags = (ctypes.c_char_p * 1)(f"--offload-arch={target}".encode())
        if library.hiprtcCompileProgram(program, 1, flags):
            raise RuntimeError(self._fetch(program, "ProgramLog").decode())
        names = []
        for expression in expressions:
            name = ctypes.c_char_p()
            library.hiprtcGetLoweredName(program, expression.encode(), ctypes.byref(name))
            names.append(name.value.decode())
        code = self._fetch(program, "Code")
        library.hiprtcDestroyProgram(ctypes.byref(program))
        return code, names

    def _fetch(self, program: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(self._library, f"hiprtcGet{what}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(self._library, f"hiprtcGet{what}")(program, buffer)
        return buffer.raw
