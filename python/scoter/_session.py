"""A connection that makes frames."""

import os
import webbrowser
from collections.abc import Callable, Sequence
from typing import Any

import duckdb
import pyarrow as pa
from typing_extensions import Self

from scoter import _arrow, _code, _native, _waiting
from scoter._connect import Workers, workers_setting
from scoter._errors import duckdb_errors
from scoter._frame import DataFrame, Path, Paths, listed_paths
from scoter._parameters import Parameters, as_row
from scoter._statement import Statement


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
        row = self._row(parameters)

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
    def sql(self, query: str | Statement, parameters: Parameters = ()) -> DataFrame:
        """Binds one query, with `parameters` as for `execute`. Refuses any other statement."""
        text = query.sql if isinstance(query, Statement) else query
        return DataFrame(self._session.sql(text, self._row(parameters)), self._shows_progress)

    def page(self, show: bool = True) -> str:
        """Serves a live page of the session's queries and workers, and gives its address.

        Only this machine reaches it, with the token in that address. `show` opens it in a browser.
        """
        address = str(self.execute("FROM scoter_page()")["url"][0])
        if show:
            webbrowser.open(address)
        return address

    def _row(self, parameters: Parameters) -> _native.DataFrame | None:
        return self.from_arrow(as_row(parameters))._frame if parameters else None

    @duckdb_errors()
    def create_function(
        self,
        name: str,
        function: Callable[..., Any],
        parameters: Sequence[object] | None = None,
        return_type: object = None,
        *,
        type: object = "native",
        null_handling: object = "default",
        exception_handling: object = "default",
        side_effects: bool = False,
    ) -> None:
        """Adds a function for SQL and frames, with the arguments of DuckDB's `create_function`.

        It runs where the rows lie, in other processes, on a copy of what it refers to now.
        """
        options = {
            "type": type,
            "null_handling": null_handling,
            "exception_handling": exception_handling,
            "side_effects": side_effects,
        }
        packed = _code.for_sql(name, function, parameters, return_type, options)
        self._session.create_function(packed)

    @duckdb_errors()
    def remove_function(self, name: str) -> None:
        """Takes such a function away. The frames that call it keep it."""
        self._session.remove_function(name)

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
