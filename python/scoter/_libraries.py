"""Arrow tables as frames of pandas and Polars, with the values that they had."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    import pandas
    import polars


def parts(kind: pa.DataType) -> Iterator[pa.DataType]:
    yield kind
    for number in range(kind.num_fields):
        yield from parts(kind.field(number).type)


def _refuse_lost_types(table: pa.Table, library: str) -> None:
    for field in table.schema:
        for part in parts(field.type):
            if isinstance(part, pa.OpaqueType):
                lost = f"{part.type_name} in the form that arrow_lossless_conversion gives"
            elif isinstance(part, pa.StructType) and len(set(part.names)) < part.num_fields:
                lost = "a struct whose fields have no names"
            elif pa.types.is_union(part):
                lost = "a union"
            elif pa.types.is_interval(part) and library == "Polars":
                lost = "an interval"
            else:
                continue
            raise duckdb.ConversionException(
                f'Conversion Error: The column "{field.name}" holds {lost}, which {library} '
                "can't. Cast it to another type, or use to_arrow"
            )


def _changes_in_numpy(values: Any, is_nested: bool) -> bool:
    """NumPy's NULL is NaN, for which integers become floats. Nested timestamps lose their type."""
    kind = values.type
    if pa.types.is_integer(kind):
        return bool(values.null_count)
    if pa.types.is_floating(kind):
        return bool(values.null_count and pc.any(pc.is_nan(values)).as_py())
    if pa.types.is_struct(kind):
        return any(_changes_in_numpy(field, is_nested=True) for field in values.flatten())
    if pa.types.is_map(kind):
        values = values.cast(pa.list_(kind.field(0)))
    if pa.types.is_nested(kind):
        return _changes_in_numpy(pc.list_flatten(values), is_nested=True)
    return is_nested and bool(pa.types.is_timestamp(kind))


def to_pandas(table: pa.Table) -> pandas.DataFrame:
    import pandas

    def exact_type(kind: pa.DataType) -> Any:
        if not pa.types.is_integer(kind):
            return pandas.ArrowDtype(kind)
        sign = "" if pa.types.is_signed_integer(kind) else "U"
        return pandas.api.types.pandas_dtype(f"{sign}Int{kind.bit_width}")

    _refuse_lost_types(table, "pandas")
    names = table.column_names
    exact = [name for name in names if _changes_in_numpy(table[name], is_nested=False)]
    frame: pandas.DataFrame = table.drop_columns(exact).to_pandas()
    if not exact:
        return frame
    others = table.select(exact).to_pandas(types_mapper=exact_type)
    return pandas.concat([frame, others], axis="columns")[names]


def to_polars(table: pa.Table) -> polars.DataFrame:
    import polars

    _refuse_lost_types(table, "Polars")
    return polars.DataFrame(table)


def _lost_from_pandas(given: Any, taken: Any) -> str | None:
    if getattr(taken.type, "extension_name", "") == "pandas.period":
        return "periods, which would become numbers"
    # pyarrow takes the first object's type for all, and drops the offsets and nanoseconds of any.
    if given is not None and given.dtype == object and pa.types.is_temporal(taken.type):
        for old, new in zip(given, taken.to_pylist(), strict=True):
            if new is not None and new != old:
                return f"{old!r}, which would become {new!r}"
    return None


def from_pandas(frame: pandas.DataFrame) -> pa.Table:
    # pandas would turn an index that has no name into a column.
    table = pa.Table.from_pandas(frame, preserve_index=None if any(frame.index.names) else False)
    given = (values for _, values in frame.items())
    for name, taken in zip(table.column_names, table.columns, strict=True):
        if lost := _lost_from_pandas(next(given, None), taken):
            raise duckdb.ConversionException(
                f'Conversion Error: The column "{name}" holds {lost}. Convert it to datetime64 '
                "or to text"
            )
    return table
