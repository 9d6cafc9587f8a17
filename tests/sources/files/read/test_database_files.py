"""Workers scan the tables of a DuckDB file that is attached read-only."""

import pytest

from harness import processes
from harness.pair import explain

SCRIPT = """CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE SCHEMA "my schema";
    CREATE TABLE "my schema".t
        (i BIGINT, twice AS (2 * i), s TEXT COLLATE NOCASE, m mood, r STRUCT(a INT, b INT));
    INSERT INTO "my schema".t
    SELECT i, chr(65 + (i % 40)::INT), ['sad', 'glad'][1 + i % 2], (i % 5, 1)
    FROM range(500000) r(i);
    DELETE FROM "my schema".t WHERE i % 11 = 0 OR i BETWEEN 100000 AND 250000;
    UPDATE "my schema".t SET i = -i WHERE i % 1000 = 1"""
T = 'shop."my schema".t'


@pytest.fixture
def path(tmp_path):
    with processes.plain(str(tmp_path / "shop.duckdb")) as writer:
        writer.execute(SCRIPT)
    return tmp_path / "shop.duckdb"


@pytest.fixture
def shop(pair, path):
    pair.execute(f"ATTACH '{path}' AS shop (READ_ONLY)")
    return pair


def test_same_rows_in_the_same_order(shop):
    for sql in [
        f"SELECT rowid, * FROM {T} WHERE i % 97 = 1",
        f"SELECT twice FROM {T} WHERE s = 'b' AND m = 'glad' AND r.a = 3",
        f"SELECT i FROM {T} WHERE rowid BETWEEN 99000 AND 260000",
        f"SELECT count(*), sum(a.r.a) FROM {T} AS a JOIN {T} AS b ON a.i = b.twice",
        f"SELECT i FROM {T} LIMIT 5 OFFSET 200000",
    ]:
        assert shop.same(sql, ordered=True)


def test_workers_let_go_of_the_file(shop, path):
    shop.same(f"SELECT sum(i) FROM {T} AS a JOIN range(9) AS b ON i = range")
    shop.execute("DETACH shop")
    with processes.plain(str(path)) as writer:
        assert writer.execute("CREATE TABLE more AS SELECT 1").fetchall() == [(1,)]


def test_head_reads_a_database_that_it_may_change(pair, path):
    pair.head.execute(f"ATTACH '{path}' AS shop")
    assert "isn't attached READ_ONLY" in explain(pair.head, f"SELECT sum(i) FROM {T}")


def test_head_goes_on_with_the_file_that_it_attached(shop, path):
    with processes.plain(f"{path}.new") as writer:
        writer.execute(SCRIPT.replace("500000", "400000"))
    path.with_name("shop.duckdb.new").rename(path)
    shop.same(f"SELECT sum(i) FROM {T}", distributed=False)
