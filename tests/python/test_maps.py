"""map_batches and map_groups."""

import collections
import datetime
import os
import random
import time

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import scoter
from harness.frames import rows_of, workers_used

ONE = pa.schema({"n": pa.int64()})


@pytest.fixture(params=["workers", "head"])
def session(request, python_session):
    if request.param == "head":
        python_session.execute("SET scoter_workers = ''; SET threads = 3")
    return python_session


def test_rows_keep_their_order(session):
    doubled = session.table("t").map_batches(lambda rows: {"n": pc.multiply(rows["i"], 2)}, ONE)
    assert rows_of(doubled) == [(2 * i,) for i in range(30000)]
    assert rows_of(doubled.limit(3, 20000)) == [(40000,), (40002,), (40004,)]
    falling = session.table("t").sort("i DESC").map_batches(lambda rows: {"n": rows["i"]}, ONE)
    assert rows_of(falling) == [(i,) for i in reversed(range(30000))]


def test_no_step_moves_below_it(session):
    frame = session.table("t")
    shifted = frame.map_batches(
        lambda rows: rows.set_column(0, "i", pc.add(rows["i"], rows["k"])), frame.schema
    )
    assert rows_of(shifted.filter("i = 18").select("k")) == [(9,), (4,)]
    assert rows_of(shifted.aggregate("count(*)")) == [(30000,)]
    assert rows_of(shifted.join(shifted, "i").aggregate("count(*)")) == [(59990,)]
    shifted.create_view("v")
    sql = """WITH w AS NOT MATERIALIZED (FROM v) SELECT count(*) FROM w
        WHERE i IN (SELECT i + 2 FROM w) AND i < 10"""
    assert rows_of(session.sql(sql)) == [(4,)]


def test_batches_may_shrink_and_grow(session):
    def repeated(rows):
        return pa.record_batch({"n": [i for i in rows["i"].to_pylist() if i < 3] * 5000}, ONE)

    frame = session.table("t")
    assert len(rows_of(frame.map_batches(repeated, ONE))) == 15000
    assert rows_of(frame.filter("i < 0").map_batches(lambda _: 1 / 0, ONE)) == []


@pytest.mark.parametrize("size", [7, 3000])
def test_batch_size(session, size):
    frame = session.table("t").filter("i < 9000")
    sizes = frame.map_batches(lambda rows: {"n": [rows.num_rows]}, ONE, batch_size=size)
    assert rows_of(sizes.aggregate("max(n)", "sum(n)::INT")) == [(size, 9000)]


def test_wide_rows_come_in_small_batches(session):
    wide = session.sql("SELECT repeat('x', 20000 + k) FROM t WHERE i < 3000")
    sizes = wide.map_batches(lambda rows: {"n": [rows.nbytes]}, ONE)
    assert 1 << 20 < rows_of(sizes.aggregate("max(n)"))[0][0] < 5 << 20


def test_a_class_is_built_once_in_each_process(python_session):
    class Model:
        def __init__(self):
            self.token = random.getrandbits(60)

        def __call__(self, rows):
            return {"process": [os.getpid()], "token": [self.token]}

    schema = pa.schema({"process": pa.int64(), "token": pa.int64()})
    python_session.execute("SET scoter_stage_tasks = 6")
    frame = python_session.table("t").map_batches(Model, schema=schema, batch_size=100)
    seen = set(rows_of(frame))
    assert workers_used(python_session) == 2
    assert len(seen) == len(dict(seen)) >= 2
    assert "python:Model" in frame.explain()


@pytest.mark.parametrize("lossless", [False, True])
def test_values_come_back_as_they_went(session, lossless):
    session.execute(f"SET arrow_lossless_conversion = {lossless}")
    frame = session.sql("""SELECT i, s, k = 1 AS b, [s, NULL] AS l, {'a': i, 'b': [k = 2]} AS r,
        MAP {k: s} AS m, (i / 7)::DECIMAL(20, 3) AS d, DATE '2024-01-01' + k::INT AS day,
        to_timestamp(i) AS moment, to_days(k) AS span, md5(i::TEXT)::UUID AS u, [i, k]::INT[2] AS a,
        i::HUGEINT AS h, to_json(s) AS j, s::ENUM('x1', 'x2') AS e,
        if(k = 1, i::UNION(n BIGINT, t TEXT), i::TEXT) AS either FROM t""")
    as_text = "COLUMNS(*)::VARCHAR"
    same = frame.map_batches(lambda rows: rows, frame.schema, batch_size=3001)
    assert rows_of(same.select(as_text)) == rows_of(frame.select(as_text))


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ({"m": [1]}, duckdb.InvalidInputException, r"columns are \['m'\], not \['n'\]"),
        ({"n": [1.5]}, duckdb.ConversionException, 'column "n"'),
        (None, duckdb.InvalidInputException, "can't make a table of <class 'NoneType'>"),
    ],
)
def test_results_that_dont_fit(session, result, error, message):
    with pytest.raises(error, match=message):
        session.table("t").map_batches(lambda _: result, ONE).to_arrow()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([datetime.datetime(2020, 1, 1, 13)], pa.date32()),
        ([2], pa.bool_()),
        ([{"a": 1.5, "bb": 2}], pa.struct({"a": pa.float64(), "b": pa.int64()})),
        ([2**64], pa.int64()),
    ],
)
def test_no_value_changes_on_its_way_into_the_schema(session, values, kind):
    frame = session.sql("SELECT 1").map_batches(lambda _: {"n": values}, pa.schema({"n": kind}))
    with pytest.raises(duckdb.ConversionException, match='column "n"'):
        frame.to_arrow()


@pytest.mark.parametrize(
    ("result", "kind", "expected"),
    [
        (pd.DataFrame({"n": [5, 6, 7, 8]}).query("n != 6 and n != 5"), pa.int8(), [7, 8]),
        (pd.DataFrame({"n": [5, 7, 6]}).sort_values("n"), pa.int64(), [5, 6, 7]),
        (pl.DataFrame({"n": ["a"]}, {"n": pl.Categorical}), pa.string(), ["a"]),
        ({"n": [{"a": 1}]}, pa.map_(pa.string(), pa.int64()), [[("a", 1)]]),
        ({"n": [2**63]}, pa.uint64(), [2**63]),
        ({"n": [[0.5], None]}, pa.list_(pa.float32()), [[0.5], None]),
        ({"n": [None]}, pa.null(), [None]),
        ({"n": [None]}, pa.struct({"a": pa.int8()}), [None]),
        ({"n": []}, pa.string(), []),
    ],
)
def test_results_as_people_return_them(session, result, kind, expected):
    frame = session.sql("SELECT 1").map_batches(lambda _: result, pa.schema({"n": kind}))
    assert frame.to_arrow()["n"].to_pylist() == expected


def test_bad_arguments_and_values(session):
    frame = session.table("t")
    with pytest.raises(duckdb.NotImplementedException, match="each interval"):
        frame.group_by("[to_days(k)]").map_groups(len, ONE)
    with pytest.raises(TypeError, match="a function or a class"):
        frame.map_batches("f", ONE)
    with pytest.raises(ValueError, match="batch_size"):
        frame.map_batches(len, ONE, batch_size=0)
    with pytest.raises(ValueError, match="schema"):
        frame.map_batches(len, pa.schema([]))
    with pytest.raises(duckdb.ConversionException, match="infinite dates"):
        frame.select("i", "'infinity'::DATE").map_batches(len, ONE).to_arrow()


@pytest.mark.parametrize(
    ("keys", "key_of"),
    [
        (["k"], lambda i: i % 10),
        (["s", "k"], lambda i: i % 30),
        ([scoter.col("i") // 3], lambda i: i // 3),
        (["if(i < 29000, 0, i)"], lambda i: i * (i >= 29000)),
        (["if(k < 5, 'a', 'A') COLLATE NOCASE"], lambda i: 0),
        (
            ["if(k < 5, 0::DOUBLE, -(0::DOUBLE))", "[INTERVAL 1 DAY, to_hours(24)][k % 2 + 1]"],
            lambda i: 0,
        ),
        ([], lambda i: 0),
    ],
)
def test_each_group_comes_whole(session, keys, key_of):
    def summary(group):
        assert isinstance(group, pa.Table)
        assert group.column_names == ["i", "k", "s"]
        return pa.table({"rows": [len(group)], "total": [pc.sum(group["i"]).as_py()]})

    groups = collections.defaultdict(list)
    for i in range(30000):
        groups[key_of(i)].append(i)
    schema = pa.schema({"total": pa.int64(), "rows": pa.int32()})
    found = rows_of(session.table("t").group_by(keys).map_groups(summary, schema=schema))
    assert sorted(found) == sorted((sum(group), len(group)) for group in groups.values())


def test_it_persists_and_writes(python_session, tmp_path):
    def noise(rows):
        return {"n": [random.getrandbits(60) for _ in range(len(rows))]}

    kept = python_session.table("t").map_batches(noise, ONE).persist()
    assert kept.write_parquet(tmp_path / "out") == 30000
    assert rows_of(python_session.read_parquet(tmp_path / "out")) == rows_of(kept)


def test_one_row_group_and_the_heads_rows_spread(python_session, tmp_path):
    def parent(rows):
        time.sleep(0.05)
        return {"n": [os.getppid()]}

    python_session.execute("SET scoter_workers = 2")
    one = python_session.read_parquet(tmp_path / "0.parquet")
    own = python_session.from_arrow(pa.table({"i": range(100000)})).repartition(0)
    for frame in (one, own):
        assert len(set(rows_of(frame.map_batches(parent, ONE)))) == 2
