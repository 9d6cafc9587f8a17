"""A connection that makes frames."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import duckdb
import pyarrow as pa

from scoter import _arrow, _native, _waiting
from scoter._connect import Workers, workers_setting
from scoter._errors import duckdb_errors
from scoter._frame import DataFrame, Path, Paths, listed_paths
from scoter._statement import Statement

type Parameters = Sequence[object] | Mapping[str, object]


def _as_row(parameters: Parameters) -> pa.Table:
    if isinstance(parameters, str | bytes):
        raise TypeError(f"parameters must be a list or a dict, not {parameters!r}")
    named = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1)
    return pa.table({str(name): [value] for name, value in named})


class Session:
    """A connection that makes frames. Any number of threads may use it.

    `workers` is a count of local workers, a list of addresses, or any value of `scoter_workers`.
    `token` is that of listed workers, in place of the one in SCOTER_TOKEN.
    `progress` says whether long statements show a bar; by default in terminals and notebooks.
    `plugins` are files to load, here and in local workers.
    """

    def __init__(
        self,
        workers: Workers = None,
        database: Path = ":memory:",
        *,
        token: str | None = None,
        progress: bool | None = None,
        plugins: Paths = (),
    ) -> None:
        self._shows_progress = _waiting.is_watched() if progress is None else progress
        with duckdb_errors():
            self._open: _native.Session | None = _native.Session(
                workers_setting(workers), os.fspath(database), listed_paths(plugins)
            )
            if token is not None:
                self._open.use_token(token)

    @property
    def _session(self) -> _native.Session:
        if self._open is None:
            raise duckdb.ConnectionException("Connection Error: This session has been closed")
        return self._open

    def close(self) -> None:
        """Frees persisted rows. The database closes once the session's last frame is gone too."""
        self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, statements: str | Statement, parameters: Parameters = ()) -> pa.Table:
        """Runs statements of any kind at once, and returns the last one's rows.

        One statement may take `parameters`: a list for its `?`, or a dict for its `$name`.
        """
        session = self._session
        text = statements.sql if isinstance(statements, Statement) else statements
        row = self.from_arrow(_as_row(parameters))._frame if parameters else None

        def run(control: _native.Control) -> object:
            if row is None:
                return session.execute(text, control)
            return session.execute_parsed(_native.Statement.parse(text), row, control)

        return _waiting.run(
            lambda control: _arrow.open_capsule(run(control)).read_all(),
            self._shows_progress,
            changes=True,
        )

    @duckdb_errors()
    def sql(self, query: str | Statement) -> DataFrame:
        """Binds one query. Refuses any other kind of statement."""
        text = query.sql if isinstance(query, Statement) else query
        return DataFrame(self._session.sql(text), self._shows_progress)

    @duckdb_errors()
    def table(self, name: str) -> DataFrame:
        """All of a table or a view, by its name as SQL writes it, such as `lake.orders`."""
        return DataFrame(self._session.table(name), self._shows_progress)

    def read_parquet(self, paths: Paths, **options: object) -> DataFrame:
        """Reads files by their paths, patterns or folders, with the options of DuckDB's reader.

        They are listed once, when the frame's columns, partitions or rows are first wanted.
        """
        return self._read(self._session.read_parquet, paths, options)

    def read_csv(self, paths: Paths, **options: object) -> DataFrame:
        """As `read_parquet`, for CSV."""
        return self._read(self._session.read_csv, paths, options)

    def read_json(self, paths: Paths, **options: object) -> DataFrame:
        """As `read_parquet`, for JSON."""
        return self._read(self._session.read_json, paths, options)

    def from_arrow(self, data: object) -> DataFrame:
        """Copies the rows of an Arrow table or stream, or of a frame of pandas or Polars."""
        stream, session = _arrow.capsule_of(data), self._session
        frame = _waiting.run(
            lambda control: session.from_arrow(stream, control), self._shows_progress
        )
        return DataFrame(frame, self._shows_progress)

    from_pandas = from_arrow
    from_polars = from_arrow

    @duckdb_errors()
    def _read(
        self, read: Callable[..., _native.DataFrame], paths: Paths, options: dict[str, object]
    ) -> DataFrame:
        return DataFrame(read(listed_paths(paths), options), self._shows_progress)
