"""A statement's parameters, with the types and values that the `duckdb` package gives them."""

import functools
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TypeAlias

import duckdb
import pyarrow as pa

Parameters: TypeAlias = Sequence[object] | Mapping[str, object]


@functools.cache
def _converter() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "arrow_lossless_conversion": True})


def _without_exponents(value: object) -> object:
    """DuckDB would take 1E+3 for 1.000."""
    if isinstance(value, list | tuple):
        return list(map(_without_exponents, value))
    if isinstance(value, dict):
        return {name: _without_exponents(field) for name, field in value.items()}
    return Decimal(f"{value:f}") if isinstance(value, Decimal) else value


def as_row(parameters: Parameters) -> pa.Table:
    """A column for each."""
    if isinstance(parameters, str | bytes):
        raise TypeError(f"parameters must be a list or a dict, not {parameters!r}")
    named = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1)
    names, values = zip(*named, strict=True)
    with _converter().cursor() as cursor:
        cursor.execute("SELECT " + ", ".join("?" * len(values)), _without_exponents(values))
        return cursor.to_arrow_table().rename_columns(list(map(str, names)))
