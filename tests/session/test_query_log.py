"""`scoter_queries()` and `scoter_cancel` outside a server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pytest

import scoter
from harness import processes
from harness.processes import eventually

SECRET = "hunter2"


def test_another_connection_cancels_a_query():
    with processes.head("") as head, ThreadPoolExecutor() as threads:
        other = head.cursor()
        running = threads.submit(head.execute, "SELECT sum(hash(i)) FROM range(1e12::BIGINT) r(i)")
        listed = "SELECT id FROM scoter_queries() WHERE sql LIKE 'SELECT sum%'"
        assert eventually(lambda: other.execute(listed).fetchall())
        [(number,)] = other.execute(listed).fetchall()
        assert other.execute(f"CALL scoter_cancel({number})").fetchall() == [(True,)]
        assert isinstance(running.exception(), duckdb.InterruptException)
        state = f"SELECT state, scoter_cancel(id), user FROM scoter_queries() WHERE id = {number}"
        assert other.execute(state).fetchall() == [("cancelled", False, None)]
        with pytest.raises(duckdb.InvalidInputException, match="has the id 0"):
            other.execute("CALL scoter_cancel(0)")


def test_no_secret_is_listed():
    with processes.head("") as head:
        for sql in [
            f"CREATE SECRET s (TYPE scoter_postgres, PASSWORD {SECRET})",
            f"create /* a */ temporary secret t (TYPE absent, KEY_ID '{SECRET}')",
            f"ATTACH 'port=1 host=127.0.0.1 password={SECRET}' AS db (TYPE scoter_postgres)",
            f"SET s3_secret_access_key = '{SECRET}'",
            f"SET /* ours; all = */ s3_secret_access_key = '{SECRET}'",
            f"UPDATE t SET i = 1; -- update it\nSET -- it's new\n s3_session_token = '{SECRET}'",
            f"CALL scoter_query('db', $$ALTER ROLE r PASSWORD E'{SECRET}'$$)",
            f"UPDATE t SET i = 1\nSET s3_session_token = '{SECRET}'",
            f"FROM read_parquet('a', encryption_config = {{footer_key_value: '{SECRET}'}})",
            f"FROM absent({{'Authorization': 'Basic {SECRET}'}})",
            f"FROM absent('Bearer {SECRET}')",
            f"SET VARIABLE v = '{SECRET}'",
            f"FROM absent('mysql://me:{SECRET}@host/db')",
            f"FROM absent('https://host/a.csv?signature={SECRET}')",
            f"FROM absent('host=a PASSWORD = {SECRET}')",
            f"CALL scoter_query('db', 'CREATE ROLE r PASSWORD ''{SECRET}''')",
            f"CALL scoter_query('db', 'CREATE USER r IDENTIFIED BY ''{SECRET}''')",
            f"SELECT '{' ' * 9970}', 'mysql://me:{SECRET}{SECRET}{SECRET}@host'",
        ]:
            with suppress(duckdb.Error):
                head.execute(sql).fetchall()
        listed = head.execute("SELECT sql, error FROM scoter_queries()").fetchall()
    assert SECRET not in str(listed)
    assert {"CREATE SECRET…", "FROM absent('mysql://***@host/db')"} <= {sql for sql, _ in listed}


def test_columns_are_not_taken_for_secrets():
    sql = "UPDATE t\nSET order_key = 5, passengers = 3"
    with processes.head("") as head:
        head.execute("CREATE TABLE t (order_key INT, passengers INT)").execute(sql)
        assert head.execute("SELECT sql FROM scoter_queries() OFFSET 1").fetchone() == (sql,)


def test_rows_of_a_distributed_change_are_those_that_it_changed(pair, tmp_path):
    pair.table("t", "FROM range(6000) AS r(i)", 3)
    for sql in (
        "CREATE TABLE u AS FROM t",
        "INSERT INTO u FROM t",
        f"COPY t TO '{tmp_path}/t.csv'",
    ):
        pair.head.execute(sql)
        listed = "SELECT rows, query IS NOT NULL FROM scoter_queries() WHERE sql = ?"
        assert pair.head.execute(listed, [sql]).fetchall() == [(6000, True)], sql


def test_task_that_never_ends_counts_its_cpu_and_little_progress(pair):
    pair.table("t", "FROM range(600000) AS r(i)", 2)
    sql = "SELECT sum(hash(i, j)) FROM (SELECT i, unnest(range(90000)) AS j FROM t)"
    other = pair.head.cursor()

    def listed():
        found = "SELECT id, cpu_seconds, progress FROM scoter_queries() WHERE sql = ?"
        return other.execute(found, [sql]).fetchone() or (0, 0, 0)

    with ThreadPoolExecutor() as threads:
        running = threads.submit(pair.head.execute, sql)
        eventually(lambda: listed()[1] > 1)
        number, _, progress = listed()
        other.execute("CALL scoter_cancel(?)", [number])
        assert isinstance(running.exception(), duckdb.InterruptException)
    assert listed()[1] > 1
    assert progress < 0.5


def test_only_the_last_thousand_stay():
    with processes.head("") as head:
        for number in range(1100):
            head.execute(f"SELECT {number}").fetchall()
        listed = head.execute("SELECT sql FROM scoter_queries()").fetchall()
    assert (len(listed), listed[1], listed[-1]) == (1000, ("SELECT 1099",), ("SELECT 101",))


def test_frames_show_what_they_were_made_from():
    with scoter.Session() as session:
        session.sql("FROM range(5) AS r(i)").filter("i > 1").to_arrow()
        session.execute("CREATE TABLE t AS FROM range(7)")
        listed = session.execute("SELECT sql, rows FROM scoter_queries() LIMIT 2 OFFSET 1")
    assert listed.to_pydict() == {
        "sql": ["CREATE TABLE t AS FROM range(7)", "-- a frame from\nFROM range(5) AS r(i)"],
        "rows": [7, None],
    }
