"""Each way of saving work does save it, and gives the same answer on and off."""

import os
import re

import pytest

from harness.pair import explain, tasks
from harness.processes import configure
from harness.watched import watched

ROWS = 400_000
SCATTERED = f"(i * 7919 % {ROWS})"


@pytest.fixture
def t(pair):
    """No key lies in order, and estimates don't see through hash()."""
    pair.table("big", f"SELECT {SCATTERED} AS k, i % 1000 AS g FROM range({ROWS}) r(i)", 6)
    pair.table("other", f"SELECT {SCATTERED} // 2 AS k, i AS v FROM range({ROWS // 2}) r(i)")
    return pair


def total(t, column, where="true"):
    sql = f"SELECT sum({column}) FROM scoter_tasks() WHERE worker <> 'head' AND {where}"
    return t.head.execute(sql).fetchone()[0]


def on_and_off(t, feature, sql, measure, also_off=""):
    figures = []
    for disabled in (also_off, f"{also_off},{feature}"):
        configure(t.head, disabled_features=disabled)
        t.same(sql)
        figures.append(measure())
    return figures


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(g) FROM big JOIN other USING (k) WHERE hash(v) % 100 = 0",
        "SELECT sum(g) FROM big WHERE k IN (SELECT k FROM other WHERE hash(v) % 100 = 0)",
        "SELECT count(g) FROM (FROM other WHERE hash(v) % 100 = 0) LEFT JOIN big USING (k)",
        "SELECT count(*) FROM other ANTI JOIN big USING (k) WHERE hash(v) % 100 = 0",
        """SELECT sum(n) FROM (SELECT k, median(g) AS n FROM big GROUP BY k)
            JOIN other USING (k) WHERE hash(v) % 100 = 0""",
        """SELECT sum(g) FROM big JOIN other ON big.k::TEXT = other.k::TEXT
            WHERE hash(v) % 100 = 0""",
    ],
)
def test_keys_of_the_small_side_filter_the_large_one(t, sql):
    configure(t.head, broadcast_bytes=0)
    on, off = on_and_off(t, "key_filters", sql, lambda: total(t, "rows_out"))
    assert on < off / 10


@pytest.mark.parametrize("key", ["{}", "DATE '1900-01-01' + {}::INT", "{}::DECIMAL(18, 0)"])
def test_keys_that_fill_their_range_filter_without_their_hashes(pair, key):
    pair.table("a", f"SELECT {key.format(SCATTERED)} AS k FROM range({ROWS}) r(i)", 6)
    pair.table("b", f"SELECT {key.format('i')} AS k, i FROM range({ROWS // 2}) r(i)")
    configure(pair.head, broadcast_bytes=0, disabled_rules="use_file_layout")
    sql = "SELECT count(*), sum(i) FROM a JOIN b USING (k) WHERE i // 10000 = 7"
    on, off = on_and_off(pair, "key_filters", sql, lambda: total(pair, "rows_out"))
    assert on < 20_100 < ROWS < off
    configure(pair.head, disabled_features="").execute(sql).fetchall()
    assert total(pair, "bytes_in", "rows_scanned > 0") == 0


def test_keys_skip_row_groups(pair):
    pair.table("sorted", "FROM range(600000) r(k)", 30)
    pair.table("few", "SELECT i * 599 AS k FROM range(1001) r(i)")
    configure(pair.head, broadcast_bytes=0, disabled_rules="use_file_layout")
    sql = "SELECT sum(k) FROM sorted JOIN few USING (k) WHERE few.k % 299500 = 0"
    on, off = on_and_off(pair, "key_filters", sql, lambda: total(pair, "rows_scanned"))
    assert on < off / 5


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize("equals", ["=", "IS NOT DISTINCT FROM"])
def test_key_filters_keep_nulls_and_unmatched_rows(pair, kind, equals):
    pair.table("a", "SELECT nullif(i * 7 % 1000, 0) AS k FROM range(3000) r(i)")
    pair.table("b", "SELECT nullif(i * 7 % 1200, 0) AS j, i FROM range(300) r(i)")
    configure(pair.head, broadcast_bytes=0)
    for few in ("i % 50 = 0", "i % 50 = 1", "hash(i) = 1"):
        pair.same(f"FROM a {kind} JOIN (FROM b WHERE {few}) ON k {equals} j")
        pair.same(f"FROM (FROM b WHERE {few}) {kind} JOIN a ON k {equals} j")


def test_random_keys_make_no_filter(t):
    sql = "SELECT sum(g) FROM big JOIN (FROM other WHERE random() < 0.01) USING (k)"
    assert "by the keys" not in explain(configure(t.head, broadcast_bytes=0), sql)


def test_shuffle_becomes_a_broadcast(t):
    sql = "SELECT g, sum(v) FROM big JOIN other USING (k) WHERE hash(v) % 1000 = 0 GROUP BY g"
    configure(t.head, broadcast_bytes=10_000)
    assert "Broadcast" not in explain(t.head, sql)
    on, off = on_and_off(t, "replan_joins", sql, lambda: total(t, "rows_out"), "key_filters")
    assert on < off / 100


def test_broadcast_becomes_a_shuffle(t):
    sql = "SELECT g, sum(v) FROM big JOIN other USING (k) WHERE hash(v) <> 0 GROUP BY g"
    configure(t.head, broadcast_bytes=700_000)
    assert "Broadcast" in explain(t.head, sql)
    on, off = on_and_off(t, "replan_joins", sql, lambda: explain(t.head, f"ANALYZE {sql}"))
    assert on.count("┌─ Stage") == off.count("┌─ Stage") + 2


def test_join_whose_partitions_are_needed_keeps_its_shuffle(t):
    sql = "SELECT k, median(g) FROM big JOIN other USING (k) WHERE hash(v) % 1000 = 0 GROUP BY k"
    configure(t.head, broadcast_bytes=10_000)
    on, off = on_and_off(t, "replan_joins", sql, lambda: total(t, "rows_out"), "key_filters")
    assert on == off


@pytest.mark.parametrize(("rows", "count"), [("g = 1", 1), ("hash(g) = 1", None)])
def test_small_stage_gets_fewer_tasks_and_an_empty_one_none(t, rows, count):
    sql = f"SELECT k, median(g) FROM big WHERE {rows} GROUP BY k"
    configure(t.head, min_task_bytes=200_000)
    assert on_and_off(t, "resize_stages", sql, lambda: total(t, 1, "stage = 2")) == [count, 5]


def test_counts_that_users_ask_for_hold(t):
    configure(t.head, min_task_bytes=200_000)
    sql = "SELECT count(*) FROM scoter_repartition((FROM big WHERE g = 1), 5, keys := ['k'])"
    assert t.head.execute(sql).fetchall() == [(ROWS // 1000,)]
    assert total(t, 1, "stage = 2 AND rows_in > 0") == 5
    configure(t.head, stage_tasks=4)
    t.same("SELECT k, median(g) FROM big WHERE g = 1 GROUP BY k")
    assert total(t, 1, "stage = 2") == 4


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "SEMI", "ANTI"])
@pytest.mark.parametrize("hot", ["i % 2 = 0", f"i < {ROWS // 2}"], ids=["spread", "clustered"])
def test_hot_key_is_split(pair, kind, hot):
    pair.table("a", f"SELECT if({hot}, 7, {SCATTERED}) AS k, i FROM range({ROWS}) r(i)", 8)
    pair.table("b", f"SELECT {SCATTERED} AS k FROM range({ROWS // 10}) r(i) UNION SELECT 7")
    configure(pair.head, broadcast_bytes=0, stage_tasks=8, disabled_rules="aggregate_below_joins")
    sql = f"SELECT count(*), sum(i) FROM a {kind} JOIN b USING (k)"
    share = "SELECT max(rows_in) / sum(rows_in) FROM scoter_tasks() WHERE stage = 3"
    on, off = on_and_off(pair, "split_skew", sql, lambda: pair.head.execute(share).fetchone()[0])
    assert on < 0.25 < 0.45 < off


@pytest.mark.parametrize(("key", "bypassed"), [("k", True), ("k % 20000", False)])
def test_partial_aggregate_that_does_not_reduce_is_bypassed(t, key, bypassed):
    sql = f"""SELECT count(*), sum(hash(r)) FROM (SELECT {key}, count(*), avg(g), min(g::TEXT),
        max([g]), sum(g::DECIMAL(20, 2)), sum(nullif(-g, -7)::INTEGER), avg(nullif(g, 7) / 4),
        approx_count_distinct(g), var_pop(g % 2) > 0.1 FROM big GROUP BY 1) AS r"""
    on_and_off(t, "bypass_aggregate", sql, lambda: None)
    text = explain(configure(t.head, disabled_features=""), f"ANALYZE {sql}")
    kept = sum(int(n.replace(",", "")) for n in re.findall(r"BYPASS.*?([\d,]+) rows", text))
    assert (kept < ROWS * 0.75) == bypassed


SHUFFLE = "SELECT sum(n) FROM (SELECT median(g) AS n FROM big GROUP BY k)"


def test_pages_are_compact(t):
    on, off = on_and_off(t, "compact_pages", SHUFFLE, lambda: total(t, "bytes_out"))
    assert on < 0.7 * off


@pytest.mark.parametrize("feature", ["prefetch", "cache_footers"])
def test_same_rows_move(t, feature):
    on, off = on_and_off(t, feature, SHUFFLE, lambda: total(t, "rows_in"))
    assert on == off


def test_rewritten_file_is_not_read_by_its_old_footer(pair):
    file = pair.folder / "one.parquet"
    pair.plain.execute("SET enable_external_file_cache = false")
    # The head keeps only a large footer, and narrows columns by its statistics.
    for rows in (500_000, 900_000, 500_000):
        pair.plain.execute(f"COPY (FROM range({rows})) TO '{file}' (ROW_GROUP_SIZE 2048)")
        os.utime(file, ns=(0, 10**18 + rows))
        for _ in range(2):
            pair.same(f"SELECT sum(range), count(*) FROM '{file}' WHERE range >= 499990")
            pair.same(f"SELECT range // 9999 AS k, count(*) FROM '{file}' GROUP BY k")


def test_compression_shrinks_what_is_sent_and_is_off_on_loopback(t):
    sql = "SELECT sum(n) FROM (SELECT count(s) OVER (PARTITION BY k) AS n FROM ({}))"
    sql = sql.format("SELECT k, repeat('ab', 20) || g AS s FROM big")
    sent = {}
    with watched() as first, watched() as second:
        configure(t.head, workers=f"{first.address},{second.address}")
        for mode in ("on", "off", "auto"):
            configure(t.head, compression=mode)
            t.same(sql)
            metrics = first.metrics()
            sent[mode] = metrics["scoter_worker_sent_bytes_total"] - sum(sent.values())
    assert sent["on"] < sent["off"] / 2
    assert sent["auto"] == pytest.approx(sent["off"], rel=0.05)


def test_small_result_that_is_read_twice_gets_one_task_for_each_reader(t):
    sql = """WITH few AS MATERIALIZED (SELECT g, median(k) AS m FROM big GROUP BY g)
        SELECT g, m, n FROM few
        JOIN (SELECT g % 7 AS g, count(*) AS n FROM few GROUP BY 1) USING (g)"""
    configure(t.head, min_task_bytes=200_000, broadcast_bytes=0)
    on, off = on_and_off(t, "resize_stages", sql, lambda: sorted(tasks(t.head).values()))
    assert (on.count(5), set(off)) == (2, {5})
