"""What a statement does, told without a database."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

from scoter import _native
from scoter._errors import duckdb_errors

TableKind: TypeAlias = Literal["table", "function", "file"]
StatementKind: TypeAlias = Literal["query", "dml", "ddl", "setting", "transaction"]


@dataclass(frozen=True)
class TableName:
    """A table, table function or file, as a statement's text names it."""

    name: str
    schema: str = ""
    catalog: str = ""
    kind: TableKind = "table"

    def __str__(self) -> str:
        return ".".join(part for part in (self.catalog, self.schema, self.name) if part)


def _names(names: list[_native.TableName]) -> tuple[TableName, ...]:
    return tuple(
        TableName(n.name, n.schema, n.catalog, cast(TableKind, n.kind.name)) for n in names
    )


@dataclass(frozen=True)
class Statement:
    """One parsed statement, which `Session.execute` and `Session.sql` take in place of text.

    All goes by syntax, so the tables inside views and macros don't show. A `?` is called "1".
    """

    sql: str
    kind: StatementKind
    reads: tuple[TableName, ...]
    writes: tuple[TableName, ...]
    parameters: tuple[str, ...]

    @staticmethod
    @duckdb_errors()
    def parse(sql: str) -> Statement:
        """The only statement of a text."""
        return _statement(_native.Statement.parse(sql))

    @staticmethod
    @duckdb_errors()
    def parse_script(sql: str) -> list[Statement]:
        """The statements of a script, in order."""
        return list(map(_statement, _native.Statement.parse_script(sql)))


def _statement(parsed: _native.Statement) -> Statement:
    return Statement(
        parsed.sql(),
        cast(StatementKind, parsed.kind().name),
        _names(parsed.reads()),
        _names(parsed.writes()),
        tuple(parsed.parameters()),
    )
