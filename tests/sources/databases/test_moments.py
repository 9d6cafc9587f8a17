"""All reads of a query, and all queries of a transaction, see a source at one moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from harness.activity import connections
from harness.processes import configure, eventually
from harness.servers import KINDS, kinds_with
from harness.source_tables import LARGE, MANY, TABLE

ACCOUNTS = """CREATE TABLE a (x BIGINT); INSERT INTO a VALUES (1000);
    CREATE TABLE b (x BIGINT); INSERT INTO b VALUES (0);"""
MOVE = "BEGIN; UPDATE a SET x = x - 1; UPDATE b SET x = x + 1; COMMIT;"


@pytest.fixture(params=KINDS)
def database(request, attach):
    """One that others can write while it is read."""
    journal = "PRAGMA journal_mode = WAL;" if request.param == "sqlite" else ""
    return attach(request.param, journal + ACCOUNTS + TABLE)


@pytest.mark.parametrize("workers", ["", "2"])
def test_money_that_moves_keeps_its_total(head, database, workers):
    configure(head, workers=workers, disabled_rules="push_down")
    done = threading.Event()

    def write():
        while not done.is_set():
            database.run(MOVE * 200)

    seen = set()
    with ThreadPoolExecutor() as threads:
        writer = threads.submit(write)
        try:
            while len(seen) < 10 and not writer.done():
                seen.add(head.execute("SELECT (FROM db.a), (FROM db.b)").fetchone())
        finally:
            done.set()
        writer.result()
    assert {a + b for a, b in seen} == {1000}


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_transaction_keeps_its_moment_until_it_ends(head, database, end):
    head.execute(f"{database.attach('same')}; BEGIN")
    assert head.execute("FROM db.a").fetchall() == [(1000,)]
    database.run(MOVE)
    assert head.execute("FROM db.b, same.a").fetchall() == [(0, 1000)]
    assert head.cursor().execute("FROM db.b").fetchall() == [(1,)]
    assert head.execute(f"{end}; FROM db.b").fetchall() == [(1,)]


def test_moment_outlasts_a_statement_that_a_limit_stops(head, database):
    database.run(MANY)
    head.execute("BEGIN")
    for _ in range(2):
        assert len(head.execute("FROM db.many WHERE hash(id) > 0 LIMIT 3").fetchall()) == 3
        database.run(MOVE)
    assert head.execute("FROM db.a").fetchall() == [(1000,)]


def test_moment_outlasts_a_rejected_statement(head, attach):
    database = attach(
        "postgres",
        f"{ACCOUNTS} DELETE FROM pg_aggregate WHERE aggfnoid = 'sum(int8)'::regprocedure",
    )
    head.execute("BEGIN")
    for _ in range(2):
        assert head.execute("SELECT sum(x) FROM db.a").fetchall() == [(1000,)]
        database.run(MOVE)


@pytest.mark.parametrize("kind", KINDS)
def test_large_reads_take_turns_on_one_connection(head, attach, kind):
    attach(kind, LARGE, options=", MAX_CONNECTIONS 1")
    configure(head, disabled_rules="push_down").execute("SET threads = 4")
    branches = " UNION ALL ".join(f"SELECT id + {n} FROM db.large" for n in range(3))
    assert len(head.execute(branches).fetchall()) == 300_000
    sql = "SELECT count(x.id + y.g) FROM db.large AS x POSITIONAL JOIN db.large AS y"
    assert head.execute(sql).fetchone() == (100_000,)


@pytest.mark.parametrize("kind", kinds_with("server"))
def test_table_that_was_emptied_after_the_moment_gives_an_error(head, attach, kind):
    database = attach(kind, ACCOUNTS)
    head.execute("BEGIN; FROM db.a").fetchall()
    database.run("TRUNCATE b")
    with pytest.raises(duckdb.IOException, match=r"rewritten after|definition has changed"):
        head.execute("FROM db.b").fetchall()


@pytest.mark.parametrize("kind", kinds_with("server"))
def test_transaction_that_lost_its_connection_takes_no_later_moment(head, attach, kind):
    database = attach(kind, ACCOUNTS)
    head.execute("BEGIN; FROM db.a").fetchall()
    (number,) = connections(database)
    database.run(
        f"SELECT pg_terminate_backend({number})" if kind == "postgres" else f"KILL {number}"
    )
    assert eventually(lambda: not connections(database))
    with pytest.raises(duckdb.IOException, match='Source "db"'):
        head.execute("FROM db.b").fetchall()
    assert head.execute("ROLLBACK; FROM db.b").fetchall() == [(0,)]


def test_result_that_stays_open_keeps_no_writer_waiting(head, attach):
    database = attach("sqlite", ACCOUNTS)
    assert head.execute("FROM db.a").fetchone() == (1000,)
    database.run(MOVE)
    assert head.execute("FROM db.a").fetchone() == (999,)
