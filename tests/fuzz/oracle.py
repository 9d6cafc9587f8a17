"""Plain DuckDB in a process of its own, because a few random queries crash it."""

import functools
import multiprocessing
import sys
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import duckdb

from harness import processes
from harness.answers import Answer

MOST_ROWS = 20_000  # nested joins on few keys can give far more than Python compares quickly


@functools.lru_cache(maxsize=1)
def _connection(views):
    return processes.plain().execute(views)


def _answer(views, sql):
    try:
        result = _connection(views).execute(sql)
        columns = [(name, str(kind)) for name, kind, *_ in result.description]
        rows = result.fetchmany(MOST_ROWS)
    except duckdb.Error:
        _connection.cache_clear()  # an internal error invalidates the database
        return None
    return Answer(columns, rows) if len(rows) < MOST_ROWS else None


class Oracle:
    def __init__(self):
        self._process = None

    def close(self):
        if self._process:
            self._process.shutdown()
        self._process = None

    def ask(self, views, sql):
        """The rows of `sql` after the script `views`, or None if there are none to compare."""
        if not self._process:
            self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self._process.submit(_answer, views, sql).result()
        except BrokenExecutor:
            print(f"plain DuckDB has crashed on: {sql}", file=sys.stderr)
            self.close()
            return None
