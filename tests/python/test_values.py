"""Rows go to Arrow, pandas and Polars and come from them unchanged, or the call fails."""

import datetime
import decimal
import math

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

import scoter

BIG = 1234567890123456789
NESTINGS = ["{}", "[{}]", "{{'a': {}}}", "array_value({})", "MAP {{1: {}}}", "union_value(u := {})"]
WAYS_OUT = {
    "execute": lambda session, sql: session.execute(sql),
    "to_arrow": lambda session, sql: session.sql(sql).to_arrow(),
    "to_reader": lambda session, sql: session.sql(sql).to_reader().read_all(),
    "capsule": lambda session, sql: pa.table(session.sql(sql)),
    "to_pandas": lambda session, sql: session.sql(sql).to_pandas(),
    "to_polars": lambda session, sql: session.sql(sql).to_polars(),
}
# A value that Arrow would change, and one of its type that it keeps.
CHANGED = {
    "'10:00:00+09'::TIMETZ": "'10:00:00+00'::TIMETZ",
    "'24:00:00'::TIME": "'23:59:59.999999'::TIME",
    "'24:00:00'::TIME_NS": "'23:59:59.999999999'::TIME_NS",
    f"{10**38}::HUGEINT": f"{10**38 - 1}::HUGEINT",
    f"(-{10**38})::HUGEINT": f"(-{10**38 - 1})::HUGEINT",
    f"{2**128 - 1}::UHUGEINT": f"{10**38 - 1}::UHUGEINT",
    "'infinity'::DATE": "'9999-12-31'::DATE",
    "'-infinity'::TIMESTAMP": "'9999-12-31'::TIMESTAMP",
    "'infinity'::TIMESTAMP_S": "'9999-12-31'::TIMESTAMP_S",
    "'infinity'::TIMESTAMP_MS": "'9999-12-31'::TIMESTAMP_MS",
    "'infinity'::TIMESTAMP_NS": "'2262-01-01'::TIMESTAMP_NS",
    "'infinity'::TIMESTAMPTZ": "'2024-01-01'::TIMESTAMPTZ",
    "INTERVAL 3000000 HOURS": "INTERVAL 2000000 HOURS",
    "'101'::BIT": "NULL::BIT",
    "7::BIGNUM": "NULL::BIGNUM",
}


@pytest.fixture(scope="module")
def alone():
    with scoter.Session() as session:
        yield session


def texts(frame):
    return frame.select("COLUMNS(*)::VARCHAR").to_arrow().to_pylist()


@pytest.mark.parametrize("value", CHANGED)
def test_value_that_arrow_would_change_is_refused_at_any_depth(alone, value):
    for nesting in [*NESTINGS, "[{{'a': [NULL, {}]}}]"]:
        rows = f"VALUES ({nesting.format(CHANGED[value])}), (NULL), ({nesting.format(value)})"
        frame = alone.sql(f"FROM ({rows}) t(odd)")
        with pytest.raises(duckdb.ConversionException, match=r'"odd" would change.*VARCHAR'):
            frame.to_arrow()
        frame.limit(2).to_arrow().validate(full=True)


@pytest.mark.parametrize("way", WAYS_OUT)
def test_every_way_out_refuses(alone, way):
    sql = "SELECT if(i = 200000, 'infinity', '2024-01-01')::DATE FROM range(200001) r(i)"
    with pytest.raises((duckdb.ConversionException, pa.ArrowException), match="infinite dates"):
        WAYS_OUT[way](alone, sql)


def test_values_that_no_row_holds_are_no_obstacle(alone):
    alone.execute("CREATE TABLE days AS SELECT ['infinity', '2024-01-01']::DATE[] AS all_days")
    rows = alone.execute("SELECT all_days[2:] AS day FROM days").to_pylist()
    assert rows == [{"day": [datetime.date(2024, 1, 1)]}]


@pytest.mark.parametrize("is_lossless", [False, True])
@pytest.mark.parametrize("nesting", NESTINGS[:-1])
def test_every_type_comes_back_the_same_or_is_refused(nesting, is_lossless):
    refused = set()
    with scoter.Session() as session:
        session.execute(f"SET arrow_lossless_conversion = {is_lossless}")
        everything = session.sql("FROM test_all_types()")
        for name in everything.columns:
            frame = everything.select(nesting.format(f'"{name}"') + " AS x")
            try:
                rows = frame.to_arrow()
            except duckdb.ConversionException:
                refused.add(name)
                continue
            if nesting.startswith("array") and "enum" in name:
                with pytest.raises(duckdb.NotImplementedException, match="can't read"):
                    session.from_arrow(rows)
            elif not (
                is_lossless and name in ("time", "time_ns")
            ):  # Arrow's own check knows no 24:00
                assert texts(session.from_arrow(rows)) == texts(frame), name
    assert (not refused) == is_lossless
    assert len(refused) < 15


def test_unions_in_many_batches_come_back_the_same(alone):
    member = "if(i % 3 = 0, i::UNION(n BIGINT, s VARCHAR), i::VARCHAR::UNION(n BIGINT, s VARCHAR))"
    frame = alone.sql(f"SELECT {member} AS u FROM range(150000) r(i) WHERE i % 7 > 0")
    assert texts(alone.from_arrow(frame.to_arrow().slice(5))) == texts(frame)[5:]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f"{BIG}", BIG),
        (f"{2**64 - 1}::UBIGINT", 2**64 - 1),
        (f"[{BIG}, NULL]", [BIG, None]),
        (f"array_value({BIG}, NULL)", [BIG, None]),
        (f"{{'a': {BIG}}}", {"a": BIG}),
        (f"[{{'a': {BIG}}}, NULL]", [{"a": BIG}, None]),
        (f"MAP {{1: {BIG}, 2: NULL}}", [(1, BIG), (2, None)]),
        ("{'a': '2020-01-01'::TIMESTAMP_NS}", {"a": pandas.Timestamp("2020-01-01")}),
        (f"{10**30}::HUGEINT", decimal.Decimal(10**30)),
    ],
)
def test_pandas_keeps_values_beside_a_null(alone, value, expected):
    rows = alone.sql(f"FROM (VALUES (1, {value}, 'a'), (2, NULL, 'b')) t(n, x, s)").to_pandas()
    assert (list(rows.columns), rows["n"].dtype) == (["n", "x", "s"], "int32")
    assert rows["x"].tolist()[0] == expected
    assert list(rows["x"].isna()) == [False, True]


def test_pandas_objects_come_back_the_same(alone):
    days = pandas.DataFrame({"day": [datetime.date(2020, 1, 1), None]})
    assert alone.from_pandas(days).to_pandas().equals(days)


def test_pandas_tells_nan_from_null(alone):
    rows = alone.sql("FROM (VALUES ('nan'::DOUBLE), (NULL)) t(x)").to_pandas()
    assert math.isnan(rows["x"][0])
    assert rows["x"][1] is pandas.NA


@pytest.mark.parametrize(
    ("value", "way"),
    [
        ("row(1, 2)", "to_pandas"),
        ("[row(1, 2)]", "to_polars"),
        ("union_value(a := 1)", "to_pandas"),
        ("{'a': INTERVAL 1 MONTH}", "to_polars"),
    ],
)
def test_type_that_a_library_lacks_is_refused(alone, value, way):
    with pytest.raises(duckdb.ConversionException, match='"odd" holds'):
        WAYS_OUT[way](alone, f"SELECT {value} AS odd")


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1000, 1500], pa.timestamp("ns", "UTC")),
        pa.array([1500, 2**63 - 1], pa.timestamp("ns")),
        pa.array([1000, -1], pa.duration("ns")),
        pa.array([(1, 2, 3000), (1, 2, 3)], pa.month_day_nano_interval()),
        pa.array([[1000], [None, 1]], pa.list_(pa.duration("ns"))),
        pa.array([{"a": 1000}, {"a": 1}], pa.struct({"a": pa.duration("ns")})),
        pa.array([[(1, 1000)], [(1, 1)]], pa.map_(pa.int8(), pa.duration("ns"))),
        pa.array([0, 5]).view(pa.date64()),
        pa.array([0, 86_400_000 * 2**32]).view(pa.date64()),
    ],
    ids=lambda values: str(values.type),
)
def test_value_that_duckdb_would_change_is_refused(alone, values):
    with pytest.raises(duckdb.InvalidInputException, match='column "odd"'):
        alone.from_arrow(pa.table({"odd": values}))
    assert len(texts(alone.from_arrow(pa.table({"odd": values[:1]})))) == 1


@pytest.mark.parametrize(
    "data",
    [
        pa.table({"odd": pa.array([b"\xff"]).view(pa.string())}),
        pa.table({"odd": pa.array([decimal.Decimal(100)], pa.decimal128(5, -2))}),
        pa.table({"odd": pa.RunEndEncodedArray.from_arrays([2], [1])}),
        pa.table({"odd": pa.array([1], pa.decimal256(45))}),
        pa.table({"odd": pa.nulls(1, pa.float16())}),
        pa.table({"odd": pa.DictionaryArray.from_arrays([0], [{"a": 1}])}),
        pandas.DataFrame({"odd": pandas.period_range("2020", periods=2, freq="M")}),
        pandas.DataFrame({"odd": [pandas.Timedelta(1)]}),
        pandas.DataFrame({"odd": [pandas.Timestamp(1)]}, dtype=object),
        pandas.DataFrame({"odd": [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 9)]}),
        pandas.DataFrame({"odd": [datetime.time(9, tzinfo=datetime.UTC)]}),
        polars.DataFrame({"odd": polars.Series([1], dtype=polars.Duration("ns"))}),
    ],
)
def test_input_that_duckdb_would_misread_is_refused(alone, data):
    with pytest.raises(duckdb.Error, match='column "odd"'):
        alone.from_arrow(data)
    assert alone.execute("SELECT 1").num_rows == 1
