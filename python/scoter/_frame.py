"""Lazy, immutable queries."""

from __future__ import annotations

import enum
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import duckdb
import pyarrow as pa

from scoter import _arrow, _callers, _code, _libraries, _native, _notebook, _waiting
from scoter._errors import duckdb_errors
from scoter._expression import Expression, as_sql
from scoter._plan import Plan

if TYPE_CHECKING:
    import pandas
    import polars

Texts: TypeAlias = str | Iterable[str]
Term: TypeAlias = str | Expression | duckdb.Expression
Terms: TypeAlias = Term | Iterable[Term]
Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
How: TypeAlias = Literal["inner", "left", "right", "full", "semi", "anti", "cross"]
Mode: TypeAlias = Literal["error", "overwrite", "overwrite_partitions", "append"]

T = TypeVar("T")
Choice = TypeVar("Choice", bound=enum.Enum)

_LARGEST = 2**63 - 1


def _listed(*groups: Texts) -> list[str]:
    names = _flat(groups)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"Expected a column's name, not {name!r}")
    return names


def _flat(groups: Iterable[Any]) -> list[Any]:
    return [own for group in groups for own in ([group] if isinstance(group, Term) else group)]


def _texts(*groups: Terms) -> list[str]:
    return list(map(as_sql, _flat(groups)))


def listed_paths(paths: Paths) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def _whole(number: int) -> int:
    """Any number that is too large for C++ is too large for the library's own checks too."""
    if isinstance(number, bool):
        raise TypeError(f"Expected a whole number, not {number!r}")
    return max(-_LARGEST, min(operator.index(number), _LARGEST))


def _choice(choices: type[Choice], argument: str, name: str) -> Choice:
    if name not in choices.__members__:
        raise ValueError(f"{argument} must be one of {list(choices.__members__)}, not {name!r}")
    return choices[name]


class DataFrame:
    """A query that runs only when its rows are wanted. A `Session` makes the first one.

    Where a method takes expressions, each is the exact name of a column, a SQL expression, or an
    `Expression`.
    """

    def __init__(self, frame: _native.DataFrame, shows_progress: bool) -> None:
        self._frame = frame
        self._shows_progress = shows_progress

    def _next(self, step: Callable[..., _native.DataFrame], *arguments: object) -> DataFrame:
        with duckdb_errors():
            return DataFrame(step(*arguments), self._shows_progress)

    @property
    @duckdb_errors()
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._frame.names()

    @property
    @duckdb_errors()
    def types(self) -> list[str]:
        """Their types, in DuckDB's SQL."""
        return self._frame.types()

    @property
    def schema(self) -> pa.Schema:
        """The columns as `to_arrow` gives them."""
        return self.to_reader().schema

    def select(self, *expressions: Terms) -> DataFrame:
        """One column for each expression, as in a SELECT list."""
        return self._next(self._frame.select, _texts(*expressions))

    def with_columns(
        self, columns: Mapping[str, Term] | None = None, /, **named: Term
    ) -> DataFrame:
        """Sets columns to expressions over this frame's. New ones come last."""
        wanted = {**(columns or {}), **named}
        pairs = list(zip(_listed(wanted), _texts(wanted.values()), strict=True))
        return self._next(self._frame.with_columns, pairs)

    def filter(self, condition: Term) -> DataFrame:
        """The rows for which an expression is true."""
        return self._next(self._frame.filter, as_sql(condition))

    def join(
        self, right: DataFrame, on: Texts = (), how: How = "inner", *, condition: Term | None = None
    ) -> DataFrame:
        """Joins `on` equal columns of those names, or by a `condition` over `l` and `r`."""
        kind, columns = _choice(_native.How, "how", how), _listed(on)
        if condition is None:
            return self._next(self._frame.join, right._frame, columns, kind)
        if columns:
            raise ValueError("A join takes `on` or `condition`, not both")
        return self._next(self._frame.join_on, right._frame, as_sql(condition), kind)

    def group_by(self, *expressions: Terms) -> Groups:
        """The groups for `aggregate` and `map_groups`."""
        return Groups(self, _texts(*expressions))

    def aggregate(self, *aggregates: Terms, group_by: Terms = ()) -> DataFrame:
        """One row for each group: the expressions of `group_by`, then the aggregates."""
        return self._next(self._frame.aggregate, _texts(*aggregates), _texts(group_by))

    def distinct(self) -> DataFrame:
        """Each different row once."""
        return self._next(self._frame.distinct)

    def union(self, other: DataFrame, *, by_name: bool = False) -> DataFrame:
        """All rows of both, duplicates too, with columns matched by position or by name."""
        return self._next(self._frame.union_all, other._frame, by_name)

    def sort(self, *keys: Terms) -> DataFrame:
        """Sorts by expressions, each of which may end in DESC, NULLS FIRST and the like."""
        return self._next(self._frame.sort, [as_sql(key, is_sort_key=True) for key in _flat(keys)])

    def limit(self, rows: int, offset: int = 0) -> DataFrame:
        """At most `rows` rows, after skipping `offset`."""
        return self._next(self._frame.limit, _whole(rows), _whole(offset))

    def repartition(self, count: int | None = None, by: Texts | None = None) -> DataFrame:
        """Gives `count` partitions, in which rows that agree on the columns `by` lie together.

        Without a count it keeps this frame's, and 0 means the number of workers.
        """
        wanted = None if count is None else _whole(count)
        return self._next(self._frame.repartition, wanted, _listed(() if by is None else by))

    def map_batches(
        self, function: Callable[..., Any], schema: pa.Schema, *, batch_size: int | None = None
    ) -> DataFrame:
        """The rows of `schema` that `function` makes of each `pyarrow.RecordBatch`, in order.

        A class is built once in each process, and that object is called. A batch has at most
        `batch_size` rows; by default batches grow to 32,768 rows, 4 MiB or half a second.
        """
        if batch_size is not None and _whole(batch_size) < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size!r}")
        return self._map(function, schema, None, _whole(batch_size or 0))

    def _map(
        self, function: Callable[..., Any], schema: pa.Schema, groups: list[str] | None, rows: int
    ) -> DataFrame:
        name, schema = _code.name_of(function), pa.schema(schema)
        if not schema.names or len(set(schema.names)) < len(schema):
            raise ValueError(f"schema needs columns with different names, not {schema.names}")
        code = _code.packed(name, _callers.Mapper(function, schema))
        columns = _arrow.capsule_of(pa.RecordBatchReader.from_batches(schema, []))
        return self._next(self._frame.map_in_python, code, columns, groups, rows)

    def persist(self) -> DataFrame:
        """Computes this frame once and keeps its rows on the workers, and returns it.

        All that reads it takes those rows, until `unpersist` or the session's end.
        """
        self._run(self._frame.persist)
        return self

    @duckdb_errors()
    def unpersist(self) -> None:
        """Frees those rows. The frame is computed anew by each run again."""
        self._frame.unpersist()

    @duckdb_errors()
    def create_view(self, name: str) -> None:
        """Makes the frame a temporary view of its session, in place of any of that name."""
        self._frame.create_view(name)

    @duckdb_errors()
    def num_partitions(self) -> int:
        """Plans the query without running it. Each run from now on has a task for each of these."""
        return self._frame.num_partitions()

    @duckdb_errors()
    def explain(self, *, each_rule: bool = False) -> str:
        """Draws the stages, and if asked the plan after each rule that changed it."""
        return self._frame.explain(_native.Detail.each_rule if each_rule else _native.Detail.stages)

    @duckdb_errors()
    def plan(self) -> Plan:
        """Plans the query, and gives its stages and their operators."""
        return Plan.from_json(self._frame.explain(_native.Detail.json))

    def show(self, rows: int = 20) -> None:
        """Prints the first rows as a table."""
        print(self._run(lambda control: self._frame.show(_whole(rows), control)), end="")

    def to_arrow(self) -> pa.Table:
        """All rows."""
        return self._run(
            lambda control: _arrow.open_capsule(self._frame.to_arrow(control)).read_all()
        )

    def to_reader(self) -> pa.RecordBatchReader:
        """The rows in batches, computed only a little ahead of the reader."""
        return _arrow.reader_of(self._frame, self._shows_progress)

    def to_pandas(self) -> pandas.DataFrame:
        """All rows. A column that NumPy would change gets a nullable type, or one of Arrow's."""
        return _libraries.to_pandas(self.to_arrow())

    def to_polars(self) -> polars.DataFrame:
        """All rows."""
        return _libraries.to_polars(self.to_arrow())

    def write_parquet(
        self, path: Path, partition_by: Texts | None = None, mode: Mode = "error", **options: object
    ) -> int:
        """Writes one file for each partition into a folder, and returns the number of rows.

        Without `partition_by`, a path that ends in `.parquet` names a single file. The `options`
        are those of DuckDB's COPY.
        """
        return self._write(self._frame.write_parquet, path, partition_by, mode, options)

    def write_csv(
        self, path: Path, partition_by: Texts | None = None, mode: Mode = "error", **options: object
    ) -> int:
        """As `write_parquet`, for CSV."""
        return self._write(self._frame.write_csv, path, partition_by, mode, options)

    def write_json(
        self, path: Path, partition_by: Texts | None = None, mode: Mode = "error", **options: object
    ) -> int:
        """As `write_parquet`, with one JSON object on each line."""
        return self._write(self._frame.write_json, path, partition_by, mode, options)

    def write_table(
        self, name: str, mode: Literal["error", "overwrite", "append"] = "error"
    ) -> int:
        """Writes the rows into a table, such as `lake.orders`, and returns their number.

        It makes a table that is missing. `overwrite` replaces the table with all its settings, and
        `append` matches columns by name.
        """
        chosen = _choice(_native.Mode, "mode", mode)
        return _waiting.run(
            lambda control: self._frame.write_table(name, chosen, control),
            self._shows_progress,
            changes=True,
        )

    def _write(
        self,
        write: Callable[..., int],
        path: Path,
        partition_by: Texts | None,
        mode: Mode,
        options: dict[str, object],
    ) -> int:
        target = os.fspath(path), _listed(partition_by or ()), _choice(_native.Mode, "mode", mode)
        return _waiting.run(
            lambda control: write(*target, options, control), self._shows_progress, changes=True
        )

    def _run(self, work: Callable[[_native.Control], T]) -> T:
        return _waiting.run(work, self._shows_progress)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader: Any = self.to_reader()
        return reader.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return "<scoter.DataFrame>"  # a debugger mustn't list files

    def _repr_html_(self) -> str:
        first = self.limit(_notebook.ROWS + 1).select("COLUMNS(*)::VARCHAR")
        return _notebook.as_html(first.to_arrow(), self.types)


class Groups:
    """The rows of a frame in groups, as `DataFrame.group_by` gives them."""

    def __init__(self, frame: DataFrame, expressions: list[str]) -> None:
        self._frame = frame
        self._expressions = expressions

    def aggregate(self, *aggregates: Terms) -> DataFrame:
        """One row for each group: its expressions, then the aggregates."""
        return self._frame.aggregate(*aggregates, group_by=self._expressions)

    def map_groups(self, function: Callable[..., Any], schema: pa.Schema) -> DataFrame:
        """As `map_batches`, for a `pyarrow.Table` of each whole group, in no order."""
        return self._frame._map(function, schema, self._expressions, 0)
