"""The ways in which an interpreter calls a user's code, each from a table to a table."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import duckdb
import duckdb.func
import pyarrow as pa

from scoter._fitting import UnfitError, fitted

Header: TypeAlias = dict[str, Any]
Caller: TypeAlias = Callable[[pa.Table, Header], pa.Table]

# Where DuckDB's conversion is the obvious one, and Arrow's is many times faster.
_PLAIN: dict[str, tuple[type, pa.DataType]] = {
    "BOOLEAN": (bool, pa.bool_()),
    "SMALLINT": (int, pa.int16()),
    "INTEGER": (int, pa.int32()),
    "BIGINT": (int, pa.int64()),
    "DOUBLE": (float, pa.float64()),
    "VARCHAR": (str, pa.string()),
    "BLOB": (bytes, pa.binary()),
}
_PLAIN_TYPES = {kind for _, kind in _PLAIN.values()}


def _refuse_nulls() -> None:
    raise UnfitError(
        "it contained NULL values, but null_handling is 'default'. With 'special', a function "
        "gets NULLs and may return them"
    )


@functools.cache
def _duckdb(time_zone: str) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"threads": 1, "arrow_lossless_conversion": True})
    return connection.execute("SET TimeZone = ?", [time_zone])


def _objects(values: pa.ChunkedArray[Any], header: Header) -> list[Any]:
    if values.type in _PLAIN_TYPES and not values.null_count:
        objects: list[Any] = values.to_numpy().tolist()
        return objects
    rows = _duckdb(header["time_zone"]).from_arrow(pa.table([values], ["value"])).fetchall()
    return [value for (value,) in rows]


def _plain_column(results: list[Any], returns: str) -> pa.Array[Any] | None:
    element, values = returns.removesuffix("[]"), results
    if element not in _PLAIN:
        return None
    wanted, kind = _PLAIN[element]
    if element != returns:
        if not set(map(type, results)) <= {list, type(None)}:
            return None
        kind, values = pa.list_(kind), list(itertools.chain(*filter(None, results)))
    if not set(map(type, values)) <= {wanted, type(None)}:
        return None
    if wanted is float and math.isnan(sum(filter(None, values))):
        return None
    try:
        return pa.array(results, kind)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None


@contextlib.contextmanager
def _without_looking_for_pandas() -> Iterator[None]:
    """Where it is missing, DuckDB would search all folders for it again for each value."""
    is_missing = "pandas" not in sys.modules and not importlib.util.find_spec("pandas")
    if is_missing:
        sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        if is_missing:
            del sys.modules["pandas"]


def _converted(results: list[Any], header: Header) -> pa.Table:
    """By a function of DuckDB's own, so that its rules hold."""
    connection = _duckdb(header["time_zone"])
    connection.create_function(
        "result",
        lambda row: results[row],
        [duckdb.sqltypes.BIGINT],
        connection.type(header["returns"]),
        null_handling=duckdb.func.SPECIAL,
    )
    try:
        with _without_looking_for_pandas():
            numbers = connection.execute(f"SELECT result(range) FROM range({len(results)})")
            return numbers.to_arrow_table()
    except duckdb.Error as error:
        kind, _, message = str(error).partition(" Error: ")
        # Such an error would close the head's database too.
        if isinstance(error, duckdb.InternalException | duckdb.FatalException) or not message:
            _duckdb.cache_clear()
            raise UnfitError(str(error)) from None
        raise UnfitError(message, kind) from None
    finally:
        connection.remove_function("result")


@dataclass
class RowCaller:
    function: Callable[..., object]
    takes_nulls: bool
    hides_errors: bool

    def __call__(self, rows: pa.Table, header: Header) -> pa.Table:
        columns = [_objects(values, header) for values in rows.columns]
        function = self._without_errors if self.hides_errors else self.function
        arguments = zip(*columns, strict=True) if columns else [()] * rows.num_rows
        # Not by `map`, which would end without a word at a StopIteration.
        results = [function(*row) for row in arguments]
        if not self.takes_nulls and not self.hides_errors and type(None) in map(type, results):
            _refuse_nulls()
        plain = _plain_column(results, header["returns"])
        return _converted(results, header) if plain is None else pa.table({"result": plain})

    def _without_errors(self, *arguments: object) -> object:
        try:
            result = self.function(*arguments)
        except Exception:
            return None
        if result is None and not self.takes_nulls:
            _refuse_nulls()
        return result


@dataclass
class ArrowCaller:
    function: Callable[..., Any]
    takes_nulls: bool
    hides_errors: bool

    def __call__(self, rows: pa.Table, header: Header) -> pa.Table:
        try:
            result = self.function(*rows.columns)
        except Exception:
            if not self.hides_errors:
                raise
            return pa.table({"result": pa.nulls(rows.num_rows)})
        try:
            table = result if isinstance(result, pa.Table) else pa.table([result], ["result"])
        except (pa.ArrowException, TypeError, ValueError) as error:
            raise UnfitError(f"Arrow can't make an array of it: {error}") from None
        if table.shape != (rows.num_rows, 1):
            raise UnfitError(
                f"it has {table.num_rows} rows and {table.num_columns} columns, "
                f"not {rows.num_rows} and 1"
            )
        if not self.takes_nulls and table.column(0).null_count:
            _refuse_nulls()
        return table


@dataclass
class Mapper:
    """Calls a function, or one object of a class, with each batch or each group."""

    function: Callable[..., Any]
    schema: pa.Schema

    def __call__(self, rows: pa.Table, header: Header) -> pa.Table:
        if isinstance(self.function, type):
            self.function = self.function()
        parts: Iterable[object] = rows.to_batches()
        if sizes := header.get("groups"):
            parts = map(rows.slice, itertools.accumulate(sizes, initial=0), sizes)
        table = pa.concat_tables([fitted(self.function(part), self.schema) for part in parts])
        # Dictionaries may not fit into one.
        with contextlib.suppress(pa.ArrowInvalid):
            table = table.combine_chunks() if sizes else table
        return table
