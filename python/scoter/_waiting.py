"""Waits for a statement, so that Ctrl-C stops it and a long one shows its progress."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from typing_extensions import Self

from scoter import _native
from scoter._errors import duckdb_errors

T = TypeVar("T")

QUIET_SECONDS = 2.0  # as long as DuckDB's own bar waits
REDRAW_SECONDS = 0.1


def is_watched() -> bool:
    """Whether a person sees standard error, in a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Waiting:
    """Python handles signals only between its own steps, so another thread makes the calls."""

    def __init__(self, shows_progress: bool) -> None:
        self.control = _native.Control()
        self._shows_progress = shows_progress
        self._thread = ThreadPoolExecutor(1, "scoter")
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        if self._bar is not None:
            self._bar.close()

    def call(self, function: Callable[[], T], changes: bool = False) -> T:
        """If Ctrl-C comes too late to stop a call that `changes` something, its result stands."""
        future = None
        try:
            future = self._thread.submit(function)
            while not wait([future], REDRAW_SECONDS).done:
                self._draw()
        except BaseException as error:
            self.control.cancel()
            may_stand = changes and isinstance(error, KeyboardInterrupt)
            if future is None or not may_stand or future.exception() is not None:
                raise
        with duckdb_errors():
            return future.result()

    def _draw(self) -> None:
        if not self._shows_progress or time.monotonic() - self._start < QUIET_SECONDS:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            layout = "{percentage:3.0f}%|{bar}| {elapsed}"
            self._bar = tqdm(total=1.0, leave=False, bar_format=layout)
        self._bar.n = max(self._bar.n, self.control.progress() or 0)
        self._bar.refresh()


def run(work: Callable[[_native.Control], T], shows_progress: bool, changes: bool = False) -> T:
    with Waiting(shows_progress) as waiting:
        return waiting.call(lambda: work(waiting.control), changes)
