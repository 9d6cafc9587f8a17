"""Workers encode the parts of one file, and the head joins them into what DuckDB writes."""

import gzip
from contextlib import closing

import duckdb
import pyarrow.parquet
import pytest

from harness import processes
from harness.pair import Pair, explain
from harness.processes import configure

ROWS = """SELECT i, i * 7919 % 20000 AS k, ['a,"b', E'c\\nd', NULL][1 + i % 3] AS s,
    {'x': [i % 5]} AS nested, DATE '2024-01-01' + (i % 400)::INT AS day FROM range(20000) r(i)"""
QUERIES = ["FROM t", "FROM t ORDER BY k DESC", "FROM t WHERE i > 19000", "FROM t WHERE hash(i) = 1"]


@pytest.fixture
def t(pair):
    pair.table("t", ROWS, 5)
    configure(pair.head, stage_tasks=5)
    return pair


def both(t, query, name, options=""):
    paths = [t.folder / f"plain-{name}", t.folder / f"head-{name}"]
    copy = f"COPY ({query}) TO '@' {options}"
    assert "Encode" in explain(t.head, copy.replace("@", str(paths[1])))
    expected, actual = (
        connection.execute(copy.replace("@", str(path))).fetchall()
        for connection, path in zip([t.plain, t.head], paths, strict=True)
    )
    assert str(actual) == str(expected).replace("plain-", "head-")
    return paths


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", ""),
        ("a.tsv", "(RETURN_FILES)"),
        ("a.txt", "(HEADER false, DELIMITER ';', NEW_LINE '\\r\\n', FORCE_QUOTE *, NULL '-')"),
        ("a.json", "(DATEFORMAT '%d.%m.%Y')"),
    ],
)
def test_text_has_the_same_bytes(t, query, name, options):
    expected, actual = both(t, query, name, options)
    assert actual.read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("query", QUERIES[:3])
@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.json.gz"])
def test_compressed_text_reads_the_same(t, query, name):
    expected, actual = both(t, query, name)
    assert (
        t.plain.sql(f"FROM '{actual}'").fetchall() == t.plain.sql(f"FROM '{expected}'").fetchall()
    )
    if name.endswith(".gz"):
        assert gzip.decompress(actual.read_bytes()) == gzip.decompress(expected.read_bytes())


@pytest.mark.parametrize("query", QUERIES)
def test_parquet_reads_the_same(t, query):
    options = "(ROW_GROUP_SIZE 2048, COMPRESSION zstd, KV_METADATA {maker: 'me'}, FIELD_IDS 'auto')"
    expected, actual = both(t, query, "a.parquet", options)
    assert pyarrow.parquet.read_table(actual).equals(pyarrow.parquet.read_table(expected), True)
    for sql in [
        "FROM read_parquet('{}', file_row_number = true) WHERE s = 'a,\"b' AND day = '2024-02-01'",
        "SELECT key, value FROM parquet_kv_metadata('{}')",
    ]:
        assert (
            t.plain.sql(sql.format(actual)).fetchall()
            == t.plain.sql(sql.format(expected)).fetchall()
        )


def test_sorted_folder_reads_back_in_order(t):
    t.head.execute(
        f"COPY (FROM t ORDER BY k) TO '{t.folder}/out' (FORMAT parquet, PER_THREAD_OUTPUT)"
    )
    assert len(list((t.folder / "out").iterdir())) == 5
    rows = t.plain.sql(f"SELECT k FROM '{t.folder}/out/*.parquet'").fetchall()
    assert rows == [(k,) for k in range(20000)]


@pytest.mark.parametrize("in_a_store", [False, True])
def test_file_appears_whole_or_not_at_all(t, store, in_a_store):
    t.execute(store.create_secret())
    path = f"{store.new_bucket() if in_a_store else t.folder}/a.csv"
    copy = f"COPY (SELECT if(i = {{}}, error('no'), i) AS i FROM t) TO '{path}'"
    with pytest.raises(duckdb.InvalidInputException, match="no"):
        t.head.execute(copy.format(19999))
    assert t.plain.sql(f"FROM glob('{path}*')").fetchall() == []
    t.head.execute(copy.format(-1))
    with pytest.raises(duckdb.InvalidInputException, match="no"):
        t.head.execute(copy.format(19999))
    assert t.plain.sql(f"SELECT count(*) FROM '{path}'").fetchall() == [(20000,)]


def test_workers_need_not_reach_the_file_and_keep_nothing(tmp_path):
    (tmp_path / "t").mkdir()
    with (
        processes.workers(2, "--allow", tmp_path / "t", "--spill-in", tmp_path) as confined,
        closing(Pair(confined, tmp_path)) as pair,
    ):
        pair.table("t/in", ROWS)
        expected, actual = both(pair, 'FROM "t/in"', "a.csv")
        assert actual.read_bytes() == expected.read_bytes()
        assert not list(tmp_path.glob("scoter-spill-*/*part*"))


def test_json_array_has_one_writer(t):
    assert "needs one writer" in explain(t.head, f"COPY t TO '{t.folder}/a.json' (ARRAY true)")


def test_preserve_order_holds_against_the_setting(t):
    t.head.execute("SET preserve_insertion_order = false")
    copy = f"COPY t TO '{t.folder}/a.json' (ARRAY true, PRESERVE_ORDER true)"
    assert "PRESERVE_ORDER needs" in explain(t.head, copy)
    t.head.execute(copy)
    found = t.plain.execute(f"SELECT i FROM '{t.folder}/a.json'").fetchall()
    assert found == [(i,) for i in range(20000)]
