"""Workers are killed, frozen and drained under a query, and its answer stays the same."""

import random
import signal
from contextlib import contextmanager

import duckdb
import pytest

from harness import processes
from harness.answers import ask, difference
from harness.processes import built, configure, eventually, load
from harness.store import RESET, proxy
from harness.watched import STEPS, watched

ROWS = 300_000
KILL, FREEZE = signal.SIGKILL, signal.SIGSTOP
FATES = pytest.mark.parametrize("fate", [KILL, FREEZE], ids=["killed", "frozen"])
SEEDS = pytest.mark.parametrize("seed", range(3))
JOIN = """SELECT a.k % 100, count(*), sum(b.i), count(DISTINCT b.s)
    FROM t AS a JOIN t AS b ON a.i = b.k GROUP BY ALL"""
SUM = "SELECT sum(i) FROM t"


@pytest.fixture
def t(pair):
    pair.table("t", f"SELECT i, i * 7 % 50021 AS k, md5(i::TEXT) AS s FROM range({ROWS}) r(i)", 6)
    configure(pair.head, stage_tasks=6, broadcast_bytes=0, heartbeat_seconds=2)
    return pair


def one(connection, sql):
    return connection.execute(sql).fetchone()[0]


def retries(connection):
    return one(connection, "SELECT count(*) FROM scoter_tasks() WHERE attempt > 0")


@contextmanager
def mortal_beside(t, cluster, *options):
    with watched("--threads", 1, "--spill-in", t.folder, *options) as mortal:
        configure(t.head, workers=f"{mortal.address},{cluster[0].address},{cluster[1].address}")
        yield mortal


def survive(t, cluster, fate, seed, run):
    """A signal can come too late to cost anything, so this goes on until one has."""
    chance = random.Random(seed)
    for _ in range(20):
        with mortal_beside(t, cluster) as mortal:
            run()
            assert eventually(lambda: mortal.logged("query_ended"))
            mortal.strike(fate, chance.randint(1, max(1, len(mortal.logged(*STEPS)) - 1)))
            if run() > 0:
                break
    else:
        pytest.fail("no attempt was ever redone")
    configure(t.head, workers=f"{cluster[0].address},{cluster[1].address}")
    assert eventually(lambda: load(t.head, "queries + page_bytes") == 0)


@SEEDS
@FATES
@pytest.mark.parametrize(
    ("sql", "ordered"),
    [(JOIN, False), ("SELECT i FROM t WHERE k % 4 = 0 ORDER BY s", True)],
    ids=["join", "sort"],
)
def test_same_answer(t, cluster, sql, ordered, fate, seed):
    expected = ask(t.plain, sql)

    def run():
        assert difference(expected, ask(t.head, sql), ordered) is None
        return retries(t.head)

    survive(t, cluster, fate, seed, run)


@SEEDS
@pytest.mark.parametrize(
    "sql",
    [
        """SELECT count(DISTINCT n), count(DISTINCT before), max(so_far) FROM (
            SELECT row_number() OVER w AS n, lag(i) OVER w AS before,
                sum(i) OVER (w ROWS UNBOUNDED PRECEDING) AS so_far
            FROM t WINDOW w AS (PARTITION BY i >= 0 ORDER BY k % 3))""",
        "SELECT i > 9, median(s), mad(k::DOUBLE) FROM t GROUP BY 1 ORDER BY 1",
        "SELECT sum(hash(i, s, n)) FROM (SELECT *, row_number() OVER () AS n FROM 'FOLDER/t.csv')",
        """WITH RECURSIVE r(n) AS (SELECT i FROM t WHERE i % 1000 = 1
            UNION SELECT k % 700 FROM r JOIN t ON i = n) SELECT count(*), sum(n) FROM r""",
    ],
    ids=["window", "quantiles", "one file", "recursion"],
)
def test_job_that_is_shared_out_loses_nothing(t, cluster, sql, seed):
    configure(t.head, min_task_bytes=1)
    sql = sql.replace("FOLDER", str(t.folder))
    export = f"COPY (FROM t ORDER BY s) TO '{t.folder}/t.csv'"
    t.plain.execute(export)
    expected = ask(t.plain, sql)

    def run():
        redone = retries(t.head.execute(export)) if "t.csv" in sql else 0
        assert difference(expected, ask(t.head, sql), ordered=True) is None
        return redone + retries(t.head)

    survive(t, cluster, KILL, seed, run)


@SEEDS
@FATES
def test_write_has_each_row_once(t, cluster, fate, seed):
    out = t.folder / "out"
    rows = "SELECT k % 3 AS p, k, sum(i)::BIGINT AS total FROM t GROUP BY k"
    summary = "SELECT count(*), sum(hash(k, total)) FROM ({})"

    def run():
        t.head.execute(f"COPY ({rows}) TO '{out}' (FORMAT parquet, PARTITION_BY p, OVERWRITE)")
        written = ask(t.plain, summary.format(f"FROM '{out}/**/*.parquet'"))
        assert written == ask(t.plain, summary.format(rows))
        assert sorted(path.name for path in out.iterdir()) == ["p=0", "p=1", "p=2"]
        return retries(t.head)

    survive(t, cluster, fate, seed, run)


@SEEDS
@pytest.mark.parametrize(
    "sql",
    [
        f"""SELECT sum(n) = {ROWS} AND sum(total) = {ROWS * (ROWS - 1) // 2} FROM (
            SELECT floor(random() * 1000) AS r, count(*) AS n, sum(i) AS total
            FROM t GROUP BY r)""",
        """WITH half AS MATERIALIZED (FROM t USING SAMPLE 50 PERCENT (bernoulli))
            SELECT count(a.i) = count(*) AND count(b.i) = count(*) AND count(*) > 0
            FROM half AS a FULL JOIN half AS b ON a.s = b.s""",
        f"""SELECT count(*) = {ROWS} AND count(DISTINCT i) = {ROWS}
            FROM scoter_repartition((SELECT min(i) AS i FROM t GROUP BY s), 11)""",
    ],
    ids=["random", "sample", "split"],
)
def test_rows_that_would_come_out_differently_are_redone_together(t, cluster, sql, seed):
    def run():
        assert one(t.head, sql)
        return retries(t.head)

    survive(t, cluster, KILL, seed, run)


def test_stream_goes_on_where_it_was(t, cluster):
    sql = "SELECT i, repeat(s, 8) FROM t"  # the first task has far more than buffers hold
    configure(t.head, stage_tasks=3)
    with mortal_beside(t, cluster) as mortal:
        t.head.execute("SET streaming_buffer_size = '16KB'; SET threads = 1")
        result = t.head.execute(sql)
        rows = result.fetchmany(10)
        mortal.process.kill()
        rows += result.fetchall()
    assert rows == t.plain.execute(sql).fetchall()
    assert retries(t.head) > 0


def test_random_rows_that_reached_the_user_are_never_mixed_with_others(t, cluster):
    sql = """SELECT i, repeat(s, 8), count(*) OVER (PARTITION BY r)
        FROM (SELECT *, floor(random() * 1000) AS r FROM t)"""
    with mortal_beside(t, cluster) as mortal:
        # The head takes a task's rows whole, so it must be a later task that is lost.
        in_turn = f"{cluster[0].address},{cluster[1].address},{mortal.address}"
        configure(t.head, workers=in_turn, stage_tasks=3)
        t.head.execute("SET streaming_buffer_size = '16KB'; SET threads = 1")
        result = t.head.execute(sql)
        result.fetchmany(10)
        mortal.process.kill()
        mortal.process.wait()
        with pytest.raises(duckdb.Error, match="had been passed on"):
            result.fetchall()


def test_task_that_crashes_two_workers_fails_its_query(t):
    other = built("tests/other.duckdb_extension")
    t.head.execute(f"LOAD '{other}'")
    with processes.workers(3, "--unsigned", "--load", other, "--spill-in", t.folder) as three:
        configure(t.head, workers=",".join(worker.address for worker in three))
        with pytest.raises(duckdb.IOException, match="Two workers ended or froze"):
            t.head.execute("SELECT sum(crash_at_zero(i)) FROM t")
        t.same(SUM)
        assert eventually(lambda: sum(worker.process.poll() is None for worker in three) == 1)


def test_last_worker_is_named_when_it_dies(t):
    endless = "SELECT sum(hash(i, j)) FROM (SELECT i, unnest(range(199999)) AS j FROM t)"
    with watched("--spill-in", t.folder) as only:
        only.strike(KILL, 1)
        with pytest.raises(duckdb.IOException, match=only.address):
            configure(t.head, workers=only.address).execute(endless)


def test_restarted_worker_is_used_again_and_clears_what_it_left(t, cluster):
    with mortal_beside(t, cluster) as mortal:
        t.same(SUM)
    (left,) = t.folder.glob("scoter-spill-*")
    # A dead worker gets attempts too, until the head has seen its link end.
    done = f"SELECT count(*) FROM scoter_tasks() WHERE worker = '{mortal.address}' AND error ISNULL"
    t.same(SUM)
    assert one(t.head, done) == 0
    with processes.worker("--spill-in", t.folder, listen=mortal.address):
        assert eventually(lambda: t.same(SUM) and one(t.head, done) > 0)
        assert not left.exists()
        with processes.worker("--spill-in", t.folder):
            assert len(list(t.folder.glob("scoter-spill-*"))) == 2


def test_sigterm_drains_without_a_retry(t, cluster):
    with mortal_beside(t, cluster) as mortal:
        mortal.strike(signal.SIGTERM, 1)
        t.same(JOIN)
        assert retries(t.head) == 0
        assert mortal.process.wait() == 0
    assert mortal.logged("draining")


def test_sql_error_is_not_retried(t):
    t.same_error("SELECT sum(if(i = 7, s, '1')::INTEGER) FROM t")
    assert retries(t.head) == 0


@pytest.fixture
def relay(t, store):
    """The view `remote` reads through it. Only Scoter retries, because httpfs is told not to."""
    url = store.new_bucket()
    t.plain.execute(store.create_secret())
    for n in range(6):
        t.plain.execute(f"COPY (SELECT i FROM t WHERE i % 6 = {n}) TO '{url}/{n}.parquet'")
    with proxy(store) as started:
        t.head.execute(store.create_secret(endpoint=started.endpoint))
        t.head.execute(f"SET http_retries = 0; CREATE VIEW remote AS FROM '{url}/*.parquet'")
        yield started


def spoil_workers(relay, fault, times):
    """Only a worker reads the last file."""
    faults = iter([fault] * times)
    relay.spoil = lambda r: next(faults, None) if r.path.endswith("5.parquet") else None


@pytest.mark.parametrize("fault", [429, 500, 503, RESET])
def test_storage_error_that_passes_is_retried(t, relay, fault):
    spoil_workers(relay, fault, 4)
    assert one(t.head, "SELECT sum(i) FROM remote") == one(t.plain, SUM)
    assert retries(t.head) > 0


@pytest.mark.parametrize(("fault", "retried"), [(503, 5), (403, 0)])
def test_storage_error_that_lasts_fails(t, relay, fault, retried):
    spoil_workers(relay, fault, 1000)
    with pytest.raises(duckdb.HTTPException, match=rf"(?s)5\.parquet.*{fault}|{fault}.*5\.parquet"):
        t.head.execute("SELECT sum(i) FROM remote")
    assert retries(t.head) == retried
