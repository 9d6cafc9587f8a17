"""Each wait of a head ends with an interrupt and with the timeout, although its peer is frozen.

Without those the waits here would last an hour, or forever, and the run would end as a hang.
"""

import os
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import duckdb
import pytest

from harness import processes
from harness.processes import configure

SUM = "SELECT sum(i) FROM t"


@pytest.fixture(params=["interrupt", "timeout"])
def ends(request):
    """Runs a statement that waits, and asserts that it ends in this way."""

    def run(head, sql, parameters=()):
        if request.param == "timeout":
            with pytest.raises(duckdb.InterruptException, match="longer than scoter_timeout"):
                configure(head, timeout_seconds=1).execute(sql, parameters).fetchall()
            configure(head, timeout_seconds=0)
            return
        with ThreadPoolExecutor() as threads:
            query = threads.submit(lambda: head.execute(sql, parameters).fetchall())
            while not wait([query], 0.4).done:
                head.interrupt()
        with pytest.raises(duckdb.InterruptException):
            query.result()

    return run


@pytest.fixture
def worker(pair):
    pair.table("t", "FROM range(1000) r(i)")
    with processes.worker("--threads", 1) as own:
        configure(pair.head, workers=own.address, heartbeat_seconds=3600)
        yield own


@pytest.mark.parametrize(
    ("sql", "parameters"), [(f"{SUM} WHERE i > ?", [5]), ("FROM scoter_workers()", [])]
)
def test_first_answer_of_a_worker(pair, worker, ends, sql, parameters):
    processes.freeze(worker.process)
    ends(pair.head, sql, parameters)
    worker.process.send_signal(signal.SIGCONT)
    pair.same(SUM)


def test_task_and_upload(pair, worker, ends):
    pair.same(SUM)
    pair.head.execute(
        "CREATE TABLE own AS SELECT i, repeat(md5(i::TEXT), 20) s FROM range(40000) r(i)"
    )
    processes.freeze(worker.process)
    ends(pair.head, "SELECT i::TEXT IN (SELECT s FROM own) FROM t")  # which broadcasts `own`
    ends(pair.head, SUM)
    worker.process.send_signal(signal.SIGCONT)
    pair.same(SUM)


def test_new_connection_to_a_known_worker(pair, worker, ends):
    pair.same(SUM)
    worker.process.kill()
    worker.process.wait()
    states = pair.head.execute("SELECT state FROM scoter_workers()").fetchall()
    assert states == [("unreachable",)]  # so the head is done with its old link
    host, port = worker.address.split(":")
    with socket.create_server((host, int(port))):
        ends(pair.head, SUM)


def test_work_of_the_head_itself(pair, worker, ends):
    endless = f"WITH RECURSIVE r(n) AS ({SUM} UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"
    ends(pair.head, endless)


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_connecting_to_a_source(pair, ends, kind):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        place = f"host=127.0.0.1 port={silent.getsockname()[1]} user=nobody"
        ends(pair.head, f"ATTACH '{place}' AS db (TYPE scoter_{kind})")


def test_answer_of_a_source(pair, servers, ends):
    database = servers.create("postgres", "CREATE VIEW slow AS SELECT 1 AS i FROM pg_sleep(3600)")
    configure(pair.head, workers="").execute(database.attach("db"))
    ends(pair.head, "FROM db.slow")


def test_cancel_that_a_source_does_not_take(pair, servers, ends):
    database = servers.create("postgres", "CREATE TABLE t (i int)")
    pair.head.execute(database.attach("db"))
    ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'scoter' AND datname = "
    backend = int(database.run(f"{ours} current_database()"))
    server = int((servers.folder / "postgres/postmaster.pid").read_text().split()[0])
    try:
        for process in (backend, server):
            os.kill(process, signal.SIGSTOP)
        ends(pair.head, "FROM db.t")
    finally:
        for process in (backend, server):
            os.kill(process, signal.SIGCONT)


def test_lock_of_sqlite(pair, servers, ends):
    database = servers.create("sqlite", "CREATE TABLE t (i int)")
    pair.head.execute(database.attach("db"))
    with closing(sqlite3.connect(database.name)) as locker:
        locker.execute("BEGIN EXCLUSIVE")
        ends(pair.head, "FROM db.t")
