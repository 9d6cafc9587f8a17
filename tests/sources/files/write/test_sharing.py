"""Writers and readers of one folder at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import duckdb
import pytest

import scoter
from harness import processes
from harness.store import proxy


@pytest.fixture(params=["swap", "steps", "s3"])
def out(request, tmp_path, monkeypatch):
    """A folder, and the statement that gives a connection the way to it."""
    if request.param == "s3":
        store = request.getfixturevalue("store")
        return f"{store.new_bucket()}/out", store.create_secret()
    (tmp_path / "out").mkdir()
    if request.param == "steps":  # the folder that a process works in can't be swapped
        monkeypatch.chdir(tmp_path / "out")
    return f"{tmp_path}/out", "SELECT 1"


def copy(folder, version, mode="", parts=12):
    rows = f"SELECT {version} AS version, i + {version} AS p FROM range({parts}) r(i)"
    return f"COPY ({rows}) TO '{folder}' (FORMAT parquet, PARTITION_BY p{mode})"


def versions(connection, pattern):
    sql = "SELECT version, count(*) FROM read_parquet(?) GROUP BY 1"
    return connection.execute(sql, [pattern]).fetchall()


@pytest.mark.parametrize("mode", ["", ", OVERWRITE", ", APPEND"])
def test_writers_take_turns(out, mode):
    folder, setup = out
    gate = threading.Barrier(3)

    def write(version):
        with processes.head("").execute(setup) as head:
            gate.wait()
            try:
                return head.execute(copy(folder, version, mode)).fetchall()
            except duckdb.IOException as error:
                return str(error)

    with ThreadPoolExecutor(3) as threads:
        outcomes = list(threads.map(write, range(3)))
    assert sum("is not empty" in outcome for outcome in outcomes) == (0 if mode else 2), outcomes
    found = versions(processes.plain().execute(setup), f"{folder}/**")
    assert [count for _, count in found] == [12] * (3 if "APPEND" in mode else 1)


def test_reader_gets_one_version_whole(out):
    folder, setup = out
    with processes.head("").execute(setup) as writer, processes.head("").execute(setup) as reader:
        writer.execute(copy(folder, 0))
        with ThreadPoolExecutor(1) as thread:
            writes = [
                thread.submit(writer.execute, copy(folder, n, ", OVERWRITE")) for n in range(6)
            ]
            seen = []
            while not writes[-1].done():
                try:
                    seen.append(versions(reader, f"{folder}/*/*"))
                except duckdb.Error:  # it took so long that the commit went ahead
                    continue
        assert all(write.result() for write in writes)
        seen.append(versions(reader, f"{folder}/*/*"))
    assert {(len(found), found[0][1]) for found in seen} == {(1, 12)}


@pytest.mark.parametrize("workers", ["", "2"])
def test_query_that_outlasts_a_commit_fails(tmp_path, workers):
    def write(connection, version):
        rows = f"SELECT {version} AS version, i, i // 100000 AS p FROM range(2000000) r(i)"
        connection.execute(
            f"COPY ({rows}) TO '{tmp_path}/o' (FORMAT parquet, PARTITION_BY p, OVERWRITE)"
        )

    with processes.head("") as writer, processes.head(workers, stage_tasks=20) as reader:
        write(writer, 0)
        reader.execute("SET threads = 1").execute(f"FROM '{tmp_path}/o/*/*.parquet'").fetchone()
        write(writer, 1)
        with pytest.raises(duckdb.Error, match="Run the query again"):
            reader.fetchall()


def test_frame_reads_all_of_a_rewritten_folder(tmp_path):
    with scoter.Session() as session:

        def write(days):
            rows = session.sql(f"SELECT i, i % {days} AS day FROM range(120) r(i)")
            rows.write_parquet(tmp_path / "out", partition_by="day", mode="overwrite")

        write(2)
        frame = session.read_parquet(tmp_path / "out")
        assert frame.to_arrow().num_rows == 120
        write(4)
        assert frame.to_arrow().num_rows == 120


def test_writer_of_an_inner_folder_waits_and_can_be_stopped(out):
    folder, setup = out
    endless = f"COPY (FROM range(9e15::BIGINT) r(i) WHERE hash(i) = 1) TO '{folder}'"
    with (
        processes.head("").execute(setup) as outer,
        processes.head("", timeout_seconds=1).execute(setup) as inner,
        ThreadPoolExecutor(1) as thread,
    ):
        running = thread.submit(outer.execute, f"{endless} (FORMAT csv, PER_THREAD_OUTPUT)")
        staged = f"FROM glob('{folder}/.scoter-staging/*')"
        assert processes.eventually(lambda: inner.execute(staged).fetchall())
        with pytest.raises(duckdb.InterruptException, match="scoter_timeout_seconds"):
            inner.execute(copy(f"{folder}/inner", 1))
        outer.interrupt()
        assert isinstance(running.exception(), duckdb.InterruptException)
        processes.configure(inner, timeout_seconds=0).execute(copy(f"{folder}/inner", 1))
        assert versions(inner, f"{folder}/**") == [(1, 12)]


def test_reader_of_an_outer_prefix_waits_for_a_commit(store):
    bucket, reached, go_on = store.new_bucket(), threading.Event(), threading.Event()

    def hold_the_removal(request):
        if "?delete" in request.path:
            reached.set()
            go_on.wait(30)

    with proxy(store) as relay, closing(processes.head("")) as writer, ThreadPoolExecutor() as pool:
        writer.execute(store.create_secret(endpoint=relay.endpoint))
        writer.execute(copy(f"{bucket}/a/out", 0))
        relay.spoil = hold_the_removal
        write = pool.submit(writer.execute, copy(f"{bucket}/a/out", 20, ", OVERWRITE"))
        assert reached.wait(30)
        read = pool.submit(versions, writer.cursor(), f"{bucket}/*/*/*/*.parquet")
        listed = len(relay.requests)
        assert processes.eventually(
            lambda: (
                sum(r.method == "GET" and "out/.s" in r.path for r in relay.requests[listed:]) > 2
            )
        )
        go_on.set()
        assert (write.exception(), read.result()) == (None, [(20, 12)])
