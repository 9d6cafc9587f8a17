"""Transactions over Flight SQL: by the driver's actions, and by BEGIN."""

import os
import subprocess
import sys

import adbc_driver_manager as adbc
import pytest

from harness.flight_sql import connect, rows
from harness.processes import eventually

COUNT = "SELECT count(*) FROM u"


@pytest.fixture
def server(serve):
    return serve(init="CREATE TABLE u (i INTEGER PRIMARY KEY); INSERT INTO u FROM range(3)")


@pytest.fixture
def manual(server):
    with connect(server.address, autocommit=False) as connected:
        yield connected


def test_rollback_and_commit(manual, client):
    with manual.cursor() as cursor:  # which keeps its prepared statement between transactions
        for end, left in ((manual.rollback, 3), (manual.rollback, 3), (manual.commit, 0)):
            cursor.execute("DELETE FROM u")
            assert (rows(manual, COUNT), rows(client, COUNT)) == ([(0,)], [(3,)])
            end()
            assert rows(client, COUNT) == [(left,)]


def test_every_way_to_write_is_undone(manual, client):
    with manual.cursor() as cursor:
        cursor.executemany("INSERT INTO u VALUES (?)", [(7,), (8,)])
        cursor.execute("CREATE TABLE v AS FROM t")
    assert manual.adbc_get_table_schema("v").names == ["i"]
    manual.rollback()
    assert rows(client, COUNT) == [(3,)]
    assert rows(client, "FROM duckdb_tables() WHERE table_name = 'v'") == []


def test_commit_after_a_failure_fails(manual, client):
    rows(manual, "DELETE FROM u WHERE i = 0")
    with pytest.raises(adbc.Error, match="Duplicate key"):
        rows(manual, "INSERT INTO u FROM range(5000, 0, -1)")
    with pytest.raises(adbc.Error, match="aborted"):
        rows(manual, COUNT)
    with pytest.raises(adbc.Error, match="rolled back"):
        manual.commit()
    assert rows(client, COUNT) == [(3,)]


def test_batch_that_fails_halfway_cannot_be_committed(client):
    rows(client, "BEGIN")
    sql = "INSERT INTO u SELECT count(*) + 10 FROM query_table(?)"
    with client.cursor() as cursor, pytest.raises(adbc.Error, match="Catalog Error"):
        cursor.executemany(sql, [("u",), ("missing",)])
    with pytest.raises(adbc.Error, match="rolled back"):
        rows(client, "COMMIT")
    assert rows(client, COUNT) == [(3,)]


def test_statements_that_cannot_join_fail(manual, client, tmp_path):
    rows(manual, "DELETE FROM u")
    for sql, cause in [
        (f"COPY t TO '{tmp_path}/out/a.csv'", "can't undo"),
        (f"EXPORT DATABASE '{tmp_path}/out'", "can't undo"),
        ("COMMIT", "driver's own commit"),
        ("SELECT 1; BEGIN", "driver's own commit"),
    ]:
        with pytest.raises(adbc.Error, match=cause):
            rows(manual, sql)
    assert (rows(manual, COUNT), rows(client, COUNT)) == ([(0,)], [(3,)])
    assert not list((tmp_path / "out").iterdir())


def test_statement_from_before_the_transaction_does_not_slip_past_it(client):
    with client.cursor() as cursor:
        cursor.execute("DELETE FROM u WHERE i = ?", [0])
        client.adbc_connection.set_autocommit(False)
        with pytest.raises(adbc.Error, match="prepared outside"):
            cursor.execute("DELETE FROM u WHERE i = ?", [1])
    assert rows(client, COUNT) == [(2,)]


def test_writes_of_a_client_that_is_gone_are_rolled_back(server, client):
    code = f"""from harness.flight_sql import *
client = connect({server.address!r}, autocommit=False)
rows(client, "DELETE FROM u")
os._exit(0)"""
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=paths, check=True)
    assert rows(client, COUNT) == [(3,)]
    assert eventually(lambda: server.metrics()["scoter_server_sessions"] == 1)
    assert rows(client, "DELETE FROM u") == [(3,)]


def test_failed_statement_of_several_parts_leaves_no_transaction(client):
    rows(client, "CREATE TABLE e AS SELECT 1 AS i")
    with pytest.raises(adbc.Error, match="absent"):
        rows(client, "ALTER TABLE e ADD j INT DEFAULT nextval('absent')")
    assert rows(client, "FROM e") == [(1,)]
