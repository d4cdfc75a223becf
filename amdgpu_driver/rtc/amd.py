"""Compiles kernel text for AMD. This much comes first, so that clang loads while the rest is imported."""

import os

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
    with Scratch() as scratch, HeadStart(scratch, settings.jobs) as head_start:
        clang = os.path.realpath(toolchain.clang)
        if os.path.basename(clang).startswith("clang-"):  # a wrapper is not what the jobs will run
            for busy, _ in enumerate(request.options.targets, 1):
                head_start.give([clang, "-cc1"], busy)
        from amdgpu_driver.rtc import amd_jobs, planning

        return amd_jobs.run(
            request, planning.Workshop(toolchain, settings, store, scratch, since), head_start
        )
