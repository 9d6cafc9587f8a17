"""Expression objects and parameters."""

import datetime
import decimal
import math
import uuid

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from harness.frames import rows_of
from scoter import call, col, lit

VALUES = [
    *(None, True, -5, 2**40, 0.1, 1 / 3, -0.0, 5e-324, math.inf, math.nan),
    *("id", "'; DROP TABLE t; --", "a\0b", "\\é\n", b"\0\xff'", decimal.Decimal("-1.50")),
    *(decimal.Decimal("100"), decimal.Decimal("0.001")),
    *(datetime.date(2024, 2, 29), datetime.datetime(2024, 1, 1, 1, 2, 3, 4), datetime.time(1, 2)),
    *([0.1, None], {"a 'b": 0.1, 'c"': ["'"]}),
]


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_values_stay_what_they_are(session, sales, value):
    assert repr(rows_of(sales.limit(1).select(lit(value)))) == repr([(value,)])
    assert repr(rows_of(session.sql("SELECT ?", [value]))) == repr([(value,)])


@pytest.mark.parametrize("text", ["1E+3", "-2.5E+3", "0E+2", "1E-9"])
def test_decimals_with_exponents(session, sales, text):
    value = decimal.Decimal(text)
    assert rows_of(sales.limit(1).select(lit(value), lit([value]))) == [(value, [value])]
    assert rows_of(session.sql("SELECT ?, ?", [value, [value]])) == [(value, [value])]


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("round(1.234, ?)", 2),
        ("DATE '2020-01-02' + ?", 2),
        ("TIMESTAMPTZ '2020-03-28 12:00:00' + ?", datetime.timedelta(days=1)),
        ("?", datetime.time(1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))),
        ("?", np.datetime64("2020-01-01")),
        ("DATE '2020-01-02' > ?", "2020-01-01"),
        ("?", 2**63),
        ("?", uuid.UUID(int=1)),
        ("? IS NULL", None),
    ],
)
def test_parameters_are_duckdbs(session, pair, sql, value):
    sql = f"SELECT ({sql})::VARCHAR"
    for own in (session, pair.plain):
        own.execute("SET TimeZone = 'Europe/Berlin'")
    expected = pair.plain.execute(sql, [value]).fetchall()
    assert rows_of(session.sql(sql, [value])) == expected
    assert session.execute(sql, [value])[0].to_pylist() == list(expected[0])


def test_other_values(sales):
    moment = "2020-01-01 00:00:00.123456789"
    assert rows_of(sales.limit(1).select(lit(np.datetime64(moment)).cast("TEXT"))) == [(moment,)]
    falling = sales.select("id", "-id").limit(3)
    assert rows_of(falling.sort(lit(2), col("id"))) == [(0, 0), (1, -1), (2, -2)]
    values = [np.float32(0.5), np.int64(3), uuid.UUID(int=1), datetime.timedelta(days=1)]
    texts = sales.limit(1).select(lit(value).cast("VARCHAR") for value in values)
    assert rows_of(texts) == [("0.5", "3", str(uuid.UUID(int=1)), "1 day")]


@pytest.mark.parametrize("name", ["a.b", 'a"b', "select", "1", "*", "a + 1", " é "])
def test_names_stay_what_they_are(session, name):
    frame = session.from_arrow(pa.table({"a": [5], name: [7], "(a + 1)": [9]}))
    chosen = frame.select(col(name), (col("a") + 1).alias(f"{name}2"), lit(1).alias("one"))
    assert chosen.to_arrow().to_pylist() == [{name: 7, f"{name}2": 6, "one": 1}]


@pytest.mark.parametrize(
    ("expression", "sql"),
    [
        (
            (col("n") > 3) & ~(col("my tag") == "x1") | (col("id") <= 2),
            "n > 3 AND \"my tag\" <> 'x1' OR id <= 2",
        ),
        ((10 - col("n")) * -col("id") / 4 + 2 ** col("n") % 5, "(10 - n) * -id / 4 + 2 ** n % 5"),
        (col("id") // 7 != lit(3), "id // 7 <> 3"),
        (
            col("n").isin(1, 2) | col("shop").isin([3]) | col("n").isin([]),
            "n IN (1, 2) OR shop = 3",
        ),
        (col("id").between(5, col("shop") * 9), "id BETWEEN 5 AND shop * 9"),
        (call("nullif", col("n"), 1).isnull() & col("n").isnotnull(), "n = 1"),
        (call("coalesce", None, col("n")).isin(np.arange(3)), "n < 3"),
        (call("struct_pack", col("n").alias("q")), "{'q': n}"),
        (call("round", col("n").alias("q") / 3, 1), "round(n / 3, 1)"),
        (call("upper", col("my tag")), 'upper("my tag")'),
        (col("n") + duckdb.ColumnExpression("id"), "n + id"),
        (duckdb.ColumnExpression("id") * 2, "id * 2"),
    ],
)
def test_operators_are_those_of_sql(sales, expression, sql):
    assert rows_of(sales.select(expression)) == rows_of(sales.select(sql))


def test_every_method_takes_them(sales):
    shops = sales.select(col("shop").alias("key")).distinct()
    frame = (
        sales.filter(col("id") < lit(100))
        .with_columns(twice=col("n") * 2)
        .join(shops, condition=col("l", "shop") == col("r", "key") + 8)
        .group_by(call("nullif", col("key"), 0).alias("k"))
        .aggregate(call("count", col("twice")).alias("rows"))
    )
    assert frame.columns == ["k", "rows"]
    assert rows_of(frame.sort(col("k").desc().nulls_first())) == [(None, 10), (1, 10)]
    assert rows_of(frame.sort(col("k").asc().nulls_last())) == [(1, 10), (None, 10)]
    own = duckdb.ColumnExpression
    assert sales.select(own("id").alias("a b"), own("my tag")).columns == ["a b", "my tag"]


def test_mistakes(sales):
    with pytest.raises(TypeError, match="truth value"):
        sales.filter(0 < col("n") < 3)
    with pytest.raises(TypeError, match="direction"):
        sales.sort(duckdb.ColumnExpression("n").desc())
    with pytest.raises(TypeError, match="a column's name"):
        sales.repartition(by=col("n"))
    with pytest.raises(duckdb.BinderException, match="nothing"):
        sales.select(col("nothing")).to_arrow()


def test_parameters_of_a_frame(session, sales, pair):
    sales.create_view("v")
    frame = session.sql("SELECT id FROM v WHERE n = ? AND id < ? ORDER BY id LIMIT ?", [3, 20, 2])
    assert rows_of(frame.union(frame)) == [(3,), (10,)] * 2
    named = {"files": f"{pair.folder}/sales/*.parquet", "tag": "x1"}
    sql = 'SELECT count(*) FROM read_parquet($files) WHERE "my tag" = $tag'
    assert rows_of(session.sql(sql, named)) == [(200,)]
    for wrong in ((), [1, 2]):
        with pytest.raises(duckdb.InvalidInputException, match="parameter"):
            session.sql("SELECT ?", wrong)
