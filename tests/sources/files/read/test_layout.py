"""Files that already lie by a key are joined and grouped on it without a shuffle."""

import pytest

from harness.pair import explain, tasks
from harness.processes import configure

KEYS = [
    "n",
    "n::SMALLINT - 3000",
    "DATE '1960-01-01' + n::INTEGER",
    "(n / 100)::DECIMAL(9, 2)",
    "TIMESTAMP '2020-01-01' + to_seconds(n)",
]
JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]


@pytest.fixture(autouse=True)
def _never_broadcast(pair):
    configure(pair.head, broadcast_bytes=0)


def one_file(pair, name, query):
    file = pair.folder / f"{name}.parquet"
    pair.plain.execute(f"COPY ({query}) TO '{file}' (ROW_GROUP_SIZE 2048)")
    pair.execute(f"CREATE VIEW {name} AS FROM '{file}'")


def hive(pair, name, query, extension="parquet"):
    folder = pair.folder / name
    pair.plain.execute(f"COPY ({query}) TO '{folder}' (FORMAT {extension}, PARTITION_BY k)")
    pair.execute(f"CREATE VIEW {name} AS FROM '{folder}/*/*.{extension}'")


def same_without_a_shuffle(pair, sql):
    assert "Shuffle" not in explain(pair.head, sql)
    pair.same(sql)
    assert set(tasks(pair.head).values()) == {3}


@pytest.mark.parametrize("key", KEYS)
def test_key_that_spans_two_row_groups(pair, key):
    one_file(
        pair, "a", f"SELECT {key} AS k, i FROM (SELECT i, i // 13 AS n FROM range(90000) r(i))"
    )
    one_file(pair, "b", f"SELECT {key} AS k FROM (SELECT i // 11 + 9 AS n FROM range(76000) r(i))")
    same_without_a_shuffle(pair, "SELECT k, median(i) FROM a GROUP BY k")
    same_without_a_shuffle(pair, "SELECT k, count(*), sum(i) FROM a JOIN b USING (k) GROUP BY k")


@pytest.mark.parametrize("kind", JOINS)
def test_other_side_is_shuffled_into_the_same_ranges(pair, kind):
    pair.table("a", "SELECT if(i < 9, NULL, i // 3) AS k, i FROM range(30000) r(i)", 30)
    pair.table("b", "SELECT nullif(i * 7919 % 12000 - 999, 1) AS j FROM range(9000) r(i)")
    for equals in ("=", "IS NOT DISTINCT FROM"):
        sql = f"FROM a {kind} JOIN b ON k {equals} j"
        plan = explain(pair.head, sql)
        assert (plan.count("Shuffle"), plan.count("ranges of")) == (1, 2)
        pair.same(sql)


@pytest.mark.parametrize("extension", ["parquet", "csv"])
@pytest.mark.parametrize("key", ["n", "'é ' || chr(50 + 3 * n::INTEGER)", KEYS[2]])
def test_hive_partitions(pair, key, extension):
    rows = f"SELECT {key} AS k, i FROM (SELECT i, nullif(i % 24, 5) AS n FROM range({{}}) r(i))"
    hive(pair, "a", rows.format(9600), extension)
    hive(pair, "b", rows.format(48), extension)
    pair.table("c", rows.format(50))
    same_without_a_shuffle(pair, "SELECT k, median(i) FROM a GROUP BY k")
    same_without_a_shuffle(pair, "SELECT k, i, rank() OVER (PARTITION BY k ORDER BY i) FROM a")
    same_without_a_shuffle(pair, "FROM a FULL JOIN b ON a.k IS NOT DISTINCT FROM b.k")
    pair.same("FROM a FULL JOIN c ON a.k IS NOT DISTINCT FROM c.k")


@pytest.mark.parametrize("count", [1, 2, 5, 11])
def test_any_count_of_tasks_reads_each_row_once(pair, count):
    pair.table("a", "SELECT i // 3 AS k, i FROM range(30000) r(i)", 60)
    inner = "SELECT k, median(i) AS m FROM a GROUP BY k"
    configure(pair.head, stage_tasks=count)
    pair.same(f"WITH g AS MATERIALIZED ({inner}) FROM g AS x JOIN g AS y ON x.k = y.k + 1")
    joined = (
        f"SELECT count(*) FROM a JOIN scoter_repartition(({inner}), 4, keys := ['k']) USING (k)"
    )
    assert pair.head.execute(joined).fetchone() == (30000,)


@pytest.mark.parametrize(
    "key", ["i * 7919 % 30000", "i // 20000", "nullif(i % 100, 0) * 0 + i", "i::DOUBLE"]
)
def test_files_that_overlap_or_would_leave_tasks_idle_are_shuffled(pair, key):
    pair.table("a", f"SELECT {key} AS k, i FROM range(30000) r(i)", 6)
    sql = "SELECT k, median(i) FROM a GROUP BY k"
    assert "ranges of" not in explain(pair.head, sql)
    pair.same(sql)


def test_filter_on_sorted_rows_leaves_work_for_every_task(pair):
    one_file(pair, "a", "FROM range(200000) r(i)")
    busy = "SELECT count(*) FROM scoter_tasks() WHERE rows_scanned > 0"
    for disabled, count in (("", 3), ("stripe_scans", 1)):
        configure(pair.head, disabled_rules=disabled)
        pair.same("SELECT count(*), sum(i) FROM a WHERE i < 50000")
        assert pair.head.execute(busy).fetchone() == (count,)


def test_ranges_share_out_the_row_groups_that_a_filter_leaves(pair):
    one_file(pair, "a", "SELECT i AS k, i // 7 AS later FROM range(200000) r(i)")
    same_without_a_shuffle(pair, "SELECT k, median(later) FROM a WHERE later > 20000 GROUP BY k")
    scanned = "SELECT min(rows_scanned) FROM scoter_tasks() WHERE stage = 1 AND error IS NULL"
    assert pair.head.execute(scanned).fetchone()[0] > 15000
