"""Workers read a large table of PostgreSQL in ranges, under one snapshot."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import scoter
from harness.pair import explain, sent, tasks
from harness.processes import configure, eventually, workers
from harness.servers import KINDS, kinds_with

ROWS = 400_000
TABLE = f"CREATE TABLE t AS SELECT i, i % 10 AS g FROM generate_series(1, {ROWS}) AS i; ANALYZE;"
OURS = "FROM pg_stat_activity WHERE application_name = 'scoter' AND datname = current_database()"
MEDIANS = "SELECT g, median(i) FROM db.t WHERE i > 10 GROUP BY g"


@pytest.fixture
def database(head, attach, cluster):
    configure(head, workers=",".join(worker.address for worker in cluster))
    configure(head, disabled_features="finer_tasks")
    return attach("postgres", TABLE)


def test_table_is_read_in_ranges_and_shuffled(head, database):
    rows = sorted(head.execute(MEDIANS).fetchall())
    assert (tasks(head), sent(head)) == ({1: 3, 2: 3}, (3, ROWS - 10))
    assert rows == sorted(configure(head, workers="").execute(MEDIANS).fetchall())
    assert eventually(lambda: database.run(f"SELECT count(*) {OURS} AND state <> 'idle'") == "0")


def test_connections_stay_under_the_cap_across_workers(head, database):
    database.run(f"CREATE ROLE {database.name} LOGIN IN ROLE pg_read_all_data CONNECTION LIMIT 6")
    head.execute(
        database.attach("capped", ", MAX_CONNECTIONS 3").replace("=postgres", f"={database.name}")
    )
    configure(head, workers="8", stage_tasks=24, disabled_rules="push_down")
    sql = "SELECT count(*) FROM capped.t AS x JOIN capped.t AS y ON x.i = y.i + 1"
    assert head.execute(sql).fetchone() == (ROWS - 1,)
    assert sent(head) == (48, 2 * ROWS)


def started(head):
    """A result whose later tasks haven't begun, because they run only a little ahead."""
    head.execute("SET streaming_buffer_size = '50KB'")
    result = configure(head, stage_tasks=60).execute("SELECT i, g FROM db.t")
    assert result.fetchone() == (1, 1)
    return result


def test_readers_share_one_snapshot(head, database):
    result = started(head)
    database.run("DELETE FROM t WHERE g = 3; UPDATE t SET g = -1; VACUUM t")
    assert result.fetchall() == [(i, i % 10) for i in range(2, ROWS + 1)]


def test_range_of_a_lost_worker_is_read_again_under_the_same_snapshot(head, database):
    with workers(3) as own:
        configure(head, workers=",".join(worker.address for worker in own), stage_tasks=3)
        head.execute("SET streaming_buffer_size = '16KB'; SET threads = 1")
        result = head.execute("SELECT i, g FROM db.t")
        assert result.fetchone() == (1, 1)
        assert eventually(lambda: database.run(f"SELECT count(*) {OURS}") == "1")
        database.run("UPDATE t SET g = -1")
        for worker in own[1:]:
            worker.process.kill()
        assert result.fetchall() == [(i, i % 10) for i in range(2, ROWS + 1)]


def test_workers_see_the_moment_of_the_transaction(head, database):
    head.execute("BEGIN")
    assert head.execute("SELECT max(g) FROM db.t").fetchone() == (9,)
    database.run("UPDATE t SET g = 10")
    assert len(head.execute(MEDIANS).fetchall()) == 10
    assert sent(head)[0] == 3
    assert len(head.execute(f"COMMIT; {MEDIANS}").fetchall()) == 1


def test_partitioned_table_is_read_in_ranges(head, database):
    database.run(
        """CREATE TABLE p (i int, g int) PARTITION BY LIST (g);
        CREATE TABLE p0 PARTITION OF p FOR VALUES IN (0);
        CREATE TABLE p1 PARTITION OF p DEFAULT PARTITION BY HASH (i);
        CREATE TABLE p10 PARTITION OF p1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE p11 PARTITION OF p1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO p SELECT * FROM t; ANALYZE"""
    )
    expected = sorted(head.execute(MEDIANS).fetchall())
    assert sorted(head.execute(MEDIANS.replace("db.t", "db.p")).fetchall()) == expected
    shares = [
        rows for (rows,) in head.execute("SELECT rows FROM scoter_remote_queries()").fetchall()
    ]
    assert (len(shares), sum(shares)) == (3, ROWS - 10)
    assert max(shares) < 1.1 * min(shares)


def test_explain_says_why_the_head_reads_a_view(head, database):
    database.run("CREATE VIEW v AS SELECT * FROM t")
    assert "a view or a foreign table has no ranges" in explain(head, "SELECT median(i) FROM db.v")


def test_a_frames_kept_plan_holds_no_snapshot(database):
    with scoter.Session(workers=2) as session:
        session.execute(f"{database.attach('db')}; SET scoter_min_task_bytes = 0")
        frame = session.sql("SELECT i FROM db.t")
        assert "in ranges" in frame.explain()
        assert frame.num_partitions() == 2
        for left in (ROWS, ROWS - 1):
            assert frame.to_arrow().num_rows == left
            assert eventually(
                lambda: database.run(f"SELECT count(*) {OURS} AND state <> 'idle'") == "0"
            )
            database.run("DELETE FROM t WHERE i = 1")


def test_alter_table_is_not_queued_behind_the_snapshot(head, database):
    result = started(head)
    database.run("SET lock_timeout = '60s'; ALTER TABLE t ADD note text")
    assert len(result.fetchall()) == ROWS - 1


@pytest.mark.parametrize(
    "change", ["TRUNCATE t", "ALTER TABLE t ALTER g TYPE bigint", "VACUUM FULL t"]
)
def test_rewritten_table_gives_an_error_and_no_short_result(head, database, change):
    result = started(head)
    database.run(change)
    with pytest.raises(duckdb.Error, match=r'Source "db".* or rewritten'):
        result.fetchall()


def test_interrupt_cancels_the_readers_of_workers(head, database):
    with (
        subprocess.Popen(database.client(), stdin=subprocess.PIPE, text=True) as locker,
        ThreadPoolExecutor() as threads,
    ):
        result = started(head)
        print("BEGIN; LOCK TABLE t;", file=locker.stdin, flush=True)
        assert eventually(
            lambda: database.run(
                "SELECT 1 FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND granted"
            )
        )
        query = threads.submit(result.fetchall)
        waiting = f"SELECT count(*) {OURS} AND wait_event_type = 'Lock'"
        assert eventually(lambda: database.run(waiting) != "0")
        head.interrupt()
        with pytest.raises(duckdb.Error, match="Interrupt"):
            query.result()
        assert eventually(lambda: database.run(waiting) == "0")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in kinds_with("ranges")])
def test_other_sources_are_read_by_one_and_joined_on_workers(pair, servers, kind):
    table = "CREATE TABLE u (g BIGINT); INSERT INTO u VALUES (1), (2), (2), (NULL);"
    pair.head.execute(servers.create(kind, table).attach("db"))
    pair.plain.execute(f"CREATE SCHEMA db; USE db; {table} USE main")
    pair.table("files", "SELECT i, i % 5 AS g FROM range(500) AS r(i)")
    pair.same("SELECT g, sum(i) FROM files JOIN db.u USING (g) GROUP BY g")
    assert (sent(pair.head)[0], max(tasks(pair.head).values())) == (1, 3)
