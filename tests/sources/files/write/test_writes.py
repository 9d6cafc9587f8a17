"""COPY to a folder: workers stage the files, and the head commits them."""

import threading
from pathlib import Path

import duckdb
import pytest

from harness import processes
from harness.pair import explain, tasks
from harness.processes import configure, eventually

BAD = "(SELECT CASE WHEN i = 5900 THEN error('bad row') ELSE i END AS i, p FROM t)"


@pytest.fixture
def t(pair, monkeypatch):
    pair.table("t", "SELECT i, i % 3 AS p, 'é,\"' || i AS s FROM range(6000) AS r(i)", 6)
    monkeypatch.chdir(pair.folder)
    return pair


def files(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def rows(pair, pattern):
    return pair.plain.execute(f"FROM '{pattern}' ORDER BY ALL").fetchall()


@pytest.mark.parametrize(
    ("options", "extension"),
    [
        ("FORMAT parquet, PARTITION_BY p", "parquet"),
        ("FORMAT parquet, PARTITION_BY p, WRITE_PARTITION_COLUMNS, COMPRESSION zstd", "parquet"),
        ("FORMAT parquet, PARTITION_BY p, HIVE_FILE_PATTERN false", "parquet"),
        ("FORMAT parquet, PER_THREAD_OUTPUT, KV_METADATA {a: 'b'}", "parquet"),
        ("FORMAT parquet, FILE_SIZE_BYTES '1KB', FILENAME_PATTERN 'x_{uuid}'", "parquet"),
        ("FORMAT csv, PARTITION_BY p, DELIMITER ';'", "csv"),
        ("FORMAT csv, PARTITION_BY p, COMPRESSION gzip", "csv.gz"),
        ("FORMAT csv, PER_THREAD_OUTPUT, FILE_EXTENSION 'csv.gz'", "csv.gz"),
        ("FORMAT json, PER_THREAD_OUTPUT", "json"),
        ("FORMAT json, PER_THREAD_OUTPUT, ARRAY true", "json"),
    ],
)
def test_layout_and_rows_are_duckdbs(t, options, extension):
    expected = t.plain.execute(f"COPY t TO 'plain' ({options})").fetchall()
    assert t.head.execute(f"COPY t TO 'out' ({options})").fetchall() == expected
    assert set(tasks(t.head).values()) == {3}
    assert t.head.execute("SELECT rows_in FROM scoter_tasks() WHERE stage = 0").fetchone() == (3,)
    assert {Path(f).parent for f in files("out")} == {Path(f).parent for f in files("plain")}
    assert all(file.endswith(f".{extension}") for file in files("out"))
    assert rows(t, f"out/**/*.{extension}") == rows(t, f"plain/**/*.{extension}")


def test_returned_names_are_the_final_ones(t):
    configure(t.head, disabled_rules="shuffle_partitioned_write")
    copy = "COPY t TO '{}/' (FORMAT parquet, PARTITION_BY p, {})"
    count, names = t.head.execute(copy.format("a", "RETURN_FILES")).fetchone()
    assert (count, sorted(names)) == (6000, [f"a/{file}" for file in files("a")])
    assert files("a")[:3] == [f"p=0/data_0{piece}.parquet" for piece in ("", "_piece1", "_piece2")]
    stats = t.head.execute(copy.format("b", "RETURN_STATS")).fetchall()
    assert sorted(name for name, *_ in stats) == [f"b/{file}" for file in files("b")]
    assert sum(count for _, count, *_ in stats) == 6000


def test_one_file_is_one_file(t):
    t.head.execute("COPY t TO 'one.parquet'")
    assert tasks(t.head)
    assert t.plain.execute("FROM 'one.parquet'").fetchall() == t.plain.execute("FROM t").fetchall()


def test_no_rows(t):
    t.head.execute("COPY (FROM t WHERE hash(i) = 1) TO 'a' (FORMAT parquet, PER_THREAD_OUTPUT)")
    t.head.execute("COPY (FROM t WHERE hash(i) = 1) TO 'b' (FORMAT parquet, PARTITION_BY p)")
    assert (files("a"), rows(t, "a/*.parquet"), contents("b")) == (["data_0.parquet"], [], {})


def test_odd_partition_values_round_trip_inside_the_folder(t):
    odd = [None, "a/b", "..", "../../up", "k=v", "é ü 日本", "100%", " ", "a\\b", "*"]
    t.table("odd", f"SELECT i, {odd}[i % 10 + 1] AS k FROM range(30) r(i)".replace("None", "NULL"))
    before = set(Path().iterdir())
    t.head.execute("COPY odd TO 'out' (FORMAT parquet, PARTITION_BY k)")
    assert set(Path().iterdir()) - before == {Path("out")}
    assert rows(t, "out/*/*.parquet") == t.plain.execute("FROM odd ORDER BY ALL").fetchall()


def test_modes(t):
    def copy(query, mode):
        t.head.execute(f"COPY ({query}) TO 'out' (FORMAT parquet, PARTITION_BY p {mode})")
        sql = "SELECT p, count(*) FROM 'out/*/*.parquet' GROUP BY p"
        return dict(duckdb.connect().execute(sql).fetchall())

    assert copy("FROM t", "") == {0: 2000, 1: 2000, 2: 2000}
    with pytest.raises(duckdb.IOException, match='Directory "out" is not empty'):
        copy("FROM t", "")
    assert not tasks(t.head)
    configure(t.head, stage_tasks=2)
    assert copy("FROM t WHERE p = 1", ", OVERWRITE_OR_IGNORE") == {0: 2000, 1: 2000, 2: 2000}
    assert files("out/p=1") == ["data_0.parquet", "data_0_piece1.parquet"]
    assert copy("FROM t WHERE p = 2", ", APPEND") == {0: 2000, 1: 2000, 2: 4000}
    assert copy("FROM 'out/*/*.parquet' WHERE p = 0", ", OVERWRITE") == {0: 2000}
    assert list(Path("out").iterdir()) == [Path("out/p=0")]


@pytest.mark.parametrize("settings", [{}, {"min_task_bytes": "1GB"}, {"workers": ""}])
@pytest.mark.parametrize("mode", ["OVERWRITE", "OVERWRITE_OR_IGNORE", "APPEND"])
def test_failed_write_keeps_the_old_data(t, mode, settings):
    t.head.execute("COPY t TO 'out' (FORMAT parquet, PARTITION_BY p)")
    before = contents("out")
    configure(t.head, **settings)
    for folder in ("out", "new"):
        with pytest.raises(duckdb.InvalidInputException, match="bad row"):
            t.head.execute(f"COPY {BAD} TO '{folder}' (FORMAT parquet, PARTITION_BY p, {mode})")
    assert contents("out") == before
    assert not Path("new").exists()


def test_failed_commit_is_undone(t):
    t.head.execute("COPY (FROM t WHERE p < 2) TO 'out' (FORMAT parquet, PARTITION_BY p)")
    Path("out/p=2").write_text("a file where a folder must go")
    before = contents("out")
    with pytest.raises(duckdb.IOException, match="p=2"):
        t.head.execute("COPY t TO 'out' (FORMAT parquet, PARTITION_BY p, OVERWRITE_OR_IGNORE)")
    assert contents("out") == before


def test_staged_files_are_out_of_view_and_go_when_cancelled(t):
    t.head.execute("COPY t TO 'out' (FORMAT csv, PER_THREAD_OUTPUT)")
    before, seen = contents("out"), []

    def look_and_cancel():
        eventually(lambda: list(Path("out").rglob("*.staged")))
        seen.extend(rows(t, "out/**/*.csv"))
        t.head.interrupt()

    onlooker = threading.Thread(target=look_and_cancel)
    onlooker.start()
    endless = "SELECT a.* FROM t AS a, t AS b, t AS c WHERE hash(a.i, b.i, c.i) % 99999 = 0"
    with pytest.raises(duckdb.InterruptException):
        t.head.execute(f"COPY ({endless}) TO 'out' (FORMAT csv, PER_THREAD_OUTPUT, OVERWRITE)")
    onlooker.join()
    assert len(seen) == 6000
    assert contents("out") == before


def test_explain_and_prepare_write_nothing(t):
    copy = "COPY t TO 'out' (FORMAT parquet, PARTITION_BY p, APPEND)"
    assert "Write parquet" in explain(t.head, copy)
    t.head.execute(f"PREPARE again AS {copy}")
    assert not Path("out").exists()
    t.head.execute("EXECUTE again; EXECUTE again")
    assert len(rows(t, "out/*/*.parquet")) == 12000


def test_sorted_rows_are_written_by_the_workers_in_order(t):
    t.head.execute("COPY (FROM t ORDER BY i DESC) TO 'out' (FORMAT parquet, PER_THREAD_OUTPUT)")
    assert tasks(t.head) == {1: 3, 2: 3, 3: 3}
    assert t.plain.execute("SELECT i FROM 'out/*.parquet' LIMIT 2").fetchall() == [(5999,), (5998,)]


def test_keys_stay_on_the_head(t):
    t.head.execute("LOAD httpfs; PRAGMA add_parquet_key('k', '0123456789112345')")
    copy = "COPY t TO 'out' (FORMAT parquet, PARTITION_BY p, ENCRYPTION_CONFIG {footer_key: 'k'})"
    assert "keys don't leave the head" in explain(t.head, copy)
    assert t.head.execute(copy).fetchall() == [(6000,)]


def test_without_workers_the_files_are_duckdbs(t):
    copy = "COPY t TO '{}' (FORMAT parquet, PARTITION_BY p)"
    t.plain.execute(copy.format("plain"))
    processes.configure(t.head, workers="").execute(copy.format("out"))
    assert (tasks(t.head), files("out")) == ({}, files("plain"))


@pytest.mark.parametrize("key", ["i % 200", "'p' || i % 200"])
def test_many_partitions_get_about_one_file_each(pair, key):
    pair.table("wide", f"SELECT i, {key} AS p FROM range(60000) r(i)")
    pair.head.execute("SET partitioned_write_max_open_files = 10")
    pair.head.execute("SET partitioned_write_flush_threshold = 2048")
    out = pair.folder / "many"
    pair.head.execute(f"COPY wide TO '{out}' (FORMAT parquet, PARTITION_BY p)")
    assert 200 <= len(list(out.glob("*/*"))) < 250
    assert pair.same(f"SELECT count(DISTINCT i), count(*) FROM '{out}/*/*.parquet'") == [
        (60000, 60000)
    ]


def test_partition_with_most_rows_is_written_by_several_tasks(pair):
    pair.table("wide", "SELECT i, if(i % 10 = 0, 'p' || i % 200, 'hot') AS p FROM range(6000) r(i)")
    out = pair.folder / "many"
    pair.head.execute(f"COPY wide TO '{out}' (FORMAT parquet, PARTITION_BY p)")
    assert len(list(out.glob("p=hot/*"))) == 3
    assert pair.same(f"SELECT count(DISTINCT i), count(*) FROM '{out}/*/*.parquet'") == [
        (6000, 6000)
    ]
