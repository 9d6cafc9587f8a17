"""Workers read a lake's table as its extension does."""

from pathlib import Path

import duckdb
import pytest

from harness import processes
from harness.pair import explain, tasks

QUERIES = [
    "FROM t",
    "SELECT count(*) FROM t",
    "SELECT k, sum(i), max(n.b) FROM t WHERE s > 's5' AND n.a % 2 = 0 GROUP BY k",
    "SELECT s FROM t WHERE i BETWEEN 9000 AND 21000 AND day <> '2024-01-05'",
    "FROM t ORDER BY i DESC LIMIT 7",
    "SELECT t.s, r.day FROM t JOIN memory.rows r USING (i) WHERE r.i % 1000 = 3",
    "SELECT count(*), sum(a.k) FROM t a JOIN t b USING (i)",
    "SELECT i, file_row_number < 30000, filename LIKE '%.parquet' FROM t WHERE i < 20000",
]


def fill(twins):
    """By DuckDB's own plans, so that a fault in writing can't hide one in reading."""
    with_workers = twins.head.execute("SELECT current_setting('scoter_workers')").fetchone()[0]
    processes.configure(twins.head, workers="")
    for part in range(3):
        twins.execute(f"INSERT INTO t FROM memory.rows WHERE i // 10000 = {part}")
    twins.execute("DELETE FROM t WHERE i % 50 = 7 OR i BETWEEN 12000 AND 17000")
    twins.execute("UPDATE t SET s = 'new' WHERE i % 333 = 0")
    processes.configure(twins.head, workers=with_workers)


def test_deletes_and_updates(twins):
    fill(twins)
    for sql in QUERIES[:1] + QUERIES[2:]:
        twins.same(sql)
    assert max(tasks(twins.head).values()) == 4
    assert twins.head.execute(QUERIES[1]).fetchall() == twins.stored(QUERIES[1])
    assert "Scan lake.t" in explain(twins.head, "FROM t")


def test_order_is_that_of_the_files(twins):
    fill(twins)
    twins.head.execute("SET threads = 1")  # or Iceberg lists them as its manifests happen to load
    spread = twins.head.execute("SELECT i FROM t").fetchall()
    assert (
        spread == processes.configure(twins.head, workers="").execute("SELECT i FROM t").fetchall()
    )


def test_changed_columns(twins):
    fill(twins)
    twins.execute("ALTER TABLE t RENAME s TO old; ALTER TABLE t ADD s BIGINT")
    twins.execute("ALTER TABLE t ALTER k TYPE BIGINT; ALTER TABLE t DROP day")
    twins.execute("INSERT INTO t SELECT i + 50000, 1 << 20, s, n, i FROM memory.rows WHERE k = 1")
    for condition in ("true", "k > 5", "s IS NULL", "s > 100", "old = 'new'", "k IN (1, 1 << 20)"):
        assert twins.same(f"FROM t WHERE {condition}")


def test_transaction_sees_its_own_changes_and_no_others(twins):
    fill(twins)
    before = twins.same("FROM t")
    others = [connection.cursor() for connection in (twins.plain, twins.head)]
    twins.execute("BEGIN")
    twins.same("FROM t")
    for lake, other in zip(twins.lakes, others, strict=True):
        other.execute(f"DELETE FROM {lake.table('t')} WHERE k = 2")
    assert len(twins.same("FROM t")) == len(before)
    twins.execute("ROLLBACK; BEGIN; DELETE FROM t WHERE k = 3")
    twins.execute("INSERT INTO t FROM memory.rows WHERE k = 4; DELETE FROM t WHERE i % 11 = 0")
    assert {row[1] for row in twins.same("FROM t")} == {0, 1, 4, 5, 6}
    twins.execute("ROLLBACK")
    assert {row[1] for row in twins.same("FROM t")} == {0, 1, 3, 4, 5, 6}


def test_defaults_row_ids_and_merged_files(ducklake):
    ducklake.create("t", "AS FROM memory.rows LIMIT 0")
    fill(ducklake)
    ducklake.execute("ALTER TABLE t ADD batch INT DEFAULT 1; ALTER TABLE t ADD n.c INT")
    processes.configure(ducklake.head, min_task_bytes=1 << 40)
    for batch in (2, 3, 4):
        ducklake.execute(f"INSERT INTO t (i, batch) SELECT i, {batch} FROM range(5000) r(i)")
    ducklake.execute("CALL lake.merge_adjacent_files()")
    processes.configure(ducklake.head, min_task_bytes=0)
    ((last,),) = ducklake.stored("SELECT max(snapshot_id) FROM lake.snapshots()")
    for version in range(2, last + 1):
        ducklake.same(f"SELECT *, rowid, snapshot_id FROM t AT (VERSION => {version})")
    assert ducklake.same("SELECT i FROM t WHERE batch = 1 AND rowid > 9000")
    assert ducklake.same("SELECT i FROM t WHERE batch > 2")


def test_inlined_rows_come_from_the_head(ducklake):
    ducklake.create("t", "AS FROM memory.rows")
    assert "the rest of" not in explain(ducklake.head, "FROM t")
    ducklake.execute("INSERT INTO t (i) VALUES (-1), (-2); DELETE FROM t WHERE i IN (-2, 5)")
    assert "it reads inlined rows" in explain(ducklake.head, "FROM t")
    assert "the rest of" not in explain(ducklake.head, "FROM t WHERE i > 0")
    ducklake.execute("BEGIN; INSERT INTO t (i) VALUES (-3)")
    assert ducklake.same("SELECT i FROM t")[-2:] == [(-1,), (-3,)]
    for sql in QUERIES[2:-1]:
        ducklake.same(sql)


@pytest.mark.parametrize("ducklake", [", ENCRYPTED"], indirect=True)
def test_keys_stay_on_the_head(ducklake):
    ducklake.change("CREATE TABLE t AS FROM memory.rows", writes=False)
    assert "it reads encrypted files" in explain(ducklake.head, "FROM t")
    ducklake.change(
        "DELETE FROM t WHERE i IN (SELECT i FROM memory.rows WHERE k = 1)", writes=False
    )
    ducklake.change("UPDATE t SET s = '' FROM memory.rows r WHERE t.i = r.i * 2", writes=False)


def test_changes_are_read_on_the_head(ducklake):
    ducklake.create("t", "AS FROM memory.rows")
    ducklake.execute("DELETE FROM t WHERE k = 1; DELETE FROM t WHERE k = 2")
    sql = "SELECT snapshot_id, change_type, i FROM lake.table_changes('t', 2, 3)"
    assert len(ducklake.same(sql, distributed=False)) == 8572


def test_a_peek_stays_on_the_head(ducklake):
    ducklake.create("t", "AS FROM memory.rows")
    ducklake.same("SELECT i >= 0 FROM t LIMIT 3", distributed=False)


def test_missing_file_gives_duckdbs_error(ducklake):
    ducklake.create("t", "AS FROM memory.rows")
    (file, *_) = sorted((ducklake.folder / "b").rglob("*.parquet"))
    file.unlink()
    with pytest.raises(duckdb.IOException, match=file.name):
        ducklake.head.execute("SELECT sum(i) FROM t")


def test_large_table_with_a_schema_that_the_sample_misses(ducklake):
    ducklake.create("t", "(i BIGINT, a INT, b INT)")
    ducklake.execute("ALTER TABLE t SET PARTITIONED BY (i)")
    insert = "INSERT INTO t SELECT i // 20, i, -i {} FROM range({}, {}) r(i)"
    ducklake.execute(insert.format("", 0, 2020))
    ducklake.execute("ALTER TABLE t DROP a; ALTER TABLE t ADD a INT")
    ducklake.execute(insert.format("", 2020, 2040))
    ducklake.execute("ALTER TABLE t ADD c INT")
    ducklake.execute(insert.format(", 7", 2040, 6000))
    ducklake.execute("DELETE FROM t WHERE i = 250 AND b % 10 < 6")
    assert len(ducklake.same("FROM t")) == 5988
    retried = ducklake.head.execute("SELECT error FROM scoter_tasks() WHERE error IS NOT NULL")
    assert ["has other columns" in error for (error,) in retried.fetchall()] == [True]


def test_head_knows_this_build_of_iceberg(iceberg):
    """With another, it falls back to asking about each row, which no answer would show."""
    sql = "SELECT extension_version FROM duckdb_extensions() WHERE extension_name = 'iceberg'"
    ((build,),) = iceberg.head.execute(sql).fetchall()
    source = Path(__file__).parents[3] / "src/sources/lakes/read/iceberg_positions.cpp"
    assert f'kKnownBuild = "{build}"' in source.read_text()
