"""Expressions as objects, so that no name or value has to be written into SQL."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import duckdb
import numpy as np
from duckdb.sqltypes import DuckDBPyType


def _quoted(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"Expected a name, not {name!r}")
    return '"' + name.replace('"', '""') + '"'


def _tree(value: Any) -> duckdb.Expression:
    if isinstance(value, Expression):
        return value._tree
    if isinstance(value, duckdb.Expression):
        return value
    if isinstance(value, np.datetime64):
        units = {"D": "DATE", "ns": "TIMESTAMP_NS"}
        kind = DuckDBPyType(units.get(np.datetime_data(value.dtype)[0], "TIMESTAMP"))
        return duckdb.ConstantExpression(None if np.isnat(value) else str(value)).cast(kind)
    if isinstance(value, np.ndarray):
        value = list(value)
    if isinstance(value, np.generic) and not isinstance(value, np.timedelta64):
        value = value.item()
    # DuckDB would print these as what reads back as another value, or not at all.
    if isinstance(value, float):
        return duckdb.ConstantExpression(repr(value)).cast(duckdb.sqltypes.DOUBLE)
    if isinstance(value, Decimal) and value.is_finite():
        whole, _, fraction = f"{value.copy_abs():f}".partition(".")
        kind = duckdb.decimal_type(max(len(whole.lstrip("0") + fraction), 1), len(fraction))
        return duckdb.ConstantExpression(f"{value:f}").cast(kind)
    if isinstance(value, str) and "\0" in value:
        return duckdb.FunctionExpression("decode", _tree(value.encode()))
    if isinstance(value, list | tuple):
        return duckdb.FunctionExpression("list_value", *map(_tree, value))
    if isinstance(value, Mapping):
        fields = (_tree(field).alias(name) for name, field in value.items())
        return duckdb.FunctionExpression("struct_pack", *fields)
    return duckdb.ConstantExpression(value)


def _operator(
    apply: Callable[..., duckdb.Expression], *, is_reflected: bool = False
) -> Callable[[Expression, object], Expression]:
    def method(own: Expression, other: object) -> Expression:
        operands = [_tree(own), _tree(other)]
        return Expression(apply(*(operands[::-1] if is_reflected else operands)))

    return method


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """One of DuckDB's expressions. Any other operand is a value, a string too.

    Operators mean what they do in DuckDB's SQL, with `&`, `|` and `~` for AND, OR and NOT.
    """

    _tree: duckdb.Expression
    _name: str = ""
    _direction: str = ""
    _nulls: str = ""

    __eq__ = _operator(operator.eq)  # type: ignore[assignment]
    __ne__ = _operator(operator.ne)  # type: ignore[assignment]
    __lt__ = _operator(operator.lt)
    __le__ = _operator(operator.le)
    __gt__ = _operator(operator.gt)
    __ge__ = _operator(operator.ge)
    __add__ = _operator(operator.add)
    __sub__ = _operator(operator.sub)
    __mul__ = _operator(operator.mul)
    __truediv__ = _operator(operator.truediv)
    __floordiv__ = _operator(operator.floordiv)
    __mod__ = _operator(operator.mod)
    __pow__ = _operator(operator.pow)
    __and__ = _operator(operator.and_)
    __or__ = _operator(operator.or_)
    __radd__ = _operator(operator.add, is_reflected=True)
    __rsub__ = _operator(operator.sub, is_reflected=True)
    __rmul__ = _operator(operator.mul, is_reflected=True)
    __rtruediv__ = _operator(operator.truediv, is_reflected=True)
    __rfloordiv__ = _operator(operator.floordiv, is_reflected=True)
    __rmod__ = _operator(operator.mod, is_reflected=True)
    __rpow__ = _operator(operator.pow, is_reflected=True)
    __rand__ = _operator(operator.and_, is_reflected=True)
    __ror__ = _operator(operator.or_, is_reflected=True)

    def __neg__(self) -> Expression:
        return Expression(-self._tree)

    def __invert__(self) -> Expression:
        return Expression(~self._tree)

    def __bool__(self) -> bool:
        raise TypeError("An expression has no truth value. Use &, | and ~ for and, or and not")

    def __repr__(self) -> str:
        return f"<scoter.Expression {self._tree}{self._direction}{self._nulls}>"

    def alias(self, name: str) -> Expression:
        """Names the column that it gives."""
        return replace(self, _name=name)

    def cast(self, type: str | DuckDBPyType) -> Expression:
        """Its value in one of DuckDB's types."""
        return Expression(self._tree.cast(DuckDBPyType(type) if isinstance(type, str) else type))

    def isnull(self) -> Expression:
        """IS NULL."""
        return Expression(self._tree.isnull())

    def isnotnull(self) -> Expression:
        """IS NOT NULL."""
        return Expression(self._tree.isnotnull())

    def isin(self, *values: object) -> Expression:
        """IN, of these values or of one collection of them."""
        first = values[0] if len(values) == 1 else None
        if isinstance(first, Iterable) and not isinstance(first, str | bytes):
            values = tuple(first)
        return Expression(self._tree.isin(*map(_tree, values))) if values else lit(False)

    def between(self, least: object, most: object) -> Expression:
        """BETWEEN, which includes both."""
        return Expression(self._tree.between(_tree(least), _tree(most)))

    def asc(self) -> Expression:
        """For `sort`, as are the next three."""
        return replace(self, _direction=" ASC")

    def desc(self) -> Expression:
        """DESC."""
        return replace(self, _direction=" DESC")

    def nulls_first(self) -> Expression:
        """NULLS FIRST."""
        return replace(self, _nulls=" NULLS FIRST")

    def nulls_last(self) -> Expression:
        """NULLS LAST."""
        return replace(self, _nulls=" NULLS LAST")


def col(name: str, *fields: str) -> Expression:
    """The column of exactly this name. More names pick a field, as in `col("l", "id")`."""
    return Expression(duckdb.SQLExpression(".".join(map(_quoted, (name, *fields)))))


def lit(value: object) -> Expression:
    """A value."""
    return Expression(_tree(value))


def call(function: str, *arguments: object) -> Expression:
    """A call of one of DuckDB's functions or aggregates, or of the session's own."""
    if function.lower() == "coalesce":  # which is an operator to DuckDB
        return Expression(duckdb.CoalesceOperator(*map(_tree, arguments)))
    named = (
        own._tree.alias(own._name) if isinstance(own, Expression) and own._name else _tree(own)
        for own in arguments
    )
    return Expression(duckdb.FunctionExpression(function, *named))


def as_sql(expression: object, *, is_sort_key: bool = False) -> str:
    """The text for the library, which takes one that is a column's name for that column."""
    if isinstance(expression, str):
        return expression
    if isinstance(expression, duckdb.Expression):
        if is_sort_key:
            raise TypeError("DuckDB's expressions don't tell their direction. Sort by scoter.col")
        name = expression.get_name()
        is_named = name != str(expression) and _quoted(name) != str(expression)
        expression = lit(expression).alias(name) if is_named else lit(expression)
    if not isinstance(expression, Expression):
        raise TypeError(f"Expected a column's name or a SQL expression, not {expression!r}")
    if is_sort_key:  # where a bare number would be a column's position
        text = str(expression._tree)
        key = f"+{text}" if text.isdecimal() else text
        return f"/**/{key}{expression._direction}{expression._nulls}"
    alias = f" AS {_quoted(expression._name)}" if expression._name else ""
    return f"/**/{expression._tree}{alias}"
