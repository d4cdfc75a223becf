"""Values that are worked out once, however many threads ask. (concurrent.futures is slow to import.)"""

import threading
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")


class Once(Generic[T]):
    """The first caller does the work; the others wait for its value or its exception."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._values: list[T] = []
        self._error: BaseException | None = None

    def __call__(self) -> T:
        with self._lock:
            if not self._values and self._error is None:
                try:
                    self._values.append(self._work())
                except BaseException as error:
                    self._error = error
        if self._error is not None:
            raise self._error
        return self._values[0]

    def start(self) -> threading.Thread:
        """Does the work in the background. A failure is raised in whoever asks for the value."""

        def quietly() -> None:
            try:
                self()
            except BaseException:
                pass

        thread = threading.Thread(target=quietly, daemon=True)
        thread.start()
        return thread


class Memo:
    """A `Once` for each key."""

    def __init__(self) -> None:
        self._cells: dict[Hashable, Once[Any]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        value: T = self._cells.setdefault(key, Once(work))()
        return value


def side_by_side(work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    cells = [Once(partial(work, item)) for item in items]
    for cell in cells[1:]:
        cell.start()
    return [cell() for cell in cells]
