"""Workers make the files of a change, and the lake's extension commits them."""

import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import fsspec
import pytest

from harness import lakes, processes
from harness.pair import explain, tasks
from harness.watched import watched

SOURCE = "(SELECT i * 3 AS i, k + 1 AS k, s FROM memory.rows WHERE i % 4 = 0) AS r"
INSERT = "INSERT INTO t FROM memory.rows"


def files_of(twins, table="t"):
    return twins.head.execute(f"SELECT count(DISTINCT filename) FROM {table}").fetchone()[0]


def test_inserts(twins):
    twins.change(INSERT)
    twins.change("INSERT INTO t (s, i) SELECT s, -i FROM t WHERE k = 1")
    twins.change("INSERT INTO t FROM memory.rows WHERE i % 7 > 7")
    twins.change("CREATE TABLE u AS SELECT k, s, sum(i) AS total FROM t GROUP BY ALL", "u")
    twins.execute("CREATE TABLE IF NOT EXISTS u AS FROM memory.rows")
    assert len(twins.stored("FROM u")) == 800


def test_updates_and_deletes_keep_earlier_deletes(twins):
    twins.change(INSERT)
    twins.change("DELETE FROM t WHERE i % 50 = 7", writes=False)
    twins.change("UPDATE t SET s = s || '!', k = k + 1 WHERE i % 9 = 0")
    twins.change(f"DELETE FROM t USING {SOURCE} WHERE t.i = r.i AND r.k = 1", writes=False)
    twins.change(f"UPDATE t SET s = r.s FROM {SOURCE} WHERE t.i = r.i")
    twins.change("WITH odd AS MATERIALIZED (SELECT i FROM t WHERE i % 2 = 1) "
                 "UPDATE t SET k = NULL WHERE i IN (FROM odd) AND i + 2 IN (FROM odd)")  # fmt: skip
    twins.execute("BEGIN")
    twins.change("DELETE FROM t WHERE i % 13 = 0", writes=False)
    twins.change("DELETE FROM t WHERE i % 17 = 0", writes=False)
    twins.execute("COMMIT")
    twins.same("FROM t")


@pytest.mark.parametrize(
    ("actions", "writes"),
    [
        ("WHEN MATCHED THEN UPDATE SET s = r.s || t.s WHEN NOT MATCHED THEN INSERT BY NAME", True),
        (
            "WHEN MATCHED AND r.k > 3 THEN DELETE WHEN NOT MATCHED THEN INSERT (i) VALUES (r.i)",
            True,
        ),
        ("WHEN MATCHED AND t.k = 1 THEN DO NOTHING WHEN MATCHED THEN UPDATE SET k = 9", True),
        (
            """WHEN NOT MATCHED AND r.k = 2 THEN INSERT (i, s) VALUES (r.i, 'two')
               WHEN NOT MATCHED THEN INSERT (i, k) VALUES (r.i, r.k)
               WHEN NOT MATCHED BY SOURCE AND t.k = 4 THEN UPDATE SET s = NULL""",
            True,
        ),
        ("WHEN NOT MATCHED BY SOURCE THEN DELETE", False),
        ("WHEN NOT MATCHED THEN INSERT DEFAULT VALUES", False),
        ("WHEN MATCHED AND t.k > 7 THEN ERROR WHEN MATCHED THEN UPDATE SET k = 0", False),
    ],
)
def test_merge(twins, actions, writes):
    twins.change(INSERT)
    twins.execute("DELETE FROM t WHERE i % 50 = 8")
    twins.change(f"MERGE INTO t USING {SOURCE} ON t.i = r.i {actions}", writes=writes)


def test_row_that_is_changed_twice(twins):
    twins.change(INSERT)
    sql = "UPDATE t SET s = 'x' FROM memory.rows r WHERE t.i = r.i // 2"
    if twins.kind == "ducklake":
        twins.change(sql)
    else:
        twins.same_error(sql)


def test_errors_leave_the_table(twins):
    twins.change(INSERT)
    twins.create("strict", "(i BIGINT NOT NULL)")
    for sql in (
        "INSERT INTO t (i) SELECT if(i = 29000, error('bad'), i) FROM memory.rows",
        "INSERT INTO strict SELECT nullif(i, 29000) FROM memory.rows",
        f"MERGE INTO t USING {SOURCE} ON t.i = r.i WHEN MATCHED AND t.k = 1 THEN DELETE "
        "WHEN MATCHED THEN UPDATE SET k = 1",
    ):
        twins.same_error(sql)
    twins.execute(f"BEGIN; {INSERT}; UPDATE t SET k = 0; ROLLBACK")
    assert len(twins.stored("FROM t")) == 30000
    assert twins.stored("FROM strict") == []


def test_conflict_leaves_the_table(twins):
    twins.change(INSERT)
    twins.head.execute("BEGIN; UPDATE t SET s = 'lost' WHERE k = 1")
    twins.head.cursor().execute(f"DELETE FROM {twins.lakes[1].table('t')} WHERE k = 1")
    with pytest.raises(duckdb.Error):
        twins.head.execute("COMMIT")
    twins.plain.execute("DELETE FROM t WHERE k = 1")
    assert len(twins.stored("FROM t")) == 25714


@pytest.mark.parametrize(("keys", "files"), [("k", 7), ("month(day), k", 21)])
def test_a_file_for_each_partition(twins, keys, files):
    twins.execute(f"ALTER TABLE t SET PARTITIONED BY ({keys})")
    twins.change(INSERT)
    assert files_of(twins) == files
    twins.change("UPDATE t SET k = 6 - k WHERE i % 2 = 0")
    assert twins.same("FROM t WHERE k = 2 AND day < '2024-02-01'")


def test_lineage_and_one_snapshot(ducklake):
    ducklake.change("CREATE TABLE t AS FROM memory.rows")
    ducklake.change(
        f"MERGE INTO t USING {SOURCE} ON t.i = r.i WHEN MATCHED THEN UPDATE SET s = 'new'"
    )
    kept = "SELECT count(*) FILTER (rowid = i), count(*) FILTER (snapshot_id = 2) FROM t"
    assert ducklake.head.execute(kept).fetchall() == [(30000, 2500)]
    assert len(ducklake.stored("SELECT snapshot_id, changes FROM lake.snapshots()")) == 3


def test_compaction_stays_with_the_extension(ducklake):
    ducklake.change("CREATE TABLE t AS FROM memory.rows")
    ducklake.head.execute("CALL lake.merge_adjacent_files()")
    assert not tasks(ducklake.head)
    assert ducklake.head.execute("SELECT bool_and(rowid = i) FROM t").fetchall() == [(True,)]


def test_file_that_only_the_head_reads_keeps_its_deletes(ducklake):
    """Such a file lies in a file system of the head's program."""
    ducklake.change("CREATE TABLE t AS SELECT i FROM memory.rows")
    for connection in (ducklake.plain, ducklake.head):
        connection.register_filesystem(fsspec.filesystem("memory"))
    file = f"memory://{ducklake.folder.name}.parquet"
    ducklake.plain.execute(f"COPY (SELECT -i - 1 AS i FROM range(5000) r(i)) TO '{file}'")
    ducklake.execute(f"CALL ducklake_add_data_files('lake', 't', '{file}')")
    assert "URLs that httpfs doesn't know" in explain(ducklake.head, "FROM t")
    ducklake.execute("DELETE FROM t WHERE i % 2 = 0; DELETE FROM t WHERE i % 3 = 0")
    assert len(ducklake.same("FROM t")) == 11667


def test_head_writes_into_its_own_file_system(cluster, tmp_path):
    with processes.head(cluster) as head:
        head.register_filesystem(fsspec.filesystem("memory"))
        lakes.ducklake(tmp_path / "lake.db", f"memory://{tmp_path.name}").attach(head)
        head.execute(f"COPY (FROM range(9999)) TO '{tmp_path}/r.parquet'")
        head.execute(f"CREATE TABLE lake.t AS FROM '{tmp_path}/r.parquet'")
        assert tasks(head)
        assert head.execute("SELECT sum(range) FROM lake.t").fetchall() == [(49985001,)]


def test_sorted_table(ducklake):
    ducklake.create("t", "AS FROM memory.rows LIMIT 0")
    ducklake.execute("ALTER TABLE t SET SORTED BY (s DESC, i)")
    ducklake.change(INSERT)
    ducklake.same("FROM t", ordered=True)


def test_folder_may_be_relative(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with processes.head(cluster) as head:
        head.execute("COPY (FROM range(9999)) TO 'r.parquet'; LOAD ducklake")
        head.execute("ATTACH 'ducklake:lake.db' AS lake; CREATE TABLE lake.t AS FROM 'r.parquet'")
        kept = "SELECT DISTINCT path_is_relative FROM __ducklake_metadata_lake.ducklake_data_file"
        assert head.execute(kept).fetchall() == [(True,)]
        assert head.execute("SELECT sum(range) FROM lake.t").fetchall() == [(49985001,)]


def test_planning_changes_nothing(iceberg):
    sql = f"CREATE TABLE {iceberg.lakes[1].table('u')} AS FROM memory.rows"
    assert "Write parquet" in explain(iceberg.head, sql)
    explain(iceberg.head, f"(FORMAT json) {sql}")
    explain(iceberg.head, f"(FORMAT html) {sql}")
    assert iceberg.stored("SHOW TABLES") == []
    iceberg.head.execute(f"{sql} WHERE k > ?", [5])
    iceberg.head.execute("PREPARE more AS INSERT INTO u FROM memory.rows WHERE k = ?")
    iceberg.head.execute("EXECUTE more(0); EXECUTE more(1)")
    assert iceberg.head.execute("SELECT count(*) FROM u").fetchall() == [(12857,)]


@pytest.mark.parametrize("steps", [1, 2, 4])
def test_killed_workers_files_are_not_committed(twins, cluster, steps):
    twins.change(INSERT)
    merge = f"""MERGE INTO t USING {SOURCE} ON t.i = r.i
        WHEN MATCHED THEN UPDATE SET k = t.k + 1 WHEN NOT MATCHED THEN INSERT BY NAME"""
    for sql in (INSERT + " WHERE i % 3 = 1", merge):
        with watched("--threads", 1) as victim:
            workers = f"{cluster[0].address},{victim.address}"
            processes.configure(twins.head, workers=workers, stage_tasks=16)
            for _ in range(20):  # the other worker may take nearly all tasks
                victim.strike(signal.SIGKILL, steps)
                twins.change(sql)
                if victim.spare():
                    break
            else:
                pytest.fail("the worker never got that far")


def test_killed_head_leaves_the_table(iceberg, tmp_path):
    lake = iceberg.lakes[1]
    iceberg.create("t", "(i BIGINT, k INT, s TEXT, day DATE, n STRUCT(a BIGINT, b BIGINT[]))")
    iceberg.change(INSERT)
    before = iceberg.stored("SELECT count(*), sum(hash(t)) FROM t")
    rows = f"FROM '{tmp_path}/more.parquet'"
    iceberg.plain.execute(f"COPY memory.rows TO '{tmp_path}/more.parquet' (ROW_GROUP_SIZE 2048)")
    with watched("--threads", 1) as worker:
        worker.strike(signal.SIGSTOP, after_steps=3)
        statements = f"{lakes.LOAD}; {lake.attaching}; INSERT INTO {lake.table('t')} {rows}"
        code = f"""import os; token = os.environ["SCOTER_TOKEN"]
from harness import processes
os.environ["SCOTER_TOKEN"] = token
processes.head({worker.address!r}, stage_tasks=64).execute({statements!r})"""
        with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as head:
            assert processes.eventually(lambda: worker.struck)
            assert head.poll() is None
            head.kill()
        worker.process.send_signal(signal.SIGCONT)
        assert processes.eventually(lambda: worker.metrics()["scoter_worker_queries"] == 0)
    assert iceberg.stored("SELECT count(*), sum(hash(t)) FROM t") == before
    iceberg.change(INSERT)
