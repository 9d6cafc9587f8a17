"""No client ends the server, or keeps others from it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import adbc_driver_manager as adbc
import pyarrow as pa
import pytest
from pyarrow import flight

from harness import processes
from harness.flight_sql import connect, rows
from harness.processes import eventually, load

FAILURE = (adbc.Error, pa.ArrowException, OSError)
LISTS = "(repeat('[', {n}) || repeat(']', {n}))"
OBJECTS = """(repeat('{{"a":', {n}) || '1' || repeat('}}', {n}))"""
RECURSIVE = [
    f"json_structure({LISTS})",
    f"json_contains({LISTS}, {LISTS})",
    f"json_merge_patch({OBJECTS}, {OBJECTS})",
    f"{LISTS}::JSON::VARIANT::TEXT",
    *(f"repeat('a', {{n}}) {op} repeat('%_', {{n}})" for op in ("LIKE", "NOT LIKE", "ILIKE")),
    "repeat('a', {n}) GLOB repeat('*?', {n})",
    "like_escape(repeat('a', {n}), repeat('%_', {n}), '$')",
]


def test_result_that_arrow_lacks_is_only_refused(client):
    for _ in range(20):
        for sql in ("SELECT 1::VARIANT", "SELECT 1, [1::VARIANT]", "SELECT i::VARIANT FROM t"):
            with pytest.raises(FAILURE, match="VARIANT"):
                rows(client, sql)
    assert rows(client, "SELECT 1") == [(1,)]


def test_deep_values_work_or_fail(client, tmp_path):
    (tmp_path / "data" / "deep.json").write_text("[" * 500_000 + "]" * 500_000)
    for call in RECURSIVE:
        assert rows(client, f"SELECT {call.format(n=9000)} IS NULL") == [(False,)]
        # As a constant, and on the workers.
        for sql in (f"SELECT {call.format(n=500_000)}", f"SELECT {call} FROM t WHERE i = 5000"):
            with pytest.raises(FAILURE, match=r"10000 (levels|wildcards)"):
                rows(client, sql.replace("{n}", "100 * i").replace("{{", "{").replace("}}", "}"))
    for sql in (
        f"SELECT from_json('1', {LISTS.format(n=500_000)})",
        f"FROM read_json('{tmp_path}/data/deep.json', format = 'unstructured')",
    ):
        with pytest.raises(FAILURE, match="10000 levels"):
            rows(client, sql)
    assert rows(client, "SELECT count(*) FROM scoter_workers() WHERE state = 'ready'") == [(3,)]


@pytest.mark.parametrize(
    "sql",
    [
        """CREATE VIEW v AS SELECT 1; CREATE OR REPLACE VIEW v AS
           FROM json_execute_serialized_sql(json_serialize_sql('FROM v')); FROM v""",
        "CREATE MACRO m() AS json_serialize_plan('SELECT m()', optimize := true); SELECT m()",
        "CREATE VIEW v AS SELECT 1; CREATE OR REPLACE VIEW v AS FROM query('FROM v'); FROM v",
        "SELECT " + "(" * 100_000 + "1" + ")" * 100_000,
        "SELECT 1" + " + 1" * 100_000,
    ],
    ids=range(5),
)
def test_endless_statements_fail(client, sql):
    with pytest.raises(FAILURE):
        rows(client, sql)
    assert rows(client, "SELECT count(*) FROM t") == [(6000,)]


def test_internal_error_fails_only_its_statement(client):
    rows(client, "CREATE TABLE u AS FROM t")
    with pytest.raises(FAILURE, match="INTERNAL Error"):
        rows(
            client,
            "SELECT equi_width_bins(0::DOUBLE, 1e-323 * range, 1000, false) FROM range(1, 3)",
        )
    assert rows(client, "DELETE FROM u") == [(6000,)]


TEXT = "x" * 100_000
REPEATED = pa.DictionaryArray.from_arrays(pa.array([0] * 3000, pa.int8()), [TEXT])


@pytest.mark.parametrize(
    "column",
    [
        REPEATED,
        pa.ListArray.from_arrays([0, 3000], REPEATED),
        pa.StructArray.from_arrays([REPEATED], ["a"]),
        pa.RunEndEncodedArray.from_arrays([3000], [TEXT]),
        pa.ListArray.from_arrays([0, 20_000_000], pa.nulls(20_000_000)),
    ],
    ids=lambda column: str(column.type),
)
def test_parameters_are_weighed_unpacked(client, column):
    with client.cursor() as cursor, pytest.raises(adbc.Error, match="once they are unpacked"):
        cursor.executemany("SELECT ?", pa.table({"a": column}))


def test_sessions_of_clients_that_hung_up_make_room(serve):
    server = serve("--max-sessions", 3)
    with connect(server.address) as first:
        rows(first, "CREATE TEMP TABLE own AS SELECT 1")
        for _ in range(6):
            with flight.connect(f"grpc://{server.address}") as raw:
                login = raw.authenticate_basic_token("any", os.environ["SCOTER_CLIENT_TOKEN"])
                assert list(raw.list_actions(flight.FlightCallOptions(headers=[login])))
        assert rows(first, "FROM own") == [(1,)]


@contextmanager
def stalled(server, sql):
    """Gives a function that reads on, and counts all rows."""
    with connect(server.address) as client, client.cursor() as cursor:
        reader = cursor.execute(sql).fetch_record_batch()
        first = reader.read_next_batch().num_rows
        yield lambda: first + sum(batch.num_rows for batch in reader)


def answers(client, sql):
    try:
        return rows(client, sql)
    except FAILURE:
        return None


def test_frozen_client_gets_the_rest_of_its_rows(server):
    code = f"""from harness.flight_sql import *
cursor = connect({server.address!r}).cursor()
reader = cursor.execute("FROM range(5_000_000)").fetch_record_batch()
os.kill(os.getpid(), {signal.SIGSTOP})
print(reader.read_all().num_rows)"""
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=paths, stdout=subprocess.PIPE) as child:
        os.waitpid(child.pid, os.WUNTRACED)
        time.sleep(10)  # a worker's heartbeat
        child.send_signal(signal.SIGCONT)
        assert child.stdout.read() == b"5000000\n"


def test_stalled_client_gives_up_its_place(serve):
    server = serve("--max-queries", 1)
    with stalled(server, "FROM range(9_000_000)") as finish, connect(server.address) as other:
        assert eventually(lambda: answers(other, "SELECT 1"))
        assert finish() == 9_000_000


def test_stalled_client_gives_up_a_source(serve, servers):
    view = "CREATE TABLE big AS SELECT i, repeat('x', 100) AS s FROM generate_series(1, 500000) i;"
    attach = servers.create("postgres", view).attach("shop", ", MAX_CONNECTIONS 1")
    server = serve(init=attach + ";")
    with stalled(server, "FROM shop.big") as finish, connect(server.address) as other:
        assert rows(other, "SELECT max(i) FROM shop.big") == [(500_000,)]
        assert finish() == 500_000


def test_stalled_client_gives_up_its_workers(serve):
    with processes.worker("--max-queries", 1) as worker, processes.head([worker]) as watcher:
        server = serve(init=f"SET scoter_workers = '{worker.address}'")
        sql = "SELECT hash(i, j) FROM t, range(1500) r(j)"
        with stalled(server, sql) as finish, connect(server.address) as other:
            assert load(watcher) == 1
            assert eventually(lambda: answers(other, "SELECT sum(i) FROM t"))
            assert finish() == 9_000_000


def test_stalled_client_holds_up_no_checkpoint(serve, tmp_path):
    server = serve("-d", tmp_path / "own.duckdb", init="CREATE TABLE u AS FROM range(9_000_000)")
    with stalled(server, "FROM u") as finish, connect(server.address) as other:
        rows(other, "INSERT INTO u VALUES (1); CHECKPOINT")
        assert finish() == 9_000_000


def test_rows_that_nobody_reads_end(serve):
    server = serve("--idle-seconds", 1)
    with stalled(server, "FROM range(1_000_000_000)") as finish:
        assert eventually(lambda: server.metrics()["scoter_server_queries"] == 0)
        with pytest.raises(FAILURE, match="nobody read them"):
            finish()


def test_health_answers_beside_silent_callers(server):
    assert server.get("/health")[0] == 200
    host, port = server.logged("monitoring")[0]["address"].split(":")
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection((host, port))) for _ in range(8)]
        assert server.get("/health")[0] == 200
        for caller in silent:  # none had to be thrown out for that
            caller.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            assert b"200" in caller.recv(100)
