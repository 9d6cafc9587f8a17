"""Work follows speed: workers are slow, differ in size, join late or refuse."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import psutil
import pytest

from harness import processes
from harness.answers import ask
from harness.pair import explain, tasks
from harness.processes import configure, eventually, load
from harness.watched import watched

ROWS = 300_000
GROUPS = "SELECT k % 100, count(DISTINCT s), sum(i) FROM t GROUP BY ALL"
OVERTAKEN = "error LIKE '%another attempt finished first'"


@pytest.fixture
def t(pair):
    pair.table("t", f"SELECT i, i * 7 % 50021 AS k, md5(i::TEXT) AS s FROM range({ROWS}) r(i)", 24)
    # So nothing here is saved by a heartbeat.
    configure(pair.head, heartbeat_seconds=3600)
    return pair


def one(connection, sql):
    return connection.execute(sql).fetchone()[0]


def attempts(t, where):
    return one(t.head, f"SELECT count(*) FROM scoter_tasks() WHERE {where}")


def use(t, *workers, **settings):
    configure(t.head, workers=",".join(worker.address for worker in workers), **settings)


@contextmanager
def frozen_beside(t, cluster):
    """The slowest of all workers, which the head knows and has no reason to doubt."""
    with processes.worker("--threads", 1) as frozen:
        use(t, frozen, *cluster[:2], stage_tasks=6)
        t.same("SELECT sum(i) FROM t")
        processes.freeze(frozen.process)
        yield frozen


@pytest.mark.parametrize(
    ("sql", "ordered"),
    [
        (GROUPS, False),
        ("SELECT i, s FROM t WHERE k % 3 = 0", True),
        ("SELECT i FROM t ORDER BY s", True),
        ("FROM t LIMIT 70000", True),
        ("SELECT sum(n) FROM (SELECT count(*) AS n FROM t GROUP BY floor(random() * 999))", False),
    ],
    ids=["groups", "scan", "sort", "limit", "random"],
)
def test_late_attempt_is_overtaken(t, cluster, sql, ordered):
    with frozen_beside(t, cluster) as frozen:
        t.same(sql, ordered=ordered)
        assert attempts(t, f"worker = '{frozen.address}' AND {OVERTAKEN}") > 0
        frozen.process.send_signal(signal.SIGCONT)
        assert eventually(lambda: load(t.head, "queries + page_bytes") == 0)


@pytest.mark.parametrize("share", [0, 0.02])
def test_overtaken_write_leaves_each_row_once(t, cluster, share):
    out = t.folder / "out"
    rows = "SELECT k % 3 AS p, i, s FROM t"
    summary = "SELECT count(*), sum(hash(i, s)) FROM ({})"
    with frozen_beside(t, cluster) as frozen:
        with processes.slowed(frozen.process, share) if share else nullcontext():
            t.head.execute(f"COPY ({rows}) TO '{out}' (FORMAT parquet, PARTITION_BY p)")
        assert share or attempts(t, OVERTAKEN) > 0
        frozen.process.send_signal(signal.SIGCONT)
        assert eventually(lambda: load(t.head) == 0)
    written = ask(t.plain, summary.format(f"FROM '{out}/**/*.parquet'"))
    assert written == ask(t.plain, summary.format(rows))
    assert sorted(path.name for path in out.iterdir()) == ["p=0", "p=1", "p=2"]


@pytest.mark.parametrize("reader", ["worker", "head"])
def test_pages_on_a_worker_that_stalls_are_made_again(t, cluster, reader):
    sql = {"worker": GROUPS, "head": "SELECT i, repeat(s, 8) FROM t"}[reader]
    for _ in range(20):  # the signal may come before its report, or after its pages are read
        with watched("--threads", 1) as stalling:
            use(t, *cluster[:2], stalling, stage_tasks=6)
            stalling.strike(signal.SIGSTOP, 3)
            t.same(sql)
            finished = f"worker = '{stalling.address}' AND error IS NULL AND stage = 1"
            redone = f"(stage, task) IN (SELECT (stage, task) FROM scoter_tasks() WHERE {finished})"
            if attempts(t, f"{redone} AND attempt > 0 AND error IS NULL") > 0:
                return
    pytest.fail("no page was ever made again")


def test_large_scan_is_cut_finer_and_by_the_size_of_the_workers(t, cluster):
    use(t, *cluster, min_task_bytes=40_000, disabled_features="second_attempts")
    t.same("SELECT max(s) FROM t")
    assert tasks(t.head) == {1: 4 * (1 + 1 + 3)}
    use(t, *cluster, min_task_bytes=2_000_000)
    t.same("SELECT max(s) FROM t")
    assert tasks(t.head) == {1: 5}
    assert attempts(t, f"worker = '{cluster[2].address}'") == 3


def test_worker_that_joins_is_used(t, cluster):
    with processes.worker() as gone:
        pass
    use(t, cluster[0], gone, stage_tasks=24)
    t.head.execute("SET streaming_buffer_size = '16KB'; SET threads = 1")
    result = t.head.execute("SELECT i, s FROM t")
    rows = result.fetchmany(10)
    with watched("--threads", 1, listen=gone.address) as newcomer:
        # Reading slowly keeps the query going until the head has looked again.
        while not eventually(lambda: newcomer.logged("attempt_started"), 0.5):
            rows += (more := result.fetchmany(5000))
            assert more
        rows += result.fetchall()
    assert rows == t.plain.execute("SELECT i, s FROM t").fetchall()


def test_small_queries_avoid_a_worker_that_is_busy(t, cluster):
    endless = "SELECT sum(hash(i, j)) FROM (SELECT i, unnest(range(199999)) AS j FROM t)"
    with processes.head(cluster[:1], heartbeat_seconds=3600) as other, ThreadPoolExecutor() as pool:
        other.execute(f"CREATE VIEW t AS FROM '{t.folder}/t/*.parquet'")
        pool.submit(other.execute, endless)
        try:
            use(t, *cluster[:2], stage_tasks=1, disabled_features="second_attempts")
            assert eventually(lambda: load(t.head, "running_tasks") > 0)
            for _ in range(10):
                t.same("SELECT sum(i) FROM t")
                assert attempts(t, f"worker = '{cluster[0].address}'") == 0
        finally:
            other.interrupt()


@pytest.mark.parametrize("flaw", ["too many queries", "another token", "a full disk"])
def test_one_worker_that_refuses_does_not_fail_the_query(t, cluster, flaw):
    options = {
        "too many queries": ["--max-queries", 1],
        "a full disk": ["--memory-limit", "30MB", "--spill-limit", "1MB"],
    }.get(flaw, [])
    prefix = ["env", "SCOTER_TOKEN=another"] if flaw == "another token" else []
    sql = "SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY repeat(s, 20)) AS n FROM t)"
    with (
        processes.worker("--threads", 1, *options, prefix=prefix) as flawed,
        processes.head([flawed]) as other,
    ):
        if flaw == "too many queries":
            other.execute("SET streaming_buffer_size = '16KB'")
            other.execute(f"FROM '{t.folder}/t/*.parquet'").fetchone()
        use(t, flawed, *cluster[:2])
        t.same(sql)


JOINS = {
    "inner": "SELECT sum(i), max(name) FROM t JOIN few USING (k)",
    "left": "SELECT count(name), count(*) FROM t LEFT JOIN few USING (k)",
    "semi": "SELECT sum(i) FROM t SEMI JOIN few USING (k)",
    "anti": "SELECT sum(i) FROM t ANTI JOIN few USING (k)",
    "mark": "SELECT count_if(k IN (SELECT k FROM few)), count(k IN (SELECT k FROM few)) FROM t",
    "text": "SELECT count(*) FROM t JOIN few ON s = name",
    "unequal": "SELECT sum(i) FROM t JOIN few ON t.k = few.k AND s < name",
    "empty": "SELECT count(*) FROM t LEFT JOIN (FROM few WHERE hash(k) = 1) USING (k)",
    "twice": "SELECT count(*) FROM t JOIN few USING (k) JOIN few AS other ON i = other.k",
}


@pytest.mark.parametrize("join", JOINS)
def test_worker_builds_the_table_of_a_broadcast_once(t, cluster, join):
    t.table("few", "SELECT nullif(i * 31, 62) AS k, md5(i::TEXT) AS name FROM range(900) r(i)", 1)
    use(t, *cluster[:2], stage_tasks=12, disabled_rules="use_file_layout")
    read = {}
    for disabled in ("keep_hash_tables", ""):
        configure(t.head, disabled_features=f"second_attempts,{disabled}")
        t.same(JOINS[join])
        read[disabled] = attempts(t, "rows_scanned > 900 AND rows_in > 0")
    assert read[""] <= 2
    assert read["keep_hash_tables"] > 2 or join in ("empty", "twice")


def test_kept_table_still_filters_the_scan(t, cluster):
    t.table("few", "FROM range(3) r(i)", 1)
    use(t, cluster[0], stage_tasks=12, disabled_rules="use_file_layout")
    sql = "SELECT count(s) FROM t JOIN few USING (i)"
    scanned = []
    for disabled in ("keep_hash_tables", ""):
        configure(t.head, disabled_features=disabled)
        t.same(sql)
        scanned.append(one(t.head, "SELECT sum(rows_scanned) FROM scoter_tasks()"))
    assert scanned[1] == scanned[0] < ROWS / 5
    assert "SCOTER_KEPT_JOIN" in explain(t.head, f"ANALYZE {sql}")


@pytest.mark.parametrize(
    ("sql", "broadcast_bytes"),
    [
        ("SELECT count_if(hash(i) IN (FROM own)) FROM t", "1GB"),
        ("SELECT sum(a.i) FROM t a JOIN (FROM t WHERE hash(i) % 4 = 0) b ON a.k = b.i", 0),
        ("SELECT count_if(s NOT IN (SELECT s FROM t WHERE i % 18 = 0)) FROM t", "1GB"),
    ],
    ids=["from the head", "keys", "from many"],
)
def test_broadcast_reaches_many_workers_through_relays(t, sql, broadcast_bytes):
    t.execute("CREATE TABLE own AS SELECT hash(i) FROM range(100000) r(i)")
    configure(t.head, workers="in-process:16", broadcast_bytes=broadcast_bytes)
    counts = []
    for disabled in ("", "relay_broadcasts"):
        configure(t.head, disabled_features=disabled, disabled_rules="use_file_layout")
        t.same(sql)
        counts.append(list(tasks(t.head).values()))
    assert counts[0] == [*counts[1], 4]


def test_idle_worker_keeps_no_thread_for_its_peers(t):
    with processes.workers(8, "--threads", 1) as eight:
        threads = psutil.Process(eight[0].process.pid).num_threads
        at_first = threads()
        use(t, *eight)
        t.same(GROUPS)
        assert eventually(lambda: threads() <= at_first)
