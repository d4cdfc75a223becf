"""A progress bar on a terminal, shown only once the work has proved long."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_PATIENCE_SECONDS = 0.5


@contextlib.contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the amount done so far."""
    due = time.monotonic() + _PATIENCE_SECONDS
    with contextlib.ExitStack() as stack:
        show: Callable[[int], None] | None = None

        def update(done: int) -> None:
            nonlocal show
            if show is None and time.monotonic() > due and sys.stderr.isatty():
                show = _start(stack, description, total)
            if show:
                show(done)

        yield update


def _start(stack: contextlib.ExitStack, description: str, total: int) -> Callable[[int], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
    task = bar.add_task(escape(description), total=total)
    return lambda done: bar.update(task, completed=done)
