"""The jobs of one run in Chrome's trace format, which ui.perfetto.dev and chrome://tracing show."""

import json
import os
import time
from collections.abc import Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.executor import Span

_START = b'{"traceEvents"'


def check_destination(path: str) -> None:
    """`--trace main.hip` is a slip, and must not cost the user that file."""
    if os.path.isfile(path) and not path.startswith("/dev/std"):
        with open(path, "rb") as file:
            if file.read(len(_START)) not in (b"", _START):
                raise DriverError(f"--trace would overwrite '{path}', which is no trace; name a new file")


def chrome_json(spans: Sequence[Span]) -> bytes:
    """Times count from the Unix epoch, so that the traces of a whole build line up."""
    epoch = time.time() - time.monotonic()
    lane_ends: list[float] = []
    events = []
    for span in sorted(spans, key=lambda span: span.start):
        lane = next((lane for lane, end in enumerate(lane_ends) if end <= span.start), len(lane_ends))
        lane_ends[lane : lane + 1] = [span.end]
        start, length = round((epoch + span.start) * 1e6), round((span.end - span.start) * 1e6)
        events.append(
            {"name": span.label, "ph": "X", "ts": start, "dur": length, "pid": os.getpid(), "tid": lane}
        )
    return json.dumps({"traceEvents": events}).encode()
