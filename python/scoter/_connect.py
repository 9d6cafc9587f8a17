"""A plain DuckDB connection with Scoter loaded."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import duckdb

from scoter import _native
from scoter._frame import Path, Paths, listed_paths

Workers: TypeAlias = int | str | Iterable[str] | None

_UNSIGNED = "allow_unsigned_extensions"


def workers_setting(workers: Workers) -> str:
    if workers is None:
        return ""
    return str(workers) if isinstance(workers, int | str) else ",".join(workers)


def allow_unsigned(config: dict[str, Any]) -> bool:
    """Lets a database with this configuration load Scoter. Says whether it already did."""
    already = str(config.get(_UNSIGNED)).lower() in ("true", "t", "1")
    config[_UNSIGNED] = True
    return already


def load_into(
    connection: duckdb.DuckDBPyConnection, plugins: Paths, *, keeps_unsigned: bool
) -> None:
    connection.load_extension(_native.extension_path())
    if httpfs := _native.httpfs_path():
        connection.load_extension(httpfs)
    if files := listed_paths(plugins):
        connection.execute("SET scoter_plugins = ?", [files])
    if not keeps_unsigned:
        connection.execute(f"SET {_UNSIGNED} = false")


def connect(
    workers: Workers = None,
    database: Path = ":memory:",
    *,
    read_only: bool = False,
    config: dict[str, Any] | None = None,
    plugins: Paths = (),
) -> duckdb.DuckDBPyConnection:
    """A plain DuckDB connection with Scoter loaded. Its cursors have the workers too."""
    config = dict(config or {})
    keeps_unsigned = allow_unsigned(config)
    connection = duckdb.connect(os.fspath(database), read_only, config)
    try:
        load_into(connection, plugins, keeps_unsigned=keeps_unsigned)
        return connection.execute("SET GLOBAL scoter_workers = ?", [workers_setting(workers)])
    except BaseException:
        connection.close()
        raise
