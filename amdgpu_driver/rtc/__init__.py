"""Run-time compilation: kernel text in, loadable code out. docs/rtc.md is the manual."""

from collections.abc import Mapping, Sequence

from amdgpu_driver import settings
from amdgpu_driver.errors import DriverError
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.rtc import program_cache, request
from amdgpu_driver.rtc.program import CompileError, Diagnostic, Program

__all__ = ["CompileError", "Diagnostic", "Program", "compile"]


def compile(
    source: str,
    targets: Sequence[str] = (),
    options: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    name_expressions: Sequence[str] = (),
) -> Program:
    """Compile HIP or C99-style kernel text. Any thread may call this.

    `targets` are as for --offload-arch; with none, the `targets` setting or else this machine's GPUs.
    `options` are clang's flags. `headers` maps names that the text includes to their text.
    `name_expressions` name kernels or variables, such as `scale<float>`, to instantiate and to lower.

    Raises CompileError for whatever goes wrong, but for arguments of the wrong type.
    """
    try:
        chosen = settings.load()
        wanted = request.read(source, targets, options, headers or {}, name_expressions, chosen)
        if not chosen.cache:
            return _build(wanted, chosen, None)[0]
        store = Store(chosen.cache_dir, chosen.cache_size)
        try:
            return program_cache.fetch(store, wanted, lambda: _build(wanted, chosen, store))
        finally:
            store.close()
    except CompileError:
        raise
    except (DriverError, OSError) as error:
        raise CompileError(str(error)) from error


def _build(wanted: request.Request, chosen: settings.Settings, store: Store | None) -> program_cache.Built:
    # Imported late: a process whose kernels are all in the cache needs neither.
    if wanted.is_for_nvidia:
        from amdgpu_driver.rtc import nvidia

        return nvidia.build(wanted, chosen, store)
    from amdgpu_driver.rtc import amd

    return amd.build(wanted, chosen, store)
