"""`scoter serve`, through the real ADBC driver."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import adbc_driver_manager as adbc
import pyarrow as pa
import pytest

from harness import processes
from harness.flight_sql import connect, rows
from harness.processes import eventually, load

ENDLESS = "SELECT sum(hash(a.i, b.i, c.i, d.i)) FROM t AS a, t AS b, t AS c, t AS d"


@pytest.fixture
def watcher(cluster):
    with processes.head(cluster) as head:
        yield head


def metric(server, name):
    return server.metrics()[f"scoter_server_{name}"]


def test_query_runs_on_the_workers(server, client):
    assert rows(client, "SELECT i % 2, count(*) FROM t GROUP BY 1 ORDER BY 1") == [
        (0, 3000),
        (1, 3000),
    ]
    ((query, workers),) = rows(
        client, "SELECT query, count(DISTINCT worker) FROM scoter_tasks() GROUP BY 1"
    )
    assert workers == 4
    assert eventually(lambda: query in [event["query"] for event in server.logged("query_ended")])
    assert server.get("/health")[0] == 200
    assert metric(server, "rows_total") >= 2


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT * EXCLUDE (time_tz, hugeint, uhugeint, bignum, bit, time, time_ns, date_array,
            timestamp_array, timestamptz_array) FROM test_all_types()""",
        "SELECT i, (['a', 'b'][i % 2 + 1])::ENUM('a', 'b') AS e FROM range(9000) r(i)",
        "SELECT i, repeat(md5(i::TEXT), 1000) FROM range(3000) r(i)",
        "FROM range(0)",
        "PIVOT (SELECT i % 3 AS k FROM range(10) r(i)) ON k",
        "CREATE TEMP TABLE a AS SELECT 1 AS i; FROM a",
        "DESCRIBE SELECT 1 AS i",
    ],
)
def test_rows_are_duckdbs(client, sql):
    with processes.plain() as plain, client.cursor() as cursor:
        expected = plain.execute(sql).to_arrow_table()
        actual = cursor.execute(sql).fetch_arrow_table()
    assert actual.schema.types == expected.schema.types
    for left, right in zip(actual.columns, expected.columns, strict=True):
        assert left.equals(right) or repr(left.to_pylist()) == repr(right.to_pylist())


def test_values_that_arrow_would_change_are_refused(client):
    for value in ("'10:00:00+09'::TIMETZ", "['infinity'::DATE]", f"{2**128 - 1}::UHUGEINT"):
        with pytest.raises((adbc.Error, pa.ArrowException, OSError), match='"odd" would change'):
            rows(client, f"SELECT {value} AS odd")
    rows(client, "SET arrow_lossless_conversion = true")
    assert rows(client, "SELECT [true, false, true]") == [([True, False, True],)]


def test_parameters_stay_values(client):
    text = "'; DROP VIEW t; --é"
    values = (text, None, date(2020, 2, 29), Decimal("1.50"), [1, 2])
    assert rows(client, "SELECT ?, ?, ?, ?, ?", values) == [values]
    with client.cursor() as cursor:
        sql = "SELECT count(*) FROM t WHERE i < $1 AND i <> $1 - 1"
        assert cursor.adbc_prepare(sql).types == [pa.int64()]
        assert [cursor.execute(sql, (n,)).fetchone() for n in (10, 4000)] == [(9,), (3999,)]
        named = pa.record_batch({"b": [1], "a": [10]})
        assert cursor.execute("SELECT $a - $b", named).fetchone() == (9,)
        with pytest.raises(adbc.ProgrammingError, match="has 1 parameters, but 2 were bound"):
            cursor.execute(sql, (1, 2))


def test_updates_count_their_rows_and_a_batch_is_all_or_nothing(client):
    with client.cursor() as cursor:
        cursor.executescript("CREATE TABLE u (i INTEGER PRIMARY KEY, s TEXT)")
        cursor.executemany("INSERT INTO u VALUES (?, ?)", [(1, "a"), (2, None)])
        assert cursor.rowcount == 2
        with pytest.raises(adbc.Error, match="Duplicate key"):
            cursor.executemany("INSERT INTO u VALUES (?, ?)", [(3, "c"), (1, "again")])
    rows(client, "INSERT INTO u SELECT i + 10, 'x' FROM t")
    assert rows(client, "SELECT count(*) FROM u") == [(6002,)]


def test_each_client_has_a_session(serve):
    server = serve(init="SET TimeZone = 'Asia/Tokyo'; CREATE TABLE u (i INTEGER)")
    state = "SELECT current_setting('TimeZone'), (SELECT count(*) FROM u)"
    with connect(server.address) as first, connect(server.address) as second:
        for sql in ("SET TimeZone = 'UTC'", "CREATE TEMP TABLE own AS FROM t", "BEGIN"):
            rows(first, sql)
        rows(first, "INSERT INTO u FROM own")
        assert (rows(first, state), rows(second, state)) == ([("UTC", 6000)], [("Asia/Tokyo", 0)])
        with pytest.raises(adbc.ProgrammingError, match="own does not exist"):
            rows(second, "FROM own")
        with pytest.raises(adbc.Error, match="Conversion Error"):
            rows(first, "SELECT ('x' || i)::INTEGER FROM u")
        rows(first, "ROLLBACK")
        assert rows(first, state) == [("UTC", 0)]
    assert metric(server, "sessions") == 0


def test_seed_lasts_in_a_session(client):
    draws = [(rows(client, "SELECT setseed(0.5)"), rows(client, "SELECT random()")) for _ in "ab"]
    assert draws[0] == draws[1]


def test_two_results_of_a_session_are_read_side_by_side(client):
    sql = "SELECT i * 1000 + j FROM t, range(100) r(j)"
    with client.cursor() as first, client.cursor() as second:
        readers = [cursor.execute(sql).fetch_record_batch() for cursor in (first, second)]
        assert [reader.read_all().num_rows for reader in readers] == [600_000] * 2


def test_catalog(serve, servers):
    source = servers.create("postgres", "CREATE TABLE orders (id integer, note text);")
    server = serve(init=source.attach("shop") + ";")
    with connect(server.address) as client:
        assert client.adbc_get_info()["vendor_name"] == "Scoter"
        assert client.adbc_get_table_types() == ["LOCAL TEMPORARY", "TABLE", "VIEW"]
        assert client.adbc_get_table_schema("t") == pa.schema([("i", pa.int64())])
        found = client.adbc_get_objects(table_name_filter="ord%").read_all().to_pylist()
        assert rows(client, "SELECT count(*) FROM shop.orders") == [(0,)]
    columns = [
        (catalog["catalog_name"], table["table_name"], column["column_name"])
        for catalog in found
        for schema in catalog["catalog_db_schemas"]
        for table in schema["db_schema_tables"]
        for column in table["table_columns"]
    ]
    assert columns == [("shop", "orders", "id"), ("shop", "orders", "note")]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "Parser Error"),
        ("", "no statement"),
        ("SELECT error('é' || repeat('é', 100000) || i) FROM t", "Invalid Input Error: éé"),
        (
            "SELECT CASE WHEN i < 900000 THEN i ELSE error('late') END FROM range(1000000) r(i)",
            "late",
        ),
    ],
)
def test_error_reaches_the_client(client, sql, cause):
    with pytest.raises((adbc.Error, pa.ArrowException, OSError), match=cause):
        rows(client, sql or " ")
    assert rows(client, "SELECT count(*) FROM t") == [(6000,)]


@pytest.mark.parametrize("sql", [ENDLESS, f"CREATE TABLE u AS {ENDLESS}"])
def test_cancel_stops_the_tasks(client, watcher, sql):
    with client.cursor() as cursor, ThreadPoolExecutor() as threads:
        query = threads.submit(lambda: cursor.execute(sql).fetchall())
        started = eventually(lambda: load(watcher, "running_tasks") > 0)
        cursor.adbc_cancel()
        assert started
        assert "cancel" in str(query.exception()).lower()
    assert eventually(lambda: load(watcher) == 0)
    assert rows(client, "SELECT 1") == [(1,)]


def test_tasks_wait_until_the_rows_are_asked_for(client, watcher):
    with client.cursor() as never_read, client.cursor() as read:
        never_read.adbc_execute_partitions(ENDLESS)
        [ticket], _ = read.adbc_execute_partitions("SELECT count(DISTINCT i) FROM t")
        read.adbc_read_partition(ticket)
        assert read.fetchall() == [(6000,)]
        assert eventually(lambda: load(watcher) == 0)


def test_client_that_is_killed_stops_the_tasks(server, watcher):
    code = f"from harness.flight_sql import *; rows(connect({server.address!r}), {ENDLESS!r})"
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=paths) as client:
        started = eventually(lambda: load(watcher, "running_tasks") > 0)
        client.kill()
    assert started
    assert eventually(lambda: load(watcher) == 0 and metric(server, "queries") == 0)


def test_slow_client_holds_back_the_tasks(server, client, watcher):
    rows(client, "SET scoter_stage_tasks = 100")
    sql = "SELECT hash(i, j) FROM scoter_repartition((FROM t), 600), range(20000) r(j)"
    with client.cursor() as cursor:
        reader = cursor.execute(sql).fetch_record_batch()
        reader.read_next_batch()
        assert eventually(lambda: load(watcher, "running_tasks + waiting_tasks") == 0)
        assert load(watcher, "page_bytes") + metric(server, "memory_bytes") < 100e6  # of 960 MB
    assert eventually(lambda: load(watcher) == 0)


def test_session_past_the_limit_is_refused(serve):
    server = serve("--max-sessions", 2)
    with connect(server.address) as first, connect(server.address) as second:
        assert rows(first, "SELECT 1") == rows(second, "SELECT 1")
        with pytest.raises(adbc.Error, match="Too many sessions"), connect(server.address) as third:
            rows(third, "SELECT 1")


def test_idle_session_ends(serve):
    server = serve("--idle-seconds", 1)
    with connect(server.address) as client:
        rows(client, "SELECT 1")
        assert eventually(lambda: metric(server, "sessions") == 0)
        with pytest.raises(adbc.Error, match="This session has ended"):
            rows(client, "SELECT 1")


def test_sigterm_lets_a_result_be_read_to_its_end(serve):
    server = serve("--drain-seconds", 120)  # which no slow machine runs out of
    with connect(server.address) as client:
        cursor = client.cursor()
        reader = cursor.execute("FROM range(20000000)").fetch_record_batch()
        server.process.send_signal(signal.SIGTERM)
        assert eventually(lambda: server.get("/health")[0] == 503)
        with pytest.raises(adbc.Error, match="shutting down"):
            rows(client, "SELECT 1")
        assert sum(batch.num_rows for batch in reader) == 20_000_000
        assert server.process.wait() == 0
        with pytest.raises(adbc.Error, match="Unavailable"):
            cursor.close()
