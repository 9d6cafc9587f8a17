import os

import pytest

from harness import processes
from harness.pair import explain, tasks
from harness.processes import configure


def write(pair, query, name, options=""):
    path = pair.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pair.plain.execute(f"COPY ({query}) TO ? (FORMAT parquet {options})", [str(path)])
    return path


@pytest.fixture
def groups(pair):
    query = "SELECT i, i % 7 AS j FROM range(61440) AS r(i)"
    return write(pair, query, "groups.parquet", ", ROW_GROUP_SIZE 2048")


def scanned(pair):
    sql = "SELECT rows_scanned FROM scoter_tasks() WHERE stage > 0 AND error IS NULL ORDER BY task"
    return [rows for (rows,) in pair.head.execute(sql).fetchall()]


def test_one_file_is_split_by_row_group(pair, groups):
    pair.same(f"SELECT *, file_row_number FROM '{groups}'", ordered=True)
    assert scanned(pair) == [20480] * 3


@pytest.mark.parametrize("count", [1, 2, 7, 29, 30, 31, 100])
def test_each_row_is_read_once_by_any_number_of_tasks(pair, groups, count):
    configure(pair.head, stage_tasks=count)
    pair.same(f"SELECT count(*), sum(i) FROM '{groups}'")


def test_filters_skip_row_groups(pair, groups):
    pair.same(f"SELECT sum(j) FROM '{groups}' WHERE i BETWEEN 30000 AND 30010")
    assert sum(scanned(pair)) <= 2048


def test_small_input_keeps_duckdbs_plan(pair, groups):
    pair.head.execute("RESET scoter_min_task_bytes")
    sql = f"SELECT j, count(*) FROM '{groups}' GROUP BY j"
    pair.same(sql, distributed=False)
    assert explain(pair.head, sql).startswith(explain(pair.plain, sql) + "(on the head: ")


def test_hive_partitions(pair):
    query = """SELECT i, DATE '2024-01-01' + (i % 4)::INT AS day, nullif(i % 3, 0) AS n
        FROM range(99) AS r(i)"""
    folder = write(pair, query, "hive", ", PARTITION_BY (day, n)")
    pair.same(f"FROM '{folder}/*/*/*.parquet'", ordered=True)
    pair.same(f"SELECT n, sum(i) FROM '{folder}/**/*.parquet' WHERE day > '2024-01-02' GROUP BY n")
    pair.same(f"FROM read_parquet('{folder}/**', hive_types = {{day: VARCHAR, n: TINYINT}})")
    pair.same(f"FROM read_parquet('{folder}/**', hive_partitioning = false)")


def test_files_with_other_columns(pair):
    write(pair, "SELECT 1 AS a, 2 AS b", "t/0.parquet")
    write(pair, "SELECT 30::BIGINT AS b, 40 AS a, 'x' AS c", "t/1.parquet")
    write(pair, "SELECT 5.5 AS a, 6 AS B, [1] AS d", "t/2.parquet")
    pair.same(f"FROM '{pair.folder}/t/*.parquet'", ordered=True)
    by_name = f"read_parquet('{pair.folder}/t/*.parquet', union_by_name = true)"
    pair.same(f"FROM {by_name}", ordered=True)
    pair.same(f"SELECT a FROM {by_name} WHERE c IS NULL AND b > 1")
    write(pair, "SELECT 7 AS z", "t/3.parquet")
    pair.same_error(f"FROM '{pair.folder}/t/*.parquet'")


def test_relative_paths_and_file_columns(pair, monkeypatch):
    for number, name in enumerate(["f1", "f[1]", "it's é", "g"]):
        write(pair, f"SELECT {number} AS i", f"t/{name}.parquet")
    monkeypatch.chdir(pair.folder)
    pair.same("SELECT i, filename, file_index FROM 't/*.parquet'", ordered=True)
    pair.same("FROM read_parquet(['./t/g.parquet', 't/../t/f1.parquet'], filename = 'origin')")
    pair.same("SELECT i, file_index FROM 't/*.parquet' WHERE filename LIKE 't/f%'")
    pair.same("FROM read_parquet(['t/g.parquet', 't/g.parquet'])")


def test_reader_options_reach_the_workers(pair):
    path = write(pair, "SELECT 'text'::BLOB AS b", "blob.parquet")
    pair.same(f"FROM read_parquet('{path}', binary_as_string = true, file_row_number = true)")


def test_rewritten_file_is_read_anew(pair):
    path = pair.folder / "same-size.parquet"
    pair.head.execute("SET enable_external_file_cache = false")  # like a new head each time
    for value in range(3):
        path.write_bytes(write(pair, f"SELECT {value} AS i", f"{value}.parquet").read_bytes())
        os.utime(path, ns=(0, value))
        assert pair.head.execute(f"FROM '{path}'").fetchall() == [(value,)]
        assert tasks(pair.head)


def test_scan_of_a_table_format_stays_on_the_head(pair, groups):
    pair.execute(f"LOAD '{processes.built('tests/other.duckdb_extension')}'")
    sql = f"SELECT count(a.i) FROM format_scan('{groups}') AS a JOIN '{groups}' AS b USING (i)"
    assert pair.same(sql) == [(30720,)]
    assert "isn't a plain scan of files" in explain(pair.head, sql)


def test_many_small_files_are_packed_into_tasks(pair):
    content = write(pair, "SELECT 1 AS i", "one.parquet").read_bytes()
    for number in range(3000):
        (pair.folder / f"{number:04}.small").write_bytes(content)
    pair.head.execute("RESET scoter_min_task_bytes")  # more than all of their bytes
    pair.same(f"SELECT sum(i) FROM read_parquet('{pair.folder}/*.small')")
    assert scanned(pair) == [600] * 5  # one for each thread
