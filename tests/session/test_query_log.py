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
