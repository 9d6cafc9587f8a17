"""What a frame keeps of the catalog, what its runs leave there, and how large it may grow."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import scoter
from harness.lakes import extension


def column(frame):
    return sorted(frame.to_arrow()[0].to_pylist())


@pytest.fixture
def numbers(session, tmp_path):
    """Makes a frame that hasn't looked at its file."""
    session.execute(f"COPY (FROM range(5) r(i)) TO '{tmp_path}/numbers.parquet'")
    return lambda: session.read_parquet(tmp_path / "numbers.parquet")


@pytest.mark.parametrize(
    "step",
    [
        lambda f: f.filter("i IN (FROM v)"),
        lambda f: f.filter("i IN (FROM tm())"),
        lambda f: f.select("m(i)"),
        lambda f: f.select("i.m()"),
        lambda f: f.select("list_transform([i], lambda x: s.m(x))[1]"),
        lambda f: f.with_columns(i="([i]::t[])::VARCHAR"),
        lambda f: f.aggregate("sum(m(i))"),
        lambda f: f.sort("m(i) DESC").limit(1),
        lambda f: f.join(f, condition="l.i = m(r.i)"),
    ],
)
def test_step_on_unread_files_keeps_views_macros_and_types(session, numbers, step):
    def define(number, kind):
        session.execute(
            f"""CREATE OR REPLACE VIEW v AS SELECT {number};
            CREATE OR REPLACE MACRO tm() AS TABLE SELECT {number};
            CREATE OR REPLACE MACRO m(x) AS x * {number}; CREATE SCHEMA IF NOT EXISTS s;
            CREATE OR REPLACE MACRO s.m(x) AS x * {number}; CREATE OR REPLACE TYPE t AS {kind}"""
        )

    define(2, "INTEGER")
    expected, waiting = column(step(numbers())), step(numbers())
    define(-1, "DOUBLE")
    assert column(waiting) == expected != column(step(numbers()))


def test_step_on_unread_files_ignores_a_macro_that_came_later(session, numbers):
    def steps():
        frame = numbers().filter("abs(i) >= 0").sort("abs(i) DESC")
        return frame.select("1 + abs(i)", "abs(-i) AS j", "sum(i) OVER ()")

    expected, waiting, unknown = steps().to_arrow(), steps(), numbers().select("later(i)")
    session.execute("CREATE MACRO abs(x) AS -1; CREATE TEMP MACRO sum(x) AS 0")
    session.execute("CREATE MACRO later(x) AS 0")
    assert waiting.to_arrow() == expected
    with pytest.raises(duckdb.CatalogException, match="later"):
        unknown.to_arrow()


def test_step_of_built_in_functions_touches_no_file(session, tmp_path):
    frame = session.read_parquet(tmp_path / "late.parquet").select("nullif(i, 1)::INT", "a (b)")
    session.execute(f"""COPY (SELECT 2 AS i, 3 AS "a (b)") TO '{tmp_path}/late.parquet'""")
    assert column(frame) == [2]


CHAINS = {
    "union": (lambda f, other: f.union(other), 5 * 450),
    "union by name": (lambda f, other: other.union(f, by_name=True), 5 * 450),
    "distinct": (lambda f, _: f.distinct(), 5),
    "sort": (lambda f, _: f.sort("-i"), 5),
    "limit": (lambda f, _: f.limit(9), 5),
    "aggregate": (lambda f, _: f.aggregate(group_by="i"), 5),
    "window": (lambda f, _: f.select("max(i) OVER (PARTITION BY i) AS i"), 5),
}


@pytest.mark.parametrize("name", CHAINS)
def test_chain_runs_up_to_its_limit(session, numbers, name):
    session.execute("SET scoter_workers = ''")
    (step, rows), frame, other = CHAINS[name], numbers(), numbers()
    for _ in range(449):
        frame = step(frame, other)
    assert frame.to_arrow().num_rows == rows
    with pytest.raises(duckdb.InvalidInputException, match="at most 450 steps"):
        step(frame, other)


def test_long_chain_of_windows_and_aggregates_on_workers(session, numbers, tmp_path):
    frame = numbers().with_columns(n="0")
    for _ in range(20):
        frame = frame.with_columns(n="n + count(*) OVER (PARTITION BY i % 2)")
        frame = frame.aggregate("max(n) AS n", group_by="i")
    frame = frame.filter("i > 0").sort("i DESC")
    assert frame.to_arrow().to_pydict() == {"i": [4, 3, 2, 1], "n": [60, 40, 60, 40]}
    assert session.execute("FROM scoter_tasks() WHERE worker <> 'head'").num_rows > 0
    assert frame.write_parquet(tmp_path / "out") == 4


def test_plan_that_doubles_with_each_step_is_refused(numbers):
    frame = numbers()
    for _ in range(40):
        frame = frame.union(frame)
    with pytest.raises(duckdb.InvalidInputException, match="at most 200000 operators"):
        frame.to_arrow()


@pytest.mark.parametrize("opening", ["", "BEGIN"])
@pytest.mark.parametrize("from_sql", [False, True])
def test_rejected_rows_are_kept(session, tmp_path, from_sql, opening):
    path = tmp_path / "a.csv"
    path.write_text("id,n\n1,2\n3,oops\n")
    session.execute(opening)
    if from_sql:
        frame = session.sql(f"FROM read_csv('{path}', store_rejects = true, types = {{n: 'INT'}})")
    else:
        frame = session.read_csv(path, store_rejects=True, types={"n": "INT"})
    frame = frame.filter("n > 0")
    runs = [frame.to_arrow, frame.to_reader().read_all, lambda: frame.write_csv(tmp_path / "out")]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda run: run(), runs))
    assert session.execute("FROM reject_errors")["csv_line"].to_pylist() == ["3,oops"] * 3


def test_numbers_that_a_frame_drew_from_a_sequence_are_stored(tmp_path):
    drawn = []
    for _ in range(2):
        with scoter.Session(database=tmp_path / "file.db") as session:
            session.execute(
                "CREATE SEQUENCE IF NOT EXISTS s; PRAGMA disable_checkpoint_on_shutdown"
            )
            drawn += column(session.sql("SELECT nextval('s') FROM range(2)"))
    assert drawn == [1, 2, 3, 4]


@pytest.fixture
def lake(session, tmp_path):
    session.execute(
        f"""LOAD '{extension("ducklake")}'; ATTACH 'ducklake:{tmp_path}/lake.db' AS other;
        CREATE TABLE other.t AS FROM range(3) r(i)"""
    )
    return session


@pytest.fixture(params=["ducklake", "postgres_scanner"])
def foreign(request, session, servers):
    if request.param == "ducklake":
        return request.getfixturevalue("lake")
    session.execute(
        f"""LOAD '{extension(request.param)}';
        ATTACH '{servers.create("postgres").location}' AS other (TYPE postgres);
        CREATE TABLE other.t AS FROM range(3) r(i)"""
    )
    return session


def test_frame_reads_another_extensions_table_anew_through_a_frozen_view(foreign, numbers):
    foreign.execute("CREATE VIEW v AS FROM other.t WHERE i > 0")
    frame = foreign.sql("FROM v").join(numbers(), "i")
    count = foreign.sql("SELECT count(*) FROM other.t AS a, other.t AS b")
    assert (column(frame), column(count)) == ([1, 2], [9])
    foreign.execute("DROP VIEW v; INSERT INTO other.t VALUES (4); DELETE FROM other.t WHERE i = 1")
    assert column(frame) == [2, 4]
    foreign.execute("BEGIN; INSERT INTO other.t VALUES (3)")
    assert column(frame) == [2, 3, 4]
    foreign.execute("ROLLBACK")
    assert column(frame) == [2, 4]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ALTER TABLE other.t ADD j INT", "altered"),
        ("DROP TABLE other.t", "dropped"),
        ("DETACH other", "detached"),
    ],
)
def test_frame_fails_once_another_extensions_table_has_changed(foreign, change, cause):
    frame = foreign.sql("FROM other.t")
    foreign.execute(change)
    with pytest.raises(duckdb.CatalogException, match=cause):
        frame.to_arrow()


@pytest.mark.parametrize(
    "sql",
    [
        "FROM other.t AT (VERSION => 1)",
        "FROM other.t EXCEPT FROM other.t at(version => 1)",
        "FROM early",
        "FROM query('FROM other.t at(version => 1)')",
        "SELECT i FROM other.table_changes('t', 2, 2)",
        "SELECT rowid + snapshot_id FROM other.t",
        "SELECT snapshot_id FROM other.snapshots()",
    ],
)
def test_frame_reads_a_lakes_history(lake, sql):
    lake.execute(
        "INSERT INTO other.t VALUES (7); CREATE VIEW early AS FROM other.t AT (VERSION => 1)"
    )
    frame = lake.sql(sql).distinct()
    assert column(frame) == sorted(lake.execute(sql)[0].to_pylist())


def test_frame_that_cannot_keep_its_view_says_so(lake):
    lake.execute("CREATE VIEW early AS FROM other.t AT (VERSION => 1)")
    frame = lake.sql("FROM early")
    lake.execute("CREATE OR REPLACE VIEW early AS FROM other.t")
    with pytest.raises(duckdb.CatalogException, match="early was made or replaced after"):
        frame.to_arrow()
