"""What a function has made of a batch, in the schema that its frame has promised."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from scoter import _arrow, _libraries


class UnfitError(Exception):
    """The code has given what it mustn't. `kind` is the type of DuckDB's error for that."""

    def __init__(self, message: str, kind: str = "Invalid Input") -> None:
        super().__init__(message)
        self.kind = kind


def _field_names(kind: pa.DataType) -> list[str]:
    structs = (part for part in _libraries.parts(kind) if isinstance(part, pa.StructType))
    return sorted(field.name for struct in structs for field in struct)


def _has(kind: pa.DataType, test: Any) -> bool:
    return any(map(test, _libraries.parts(kind)))


def _array(values: Any, wanted: pa.DataType) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    # Told the type, Arrow would drop what doesn't fit. But it infers no map, and no uint64.
    try:
        return pa.array(values, wanted if _has(wanted, pa.types.is_map) else None)
    except OverflowError:
        return pa.array(values, wanted)


def _cast(values: Any, wanted: pa.DataType) -> Any:
    if values.type == wanted:
        return values
    if pa.types.is_dictionary(values.type) and values.type.value_type == pa.string_view():
        values = values.cast(pa.dictionary(values.type.index_type, pa.string()))
    names = _field_names(values.type)
    if names and names != _field_names(wanted):
        raise ValueError(f"its type is {values.type}, not {wanted}")
    cast = values.cast(wanted)
    try:
        # Arrow's own check lets a time of day go, and takes 2 for true.
        is_rounded = _has(values.type, pa.types.is_floating)
        is_kept = is_rounded or cast.cast(values.type).equals(values)
    except pa.ArrowNotImplementedError:
        return cast
    if not is_kept:
        raise ValueError(f"values would change from {values.type} to {wanted}")
    return cast


def _columns(result: Any) -> list[tuple[str, Any]]:
    if isinstance(result, Mapping):
        return list(result.items())
    if not isinstance(result, pa.RecordBatch | pa.Table):
        try:
            result = _arrow.open_capsule(_arrow.capsule_of(result)).read_all()
        except (pa.ArrowException, TypeError) as error:
            raise UnfitError(f"Arrow can't make a table of {type(result)}: {error}") from None
    return list(zip(result.column_names, result.columns, strict=True))


def fitted(result: Any, schema: pa.Schema) -> pa.Table:
    given = _columns(result)
    names = [name for name, _ in given]
    if sorted(names, key=str) != sorted(schema.names):
        raise UnfitError(f"its columns are {names}, not {schema.names}")
    by_name, columns = dict(given), []
    for field in schema:
        try:
            columns.append(_cast(_array(by_name[field.name], field.type), field.type))
        except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
            raise UnfitError(f'in the column "{field.name}": {error}', "Conversion") from None
    if len(set(map(len, columns))) > 1:
        raise UnfitError(f"its columns have {list(map(len, columns))} rows")
    return pa.table(columns, schema=schema)
