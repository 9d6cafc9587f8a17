"""create_function, compared with DuckDB's own."""

import datetime
import decimal
import itertools
import math
import os
import re
import threading
import uuid

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import scoter
from harness import processes
from harness.frames import rows_of, workers_used


@pytest.fixture
def both(python_session, tmp_path):
    """Registers a function on both sides, and gives what compares a query."""
    with processes.plain() as plain:
        plain.execute(f"CREATE VIEW t AS FROM '{tmp_path}/*.parquet'")

        for own in (plain, python_session):
            own.execute("SET TimeZone = 'Europe/Oslo'")

        def outcome(run):
            try:
                return run().to_pylist()
            except duckdb.Error as error:
                return type(error)

        def compare(sql, *arguments, **options):
            plain.create_function("f", *arguments, **options)
            python_session.create_function("f", *arguments, **options)
            expected = outcome(lambda: plain.execute(sql).to_arrow_table())
            plain.remove_function("f")
            assert outcome(lambda: python_session.execute(sql)) == expected, (sql, arguments)
            return expected

        yield compare


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT f(i) FROM t",
        "SELECT i FROM t WHERE f(i) % 7 = 0",
        "SELECT f(k) AS g, sum(f(i))::BIGINT FROM t GROUP BY g ORDER BY g",
        "SELECT count(*) FROM t a JOIN t b ON f(a.i) = b.i",
        "SELECT i FROM t ORDER BY -f(i) LIMIT 5",
        "SELECT sum(f(i)) OVER (PARTITION BY k ORDER BY i)::BIGINT AS n FROM t ORDER BY i",
        "SELECT list_transform([i, k], x -> f(x)), f(3) FROM t",
        "SELECT CASE WHEN k = 1 THEN f(f(i)) END FROM t",
    ],
)
def test_runs_on_workers_wherever_it_stands(both, python_session, sql):
    offset = 5
    assert len(both(sql, lambda i: 2 * i + offset, ["BIGINT"], "BIGINT")) > 0
    assert workers_used(python_session) == 2


@pytest.mark.parametrize("kind", ["native", "arrow"])
@pytest.mark.parametrize("nulls", ["default", "special"])
@pytest.mark.parametrize("errors", ["default", "return_null"])
def test_nulls_and_exceptions(both, python_session, kind, nulls, errors):
    functions = {
        "native": [lambda s: f"<{s}>", lambda s: None, lambda s: 1 / 0, lambda s: next(iter(()))],
        "arrow": [
            lambda s: pc.fill_null(s, "none"),
            lambda s: pa.nulls(len(s), pa.string()),
            lambda s: 1 / 0,
            lambda s: ["too few"],
        ],
    }
    options = {"type": kind, "null_handling": nulls, "exception_handling": errors}
    if (kind, nulls, errors) == ("arrow", "default", "return_null"):
        # DuckDB's own then leaves the rows between NULLs unset.
        python_session.create_function("f", functions[kind].pop(2), [str], str, **options)
        assert rows_of(python_session.sql("SELECT count(f(s)) FROM t")) == [(0,)]
    for function in functions[kind]:
        both("SELECT f(s) FROM t", function, ["VARCHAR"], "VARCHAR", **options)
    assert both("SELECT f(NULL) FROM t", functions[kind][0], ["VARCHAR"], "VARCHAR", **options)


def test_arguments_of_every_type(both):
    values = duckdb.sql("FROM test_all_types()")
    # DuckDB's own function can't take the others either.
    columns = [name for name in values.columns if name not in ("geometry", "time_ns")]
    for column in columns:
        if column == "interval":
            column = "INTERVAL '3 months 2 days 5 seconds'"
        elif column == "timestamp_tz" or "timestamptz" in column:
            column = "TIMESTAMPTZ '2024-01-01 10:00:00+02'"
        else:
            column = f'"{column}"'
        sql = f"SELECT f({column}) FROM test_all_types()"
        both(sql, lambda value: ascii(value), None, "VARCHAR", null_handling="special")


def test_results_of_every_kind(both):
    moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 4)
    values = [True, -1, 2**40, 2**70, 1.5, 2.5, math.nan, math.inf, "7", "é", b"\0", np.int64(3)]
    values += [decimal.Decimal("1.25"), moment, uuid.UUID(int=5), [1, None], {"a": 1}, object]
    types = ["BOOLEAN", "INTEGER", "BIGINT", "HUGEINT", "DOUBLE", "DECIMAL(5, 1)", "VARCHAR"]
    types += ["BLOB", "TIMESTAMP", "UUID", "INT[]", "STRUCT(a INT)", "ENUM('7')", "JSON"]

    def giving(value):
        return lambda _: value

    chosen = [(v, t) for n, (v, t) in enumerate(itertools.product(values, types)) if n % 3 == 0]
    chosen += [(v, "DOUBLE[]") for v in ([], [1.5, None], [math.nan], [1, 2.5], (1.5,), [[1.5]])]
    chosen += [(value, "DOUBLE") for value in values[:9]]
    for value, kind in chosen:
        both("SELECT f(1)::VARCHAR AS f", giving(value), ["INT"], kind)


def test_types_from_annotations_and_of_the_user(both, python_session):
    def label(i: int, s: str) -> list[str]:
        return [s] * (i % 2)

    assert both("SELECT f(i, s) FROM t", label)
    assert both("SELECT f(i, s, k) FROM t", lambda *all: len(all), None, int)
    assert both("SELECT f() FROM t", lambda: 1, [], "INT", side_effects=True)
    assert both("SELECT f(s) FROM t", lambda i: i, ["DATE"], "INT") is duckdb.BinderException
    python_session.execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
    python_session.create_function("cheer", lambda m: m.replace("s", "gl"), ["mood"], "mood")
    sql = "SELECT DISTINCT cheer(if(k = 0, 'sad', 'glad')::mood)::VARCHAR FROM t"
    assert rows_of(python_session.sql(sql)) == [("glad",)]


def test_side_effects_mean_a_call_for_each_row(python_session):
    python_session.create_function("f", lambda: uuid.uuid4().hex, [], str, side_effects=True)
    assert rows_of(python_session.sql("SELECT count(DISTINCT f()) FROM t")) == [(30000,)]


def test_frames_keep_the_function_that_they_were_made_with(python_session, tmp_path):
    python_session.create_function("abs", lambda i: i + 1, ["BIGINT"], "BIGINT")
    frames = [python_session.table("t"), python_session.read_parquet(f"{tmp_path}/*.parquet")]
    frames = [frame.aggregate("max(abs(i))") for frame in frames]
    python_session.create_function("ABS", lambda i: i + 2, ["BIGINT"], "BIGINT")
    frames.append(python_session.sql("SELECT max(abs(i)) FROM t"))
    python_session.remove_function("abs")
    frames.append(python_session.sql("SELECT max(abs(i)) FROM t"))
    assert [rows_of(frame)[0][0] for frame in frames] == [30000, 30000, 30001, 29999]
    with pytest.raises(duckdb.CatalogException):
        python_session.remove_function("abs")


def test_traceback_reaches_the_head(python_session):
    def inner(i):
        raise KeyError(f"no {i}\0\ud800" if i == 29999 else "")

    python_session.create_function("f", lambda i: inner(i) if i == 29999 else i, [int], int)
    with pytest.raises(duckdb.InvalidInputException) as raised:
        python_session.execute("SELECT sum(f(i)) FROM t")
    pattern = r"(?s)executing 'f': KeyError: 'no 29999.*test_functions.py.*<lambda>.*in inner"
    assert re.search(pattern, str(raised.value))
    assert "_interpreter" not in str(raised.value)


def test_what_cant_be_sent_is_refused_at_once(python_session):
    lock, large = threading.Lock(), bytes(65 << 20)
    with pytest.raises(TypeError, match=r"'f' refers to something.*lock"):
        python_session.create_function("f", lambda: lock.locked(), [], bool)
    with pytest.raises(duckdb.InvalidInputException, match="65 MiB, and the limit is 64"):
        python_session.create_function("f", lambda: len(large), [], int)
    with pytest.raises(duckdb.CatalogException, match="nothing"):
        python_session.create_function("f", lambda: 1, [], "nothing")


@pytest.mark.parametrize("workers", [None, 2, "in-process:2"])
def test_head_and_local_workers(workers, tmp_path):
    with scoter.Session(workers) as session:
        session.execute(f"COPY (FROM range(300000)) TO '{tmp_path}/a.parquet'")
        session.create_function("pid", lambda i: os.getpid(), [int], int)
        sql = f"SELECT DISTINCT pid(range) FROM '{tmp_path}/a.parquet'"
        assert (os.getpid(),) not in rows_of(session.sql(sql))
        assert workers_used(session) == (2 if workers else 0)
