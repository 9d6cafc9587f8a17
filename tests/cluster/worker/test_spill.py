"""Spill is private to its process and user, and it and the caches obey the limits."""

import os
import shutil
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import scoter
from harness import processes
from harness.pair import Pair, tasks

SMALL = "SET memory_limit = '30MB'; SET threads = 1"
OWNERS = "SELECT s[1] AS owner, count(*) AS n FROM t GROUP BY 1"
WIDE = "SELECT count(*), max(y) FROM (SELECT DISTINCT repeat(s, 6) AS y FROM t)"


def fill(name):
    rows = f"SELECT '{name}' || repeat(md5(i::VARCHAR), 8) AS s FROM range(200000) r(i)"
    return f"{SMALL}; CREATE TEMP TABLE t AS {rows}"


def spilled(folder):
    return list(Path(folder).rglob("duckdb_temp_*"))


def is_private(file):
    return stat.S_IMODE(file.parent.stat().st_mode) == 0o700


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


HEADS = {
    "extension": lambda database: processes.head("", database),
    "with workers": lambda database: processes.head("in-process:2", database),
    "session": lambda database: scoter.Session(database=database),
}


@pytest.mark.parametrize("setting", ["", "SET temp_directory = 'chosen/';"])
@pytest.mark.parametrize("database", [":memory:", "file.db"])
@pytest.mark.parametrize("kind", HEADS)
def test_head_spills_into_a_private_folder_and_removes_it(tmp_path, kind, database, setting):
    with HEADS[kind](database) as head:
        head.execute(setting + fill("a"))
        files = spilled(tmp_path / "chosen" if setting else tmp_path)
        assert files
        assert all(map(is_private, files))
    assert {path.name for path in tmp_path.iterdir()} <= {"file.db"}


@pytest.mark.parametrize("setting", ["", "SET temp_directory = 'shared';"])
def test_heads_that_share_a_folder_keep_their_own_rows(setting):
    with processes.head("") as first, processes.head("") as second:
        first.execute(setting + fill("a"))
        second.execute(setting + fill("b"))
        assert first.execute(OWNERS).fetchall() == [("a", 200000)]
        first.close()  # it made the folder
        assert spilled(".")
        assert second.execute(OWNERS).fetchall() == [("b", 200000)]


def test_plain_duckdb_in_the_same_folder_is_no_harm():
    with processes.plain() as plain, processes.head("") as head:
        plain.execute(fill("a"))
        head.execute(fill("b"))
        assert plain.execute(OWNERS).fetchall() == [("a", 200000)]
        plain.close()
        assert head.execute(OWNERS).fetchall() == [("b", 200000)]


def test_what_was_spilled_before_the_extension_came_is_kept(tmp_path):
    with processes.plain() as head:
        head.execute(fill("a")).execute(f"LOAD '{processes.extension_path()}'")
        assert all(map(is_private, spilled(tmp_path)))
        assert head.execute(OWNERS).fetchall() == [("a", 200000)]
        head.execute("DROP TABLE t")
    assert not list(tmp_path.iterdir())


def test_next_head_removes_what_a_killed_one_spilled(tmp_path):
    program = "import os, sys, scoter; s = scoter.Session(); s.execute(sys.argv[1]); os._exit(0)"
    subprocess.run([sys.executable, "-c", program, fill("a")], check=True)
    left = spilled(tmp_path)
    assert left
    with processes.head("") as head:
        head.execute(fill("b"))
        assert not any(file.exists() for file in left)


def test_no_statement_reads_a_spill_file(tmp_path):
    with processes.head("") as head:
        head.execute(fill("a"))
        with pytest.raises(duckdb.PermissionException, match="spill file"):
            head.execute("SELECT content FROM read_blob('**/duckdb_temp_*')")
        head.execute("COPY (SELECT 7 AS n) TO 'duckdb_temp_own.csv'")
        assert (tmp_path / "duckdb_temp_own.csv").read_text() == "n\n7\n"


def test_database_with_a_name_like_a_spill_file_is_kept():
    with processes.head("") as head:
        head.execute("ATTACH 'duckdb_temp_results.db' AS kept; CREATE TABLE kept.t AS SELECT 7")
    with duckdb.connect("duckdb_temp_results.db", read_only=True) as kept:
        assert kept.execute("FROM t").fetchall() == [(7,)]


def test_limit_that_a_head_was_opened_with_holds():
    with (
        scoter.connect(config={"max_temp_directory_size": "1MB"}) as head,
        pytest.raises(duckdb.OutOfMemoryException, match="max_temp_directory_size"),
    ):
        head.execute(fill("a"))


def test_rows_that_the_head_holds_obey_its_limits(pair):
    pair.table("t", "SELECT md5(i::VARCHAR) AS s FROM range(300000) r(i)", 4)
    sql = "SELECT repeat(s, 8) FROM t ORDER BY s"
    pair.head.execute(f"{SMALL}; SET max_temp_directory_size = '1MB'")
    with pytest.raises(duckdb.Error, match="max_temp_directory_size"):
        pair.head.execute(sql).fetchall()
    pair.head.execute("RESET max_temp_directory_size")
    pair.same(sql, ordered=True)


def test_local_workers_share_the_heads_spill_limit(tmp_path):
    with closing(Pair("2", tmp_path, stage_tasks=8)) as pair:
        pair.table("t", "SELECT md5(i::VARCHAR) AS s FROM range(800000) r(i)", 8)
        pair.head.execute("SET threads = 2; SET memory_limit = '120MB'")
        pair.head.execute("SET max_temp_directory_size = '2MB'")
        with pytest.raises(duckdb.OutOfMemoryException, match="spill space is full"):
            pair.head.execute(WIDE)
        pair.head.execute("RESET max_temp_directory_size")
        pair.same(WIDE)


def test_worker_makes_its_spill_folder_again(tmp_path):
    parent = tmp_path / "spill"
    parent.mkdir()
    options = "--memory-limit", "60MB", "--threads", 1, "--spill-in", parent
    with (
        processes.worker(*options) as worker,
        closing(Pair([worker], tmp_path, stage_tasks=8)) as pair,
    ):
        pair.table("t", "SELECT md5(i::VARCHAR) AS s FROM range(400000) r(i)", 8)
        for _ in ("before the first spill", "after it"):
            shutil.rmtree(parent)
            pair.same(WIDE)
            assert pair.head.execute("SELECT sum(spill_bytes) FROM scoter_tasks()").fetchone()[0]
            assert [stat.S_IMODE(own.stat().st_mode) for own in parent.iterdir()] == [0o700]


def test_worker_counts_and_bounds_what_it_keeps_of_files(tmp_path):
    columns = ", ".join(f"i + {number} AS c{number}" for number in range(20))
    with (
        processes.worker("--memory-limit", "40MB", "--threads", 1) as worker,
        processes.head([worker]) as head,
    ):
        head.execute(f"COPY (SELECT {columns} FROM range(10) r(i)) TO 'one.parquet'")
        for turn in range(3):
            for number in range(1000):
                os.link("one.parquet", f"{turn}-{number}.parquet")
            assert head.execute(f"SELECT sum(c0) FROM '{turn}-*.parquet'").fetchone() == (45000,)
            assert tasks(head)
            limit = processes.load(head, "memory_limit")
            assert 0 < processes.load(head, "memory_bytes") < limit
