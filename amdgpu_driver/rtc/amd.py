"""Compiles kernel text for AMD. This much comes first, so that clang loads while the rest is imported."""

import contextlib
import os

from amdgpu_driver.execution import machine
from amdgpu_driver.execution.head_start import HeadStart
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.options.invocation import Input
from amdgpu_driver.pipeline import resolution
from amdgpu_driver.reuse import facts
from amdgpu_driver.reuse.store import Store
from amdgpu_driver.rtc.program_cache import Built
from amdgpu_driver.rtc.request import SOURCE_NAME, Request
from amdgpu_driver.settings import Settings


def build(request: Request, settings: Settings, store: Store | None) -> Built:
    since = facts.now()
    compiling = request.options.adding("-c")._replace(inputs=(Input(SOURCE_NAME, "hip"),))
    toolchain = resolution.toolchain_for(resolution.Command(compiling, settings, (), False))
    with Scratch() as scratch, contextlib.closing(HeadStart(scratch)) as head_start:
        clang = os.path.realpath(toolchain.clang)
        spare_cores = (settings.jobs or machine.cpu_count()) - 1
        # A wrapper is not what the jobs will run.
        for _ in (
            request.options.targets[:spare_cores] if os.path.basename(clang).startswith("clang-") else ()
        ):
            head_start.give([clang, "-cc1"])
        from amdgpu_driver.rtc import amd_jobs, planning

        return amd_jobs.run(
            request, planning.Workshop(toolchain, settings, store, scratch, since), head_start
        )
