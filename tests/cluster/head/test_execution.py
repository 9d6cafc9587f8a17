"""How tasks and pages behave."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import processes
from harness.pair import Pair, explain, tasks
from harness.processes import configure, eventually

JOIN = "SELECT count(*), sum(a.i), max(b.s) FROM t AS a JOIN t AS b ON a.i = b.j"


@pytest.fixture
def t(pair):
    pair.table("t", "SELECT i, i // 2 AS j, md5(i::VARCHAR) AS s FROM range(200000) AS r(i)", 20)
    return pair


def held(connection):
    return connection.execute(
        "SELECT sum(queries), sum(page_bytes) FROM scoter_workers()"
    ).fetchone()


def test_only_the_last_gather_reaches_the_head(t):
    configure(t.head, broadcast_bytes=0, disabled_rules="use_file_layout")
    t.same(JOIN)
    rows_in = "SELECT sum(rows_in) FROM scoter_tasks() WHERE worker {} 'head'"
    assert t.head.execute(rows_in.format("=")).fetchone() == (3,)
    assert t.head.execute(rows_in.format("<>")).fetchone()[0] >= 300_000


def test_pages_are_freed_when_a_query_ends_or_is_abandoned(t, cluster):
    with processes.head(cluster) as watcher:
        t.same(JOIN)
        assert eventually(lambda: held(watcher) == (0, 0))
        t.head.execute("FROM t").fetchone()
        assert held(watcher)[1] > 0
        t.head.execute("SELECT 1")
        assert eventually(lambda: held(watcher) == (0, 0))


def test_limit_stops_the_remaining_tasks(t):
    configure(t.head, stage_tasks=200)
    for sql in ("FROM t LIMIT 5", "FROM t WHERE i % 2 = 0 LIMIT 100 OFFSET 7000"):
        t.same(sql, ordered=True)
        assert sum(tasks(t.head).values()) < 50
    t.same("FROM t LIMIT 5 OFFSET 3", ordered=True)
    assert t.head.execute("SELECT sum(rows_scanned) FROM scoter_tasks()").fetchone()[0] < 50_000


def test_bad_row_past_a_limit_is_no_error(t):
    configure(t.head, stage_tasks=4)
    t.execute("SET threads = 1")
    t.same("SELECT CASE WHEN i > 60000 THEN error('late') ELSE i END FROM t LIMIT 5", ordered=True)


def test_join_filters_reach_the_scan_on_a_worker(t):
    t.table("few", "SELECT i FROM range(3) AS r(i)", 1)
    t.same("SELECT count(s) FROM t JOIN few USING (i)")
    assert t.head.execute("SELECT sum(rows_scanned) FROM scoter_tasks()").fetchone()[0] < 20_000


def test_workers_spill_past_their_memory_limit(tmp_path):
    options = "--threads", 1, "--memory-limit", "64MB"
    with processes.workers(2, *options) as small, closing(Pair(small, tmp_path)) as pair:
        pair.table(
            "t", "SELECT i, i AS j, repeat(i::VARCHAR, 20) AS s FROM range(1500000) r(i)", 30
        )
        configure(pair.head, broadcast_bytes=0, stage_tasks=8, disabled_rules="use_file_layout")
        pair.same(JOIN)
        (moved,) = pair.head.execute("SELECT sum(bytes_out) FROM scoter_tasks()").fetchone()
        assert moved > 2 * 64_000_000


def test_heads_share_workers_at_the_same_moment(t):
    expected = t.plain.execute(JOIN).fetchall()
    (workers,) = t.head.execute("SELECT current_setting('scoter_workers')").fetchone()

    def ask_often(count):
        with configure(
            t.head.cursor(), workers=workers, min_task_bytes=0, stage_tasks=count
        ) as own:
            return all(own.execute(JOIN).fetchall() == expected and tasks(own) for _ in range(5))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(ask_often, [1, 2, 3, 5]))


def test_workers_are_found_by_name(t, cluster):
    configure(t.head, workers=f"dns:localhost:{cluster[0].address.rpartition(':')[2]}")
    t.same(JOIN)


def test_rows_of_the_head_arrive_before_any_task_reads_them(pair, cluster):
    configure(pair.head, workers=cluster[-1].address, stage_tasks=6)  # runs two tasks at a time
    pair.table("t", "FROM range(60) AS r(i)")
    pair.execute("CREATE TABLE own AS FROM range(50) AS r(i)")
    for _ in range(150):
        pair.same("SELECT count(*) FROM t JOIN own USING (i)")


def test_states_are_merged_in_levels(t):
    configure(t.head, stage_tasks=16, reduce_fan_in=4)
    t.same("SELECT avg(i), max(s) FROM t")
    counts = "SELECT count(*) FROM scoter_tasks() GROUP BY stage ORDER BY count(*) DESC"
    assert t.head.execute(counts).fetchall() == [(16,), (4,), (1,)]


def test_workers_have_every_function_that_they_guard(t):
    for test in (
        "LIKE",
        "NOT LIKE",
        "ILIKE",
        "NOT ILIKE",
        "GLOB",
        "LIKE '%a!_%' ESCAPE '!' OR s LIKE",
    ):
        sql = f"SELECT count(*) FROM t WHERE s {test} '%a_b%c*'"
        assert "on the head" not in explain(t.head, sql)
        t.same(sql)


@pytest.mark.parametrize("stage_tasks", [1, 70])
def test_arrays_straddle_the_chunks_of_an_exchange(pair, stage_tasks):
    arrays = "[i, -i, 7]::INTEGER[3] AS a, {'b': [i::TEXT, NULL]::TEXT[2]} AS b"
    pair.table("t", "FROM range(30000) r(i)", 1)
    configure(pair.head, stage_tasks=stage_tasks)
    rows = f"SELECT i, {arrays} FROM t WHERE hash(i) % 7 < 5"
    pair.same(rows, ordered=True)
    pair.same(f"SELECT first(a ORDER BY i), last(b ORDER BY i) FROM ({rows}) GROUP BY i % 5")
