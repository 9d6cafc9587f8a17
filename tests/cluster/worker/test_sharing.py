"""Queries share a worker's time, memory and disk, and leave nothing behind."""

import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import duckdb
import pytest

from harness import processes
from harness.processes import configure, eventually, load

SUM = "SELECT sum(i) FROM t"
ENDLESS = "SELECT sum(hash(a.i, b.i, c.i, d.i)) FROM t AS a, t AS b, t AS c, t AS d"
# About 400 MB of pages, which don't compress.
WIDE = """SELECT count(*), sum(n) FROM (SELECT count(s) OVER (PARTITION BY i, j) AS n FROM (
    SELECT i, j, list_transform(range(40), lambda x: hash(i, j, x)) AS s
    FROM (SELECT i, unnest(range(200)) AS j FROM t)))"""


@pytest.fixture
def t(pair):
    pair.table("t", "FROM range(6000) AS r(i)")
    return pair


def head_on(t, workers, **settings):
    head = processes.head(workers, **settings)
    return head.execute(f"CREATE VIEW t AS FROM '{t.folder}/t/*.parquet'")


@contextmanager
def endless_query(t, workers, **settings):
    with head_on(t, workers, **settings) as head, ThreadPoolExecutor() as threads:
        query = threads.submit(head.execute, ENDLESS)
        try:
            with processes.head(workers) as watcher:
                assert eventually(lambda: load(watcher, "running_tasks") > 0)
            yield query
        finally:
            head.interrupt()


def is_empty(t):
    return eventually(
        lambda: load(t.head, "queries + running_tasks + page_bytes + spill_bytes") == 0
    )


def test_interrupt_stops_the_tasks(t, cluster):
    with endless_query(t, cluster) as query:
        pass
    assert isinstance(query.exception(), duckdb.InterruptException)
    assert is_empty(t)


def test_timeout_stops_the_tasks(t):
    with pytest.raises(duckdb.Error, match="longer than scoter_timeout_seconds"):
        configure(t.head, timeout_seconds=1).execute(ENDLESS)
    assert is_empty(t)
    t.same(SUM)


def test_killed_head_leaves_no_page_and_no_spill_file(t):
    script = f"""SET scoter_min_task_bytes = 0; CREATE VIEW t AS FROM '{t.folder}/t/*.parquet';
        {WIDE.replace("range(200)", "range(20000)")}"""
    with processes.worker("--memory-limit", "100MB", "--spill-in", t.folder) as worker:
        configure(t.head, workers=worker.address)
        with subprocess.Popen(["scoter", "sql", "-w", worker.address, script]) as head:
            spilled = eventually(lambda: load(t.head, "spill_bytes") > 0)
            head.kill()
        assert spilled
        assert is_empty(t)
        assert eventually(lambda: not list(t.folder.glob("scoter-spill-*/*/*")))


def test_short_query_passes_long_ones(t):
    with (
        processes.worker("--threads", 1) as worker,
        endless_query(t, [worker], stage_tasks=3) as first,
        endless_query(t, [worker], stage_tasks=3) as second,
        endless_query(t, [worker], stage_tasks=3) as third,
    ):
        configure(t.head, workers=worker.address)
        t.same(SUM)
        assert not any(query.done() for query in (first, second, third))


def test_queries_past_the_limit_are_refused(t):
    with processes.worker("--max-queries", 1) as worker:
        configure(t.head, workers=worker.address)
        with endless_query(t, [worker]), pytest.raises(duckdb.IOException, match="--max-queries"):
            t.head.execute(SUM)
        assert is_empty(t)
        t.same(SUM)


def test_pages_spill_past_the_memory_limit(t):
    with processes.workers(2, "--memory-limit", "200MB", "--threads", 1) as small:
        configure(t.head, workers=",".join(worker.address for worker in small), stage_tasks=8)
        t.same(WIDE)
        assert t.head.execute("SELECT sum(spill_bytes) > 0 FROM scoter_tasks()").fetchone()[0]
        assert is_empty(t)


def test_task_that_runs_out_of_memory_is_retried_once_alone(t):
    sql = "SELECT hash(list(j)) FROM (SELECT i, unnest(range(5000)) AS j FROM t) GROUP BY i % 2"
    with processes.worker("--memory-limit", "50MB") as worker:
        configure(t.head, workers=worker.address, stage_tasks=1)
        with pytest.raises(duckdb.OutOfMemoryException, match=worker.address):
            t.head.execute(sql)
        failed = "SELECT list(attempt ORDER BY attempt) FROM scoter_tasks() WHERE error LIKE 'Out%'"
        assert t.head.execute(failed).fetchone() == ([0, 1],)
        t.same(SUM)


def refuse_large_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize(
    ("options", "popen"),
    [(["--spill-limit", "20MB"], {}), ([], {"preexec_fn": refuse_large_files})],
    ids=["limit", "disk"],
)
def test_full_disk_fails_only_its_query(t, options, popen):
    with (
        processes.worker("--memory-limit", "100MB", "--threads", 2, *options, **popen) as worker,
        head_on(t, [worker]) as greedy,
        ThreadPoolExecutor() as threads,
    ):
        configure(t.head, workers=worker.address)
        query = threads.submit(greedy.execute, WIDE)
        while not query.done():
            t.same(SUM)
        assert "The spill space is full" in str(query.exception())
        assert is_empty(t)


def test_pages_are_freed_once_no_stage_needs_them(t):
    inner = "SELECT i, j, count(*) OVER (PARTITION BY i, j) AS n FROM t, range(100) r(j)"
    sql = f"SELECT sum(hash(k, n, x)) FROM (SELECT i % 7 AS k, median(n) AS n FROM ({inner}) "
    sql += "GROUP BY 1), range(1000000000000) r(x)"
    with processes.worker() as worker, head_on(t, [worker], stage_tasks=2) as head:
        configure(t.head, workers=worker.address)
        with ThreadPoolExecutor() as threads:
            threads.submit(head.execute, sql)
            rose = eventually(lambda: load(t.head, "page_bytes") > 1_000_000)
            fell = eventually(lambda: load(t.head, "page_bytes") < 10_000)
            running = load(t.head)
            head.interrupt()
    assert (rose, fell, running) == (True, True, 1)
