"""Each mode removes what its name says, and what was written reads back the same."""

import os
import stat
from pathlib import Path

import duckdb
import pytest

import scoter
from harness import processes


@pytest.fixture(params=[None, 2])
def session(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with scoter.Session(request.param) as opened:
        opened.execute("SET scoter_min_task_bytes = 0; COPY (FROM range(30) r(i)) TO 'in.parquet'")
        opened.execute("CREATE VIEW t AS SELECT i, i % 3 AS p FROM 'in.parquet'")
        yield opened


def column(frame, name):
    return frame.to_arrow()[name].to_pylist()


def put(path, sql="SELECT 100::BIGINT AS i"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    processes.plain().execute(f"COPY ({sql}) TO '{path}'")


def names(folder="out"):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if not p.is_dir())


@pytest.mark.parametrize("layout", ["PARTITION_BY p", "PER_THREAD_OUTPUT"])
def test_overwrite_or_ignore_replaces_only_what_duckdb_would(session, layout):
    inner = "p=1/" if "p" in layout else ""
    for number in range(3):
        put(f"out/{inner}data_{number}.parquet")
    for tasks in (3, 2):
        rows = f"scoter_repartition((FROM t WHERE p = 1), {tasks})"
        session.execute(
            f"COPY (FROM {rows}) TO 'out' (FORMAT parquet, {layout}, OVERWRITE_OR_IGNORE)"
        )
        found = column(session.read_parquet("out", union_by_name=True).sort("i"), "i")
        assert found == [*range(1, 30, 3), 100, 100]


def test_overwrite_partitions_replaces_any_file_of_them(session):
    for name in ("k=a b/x", "k=a%20b/deeper=1/y", "k=NULL/z", "k=a/kept", "k=a bc/kept"):
        put(f"out/{name}.parquet")
    rows = session.sql("SELECT 1::BIGINT AS i, unnest(['a b', NULL]) AS k")
    rows.write_parquet("out", "k", "overwrite_partitions")
    assert [name.replace("data_0", "new") for name in names()] == [
        "k=__HIVE_DEFAULT_PARTITION__/new.parquet",
        "k=a bc/kept.parquet",
        "k=a%20b/new.parquet",
        "k=a/kept.parquet",
    ]


@pytest.mark.parametrize(
    "texts",
    [
        ["Null", "NULL", "Smith", None, ""],
        ["0x10", "16"],
        ["0b1", "1"],
        ["1_000", "-0", "1"],
        ["007", "7", "+7", " 7"],
        ["2024-1-1", "2024-01-01", "epoch", "Infinity"],
        ["2024-01-01T10", "2024-01-01 10:00:00"],
    ],
)
def test_text_of_a_partition_reads_back(session, texts):
    values = str(texts).replace("None", "NULL")
    rows = f"SELECT unnest({values}) AS k, unnest(range({len(texts)})) AS i"
    session.sql(rows).write_parquet("out", "k")
    assert column(session.read_parquet("out").sort("i").select("k::VARCHAR AS k"), "k") == texts


def test_text_that_stands_for_null_is_refused(session):
    rows = session.sql("SELECT i, if(i = 7, '__HIVE_DEFAULT_PARTITION__', 'a') AS k FROM t")
    with pytest.raises(duckdb.InvalidInputException, match="stands for NULL"):
        rows.write_csv("new/out", "k")
    assert not Path("new").exists()


def test_order_holds_over_many_files_and_appends(session):
    frame = session.sql("SELECT i FROM t")
    frame.repartition(12).write_parquet("out")
    for first in (30, 60):
        frame.select(f"i + {first} AS i").repartition(12).write_parquet("out", mode="append")
    assert column(session.read_parquet("out"), "i") == list(range(90))


@pytest.mark.parametrize("form", ["csv", "json"])
def test_compressed_folder_reads_back(session, form):
    write, read = getattr(session.sql("FROM t"), f"write_{form}"), getattr(session, f"read_{form}")
    for count, codec in enumerate(["gzip", "zstd", "none"], 1):
        write("out", mode="append", compression=codec)
        assert read("out").to_arrow().num_rows == 30 * count


def test_sums_keep_their_digits(session):
    session.sql("SELECT sum(i) + 9007199254740000558 AS n FROM t").write_parquet("out")
    assert column(session.read_parquet("out"), "n") == [9007199254740000993]


@pytest.mark.parametrize("mode", ["append", "overwrite_partitions"])
@pytest.mark.parametrize(
    ("rows", "keys", "cause"),
    [
        ("0.4 AS i, 9 AS p", "p", '"i" is BIGINT, not DECIMAL'),
        ("1::BIGINT AS i, 2 AS j, 9 AS p", "p", 'no column "j"'),
        ("1::BIGINT AS i, 9 AS q", "q", r"partitioned by \(p\), and the new ones by \(q\)"),
    ],
)
def test_rows_that_dont_fit_the_folder_are_refused(session, mode, rows, keys, cause):
    session.sql("FROM t").write_parquet("out", "p")
    before = names()
    with pytest.raises(duckdb.InvalidInputException, match=cause):
        session.sql(f"SELECT {rows}").write_parquet("out", keys, mode)
    assert names() == before


def test_copy_may_add_columns_but_not_change_types(session):
    copy = "COPY (SELECT {}, 1 AS p) TO 'out' (FORMAT parquet, PARTITION_BY p, APPEND)"
    session.execute(copy.format("1 AS i") + "; " + copy.format("2::BIGINT AS i, 3 AS j"))
    with pytest.raises(duckdb.InvalidInputException, match="not DECIMAL"):
        session.execute(copy.format("0.4 AS i"))


def mode_of(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("swaps", [True, False])
@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_permissions_never_widen(session, tmp_path, monkeypatch, mode, swaps):
    out = tmp_path / "out"
    frame = session.sql(f"SELECT i, i % 3 AS p FROM '{tmp_path}/in.parquet'")
    frame.filter("p < 2").write_parquet(out, "p")
    for path in [*out.rglob("*"), out]:
        path.chmod(0o750 if path.is_dir() else 0o600)
    if not swaps:
        monkeypatch.chdir(out)
    frame.write_parquet(out, "p", mode)
    assert {(p.is_dir(), mode_of(p)) for p in [*out.rglob("*"), out]} == {
        (True, 0o750),
        (False, 0o600),
    }


def test_private_folder_without_data_narrows_nothing(session):
    Path("out/lost+found").mkdir(0o700, parents=True)
    session.sql("FROM t").write_parquet("out", "p", "append")
    assert (mode_of("out/p=0"), mode_of("out/lost+found")) == (mode_of("out"), 0o700)


def test_one_file_keeps_its_permissions_and_its_neighbours(session):
    for name in ("one.csv", "tmp_one.csv"):
        Path(name).write_text("old")
    Path("one.csv").chmod(0o600)
    with pytest.raises(duckdb.InvalidInputException, match="bad"):
        session.execute("COPY (SELECT if(i = 29, error('bad'), i) FROM t) TO 'one.csv'")
    assert Path("one.csv").read_text() == "old"
    result = session.execute("COPY (SELECT 1 AS i) TO 'one.csv' (RETURN_FILES)").to_pylist()
    assert result == [{"Count": 1, "Files": ["one.csv"]}]
    assert (Path("one.csv").read_text(), mode_of("one.csv")) == ("i\n1\n", 0o600)
    assert names(".") == ["in.parquet", "one.csv", "tmp_one.csv"]


def test_folder_replaces_a_file_only_on_success(session):
    Path("out").write_text("old")
    copy = "COPY (SELECT {} AS i, p FROM t) TO 'out' (FORMAT csv, PARTITION_BY p, OVERWRITE)"
    with pytest.raises(duckdb.InvalidInputException, match="bad"):
        session.execute(copy.format("if(i = 29, error('bad'), i)"))
    assert Path("out").read_text() == "old"
    session.execute(copy.format("i"))
    assert session.read_csv("out").to_arrow().num_rows == 30
    assert sorted(map(str, Path().iterdir())) == ["in.parquet", "out"]


def test_links_are_followed_to_the_folder_but_not_out_of_it(session):
    put("elsewhere/kept.parquet")
    Path("real").mkdir()
    Path("real/p=1").symlink_to("../elsewhere")
    Path("out").symlink_to("real")
    session.sql("FROM t").write_parquet("out", "p", "append")
    assert len(names("elsewhere")) > 1
    kept = names("elsewhere")
    session.sql("FROM t").write_parquet("out", "p", "overwrite")
    assert (Path("out").is_symlink(), names("elsewhere")) == (True, kept)
    assert session.read_parquet("out").to_arrow().num_rows == 30


def test_files_with_any_names_go(session, monkeypatch):
    Path("out").mkdir()
    Path(os.fsdecode(b"out/\xff%41.csv")).touch()
    frame = session.sql("SELECT 1 AS i")
    monkeypatch.chdir("out")
    frame.write_csv(Path.cwd(), mode="overwrite")
    assert names(".") == ["data_0.csv"]


def test_prepared_write_is_staged_each_time(session):
    put("out/p=0/old.parquet")
    rows = "SELECT if(i = 5000, error('bad'), i) AS i, 0 AS p FROM range(6000) r(i)"
    session.execute(
        f"PREPARE bad AS COPY ({rows}) TO 'out' (FORMAT parquet, PARTITION_BY p, OVERWRITE)"
    )
    with pytest.raises(duckdb.InvalidInputException, match="bad"):
        session.execute("EXECUTE bad")
    assert names() == ["p=0/old.parquet"]


def test_write_shows_at_once_in_a_transaction_and_under_analysis(session):
    copy = "COPY t TO 'out' (FORMAT parquet, PARTITION_BY p, APPEND)"
    session.execute(f"BEGIN; {copy}; EXPLAIN ANALYZE {copy}")
    assert session.execute("FROM 'out/*/*.parquet'").num_rows == 60
