"""Each method of a frame gives what the same SQL gives in plain DuckDB."""

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

import scoter
from harness.pair import tasks


def counts(session):
    sql = """SELECT count(*) AS n FROM scoter_tasks() WHERE worker <> 'head'
        GROUP BY stage ORDER BY stage"""
    return session.execute(sql)["n"].to_pylist()


STEPS = {
    'SELECT "my tag", n * 2 AS twice FROM sales': lambda f: f.select("my tag", "n * 2 AS twice"),
    'SELECT * REPLACE (n + 1 AS n), -n AS "a""b" FROM sales': lambda f: f.with_columns(
        {'a"b': "-n"}, n="n + 1"
    ),
    "FROM sales WHERE n > 4 OR id = 0": lambda f: f.filter("n > 4 OR id = 0"),
    "SELECT shop % 2 AS odd, max(n) AS m FROM sales GROUP BY 1": lambda f: f.group_by(
        "shop % 2 AS odd"
    ).aggregate("max(n) AS m"),
    "SELECT count(*), min(id) FROM sales": lambda f: f.aggregate("count(*)", "min(id)"),
    "SELECT DISTINCT shop, n FROM sales": lambda f: f.select(["shop", "n"]).distinct(),
    "FROM sales UNION ALL FROM sales": lambda f: f.union(f),
    "SELECT id FROM sales UNION ALL BY NAME SELECT n, id FROM sales": lambda f: f.select(
        "id"
    ).union(f.select("n", "id"), by_name=True),
    "FROM sales LEFT JOIN (SELECT n AS shop, id AS other FROM sales) USING (shop)": lambda f: (
        f.join(f.select("n AS shop", "id AS other"), "shop", "left")
    ),
    "FROM sales AS l ANTI JOIN sales AS r ON l.id = r.n": lambda f: f.join(
        f, how="anti", condition="l.id = r.n"
    ),
    "FROM sales, (SELECT max(n) AS m FROM sales)": lambda f: f.join(
        f.aggregate("max(n) AS m"), how="cross"
    ),
    "SELECT count(*) FROM sales": lambda f: (
        f.select("id", "n").repartition(5).aggregate("count(*)")
    ),
}


@pytest.mark.parametrize("sql", STEPS)
@pytest.mark.parametrize("from_sql", [False, True])
def test_step(session, sales, pair, sql, from_sql):
    frame = (
        session.sql(f"FROM '{pair.folder}/sales/*.parquet' WHERE id IN (FROM range(600))")
        if from_sql
        else sales
    )
    actual, expected = STEPS[sql](frame).to_arrow(), pair.plain.execute(sql).to_arrow_table()
    order = [(name, "ascending") for name in expected.column_names]
    assert actual.sort_by(order) == expected.sort_by(order)
    assert counts(session)


def test_sort_and_limit(sales, pair):
    expected = pair.plain.execute('FROM sales ORDER BY "my tag", id DESC LIMIT 7 OFFSET 2')
    assert sales.sort("my tag", "id DESC").limit(7, 2).to_arrow() == expected.to_arrow_table()


def test_frames_are_immutable_and_keep_their_snapshot(session, sales):
    session.execute("SET TimeZone = 'Asia/Tokyo'; CREATE MACRO m(x) AS x + 1")
    first = session.sql("SELECT 0 AS t").select("m(t) AS t")
    session.execute("SET TimeZone = 'UTC'; DROP MACRO m")
    assert first.select("hour(to_timestamp(t)) AS h").to_arrow().to_pylist() == [{"h": 9}]
    sales.filter("false")
    assert sales.to_arrow().num_rows == 600


def test_view(session, sales):
    sales.filter("n = 0").repartition(4, by="shop").create_view('odd "name"')
    sql = 'SELECT count(*) AS n FROM (SELECT DISTINCT shop FROM "odd ""name""")'
    assert session.sql(sql).to_arrow().to_pylist() == [{"n": 10}]
    assert counts(session) == [3, 4]
    sales.limit(1).create_view('odd "name"')
    assert session.execute(sql).to_pylist() == [{"n": 1}]


def test_files_are_listed_once_and_late(session, tmp_path):
    frame = session.read_csv(tmp_path / "*.csv", delim=";", types={"a": "TEXT"}).select("a")
    with pytest.raises(duckdb.IOException, match="No files found"):
        frame.num_partitions()
    for name in ("1.csv", "f[1].csv"):
        (tmp_path / name).write_text("a;b\n1;2\n")
    assert (frame.columns, frame.types, frame.num_partitions()) == (["a"], ["VARCHAR"], 3)
    (tmp_path / "f1.csv").write_text("a;b\n3;4\n")
    for _ in range(2):
        assert frame.to_arrow()["a"].to_pylist() == ["1", "1"]


def test_partitions(session, sales):
    assert sales.num_partitions() == 3
    assert counts(session) == []
    for frame, partitions, stages, word in [
        (sales.repartition(8), 8, [3, 8], "Split"),
        (sales.repartition(2), 2, [3, 2], "coalesce"),
        (sales.repartition(1), 1, [3], "coalesce"),
        (sales.repartition(0), 3, [3], "Scan"),
        (sales.repartition(by=["shop"]), 3, [3, 3], "Shuffle from stage 1 on shop"),
        (sales.repartition(9).repartition(by="n"), 9, [3, 9], "Shuffle from stage 1 on n"),
        (sales.repartition(4, "n").group_by("n").aggregate("mode(id)"), 4, [3, 4], "Shuffle"),
        (sales.repartition(4, "n").filter("id > n").repartition(4, "n"), 4, [3, 4], "Filter"),
        (sales.sort("n"), 3, [3, 3, 3], "Sort each range"),
    ]:
        assert (frame.num_partitions(), word in frame.explain()) == (partitions, True)
        frame.to_arrow()
        assert counts(session) == stages


def test_partitions_without_workers(tmp_path):
    frame = scoter.Session().sql("FROM range(100)")
    assert (frame.num_partitions(), frame.repartition(4).num_partitions()) == (1, 4)
    frame.repartition(4).write_csv(tmp_path / "out")
    assert len(list(tmp_path.glob("out/*.csv"))) == 4


@pytest.mark.parametrize(
    ("step", "error", "cause"),
    [
        (lambda f: f.repartition(-1), duckdb.InvalidInputException, "into -1 partitions"),
        (lambda f: f.repartition(10**30), duckdb.InvalidInputException, "from 1 to 10000"),
        (lambda f: f.repartition(2.5), TypeError, "float"),
        (lambda f: f.repartition(by="nope"), duckdb.BinderException, '"nope": there is no such'),
        (lambda f: f.select("id FROM other"), duckdb.ParserException, "single SQL expression"),
        (lambda f: f.filter("true; DROP TABLE t"), duckdb.ParserException, "single SQL"),
        (lambda f: f.sort("id LIMIT 1"), duckdb.ParserException, "single SQL expression"),
        (lambda f: f.select("id +"), duckdb.ParserException, '"id \\+" is neither'),
        (lambda f: f.select(), duckdb.InvalidInputException, "at least one"),
        (lambda f: f.select(1), TypeError, "int"),
        (lambda f: f.join(f), duckdb.InvalidInputException, "needs columns or a condition"),
        (lambda f: f.join(f, "id", "outward"), ValueError, "how must be one of"),
        (lambda f: f.union(scoter.Session().sql("SELECT 1")), duckdb.Error, "different sessions"),
        (lambda f: f.limit(-1), duckdb.InvalidInputException, "negative"),
        (lambda f: f.select('"my tag"::INT'), duckdb.ConversionException, "Could not convert"),
    ],
)
def test_mistakes(sales, step, error, cause):
    with pytest.raises(error, match=cause):
        step(sales).to_arrow()


def test_long_chain(sales):
    frame = sales.select("id")
    for _ in range(200):
        frame = frame.with_columns(id="id + 1").filter("id > 0")
    assert frame.aggregate("min(id) AS m").to_arrow().to_pylist() == [{"m": 200}]
    for _ in range(48):
        frame = frame.distinct()
    with pytest.raises(duckdb.InvalidInputException, match="at most 450 steps"):
        frame.distinct()


@pytest.mark.parametrize("make", [pa.table, pandas.DataFrame, polars.DataFrame])
def test_other_frames_as_input(session, sales, make):
    shops = session.from_arrow(make({"shop": [1, 2, None], "city": ["Oslo", "Köln", None]}))
    assert shops.columns == ["shop", "city"]
    for _ in range(2):
        joined = sales.join(shops, "shop").group_by("city").aggregate("count(*) AS n").sort("city")
        assert joined.to_arrow().to_pydict() == {"city": ["Köln", "Oslo"], "n": [60, 60]}
    assert shops.repartition(2).aggregate("count(*) AS n").to_arrow()["n"][0].as_py() == 3


def test_large_input_keeps_its_order(session):
    table = pa.table({"i": range(500_000)})
    assert session.from_arrow(table.to_reader(1000)).to_arrow() == table
    with pytest.raises(TypeError, match="Expected an Arrow table"):
        session.from_arrow([1, 2])


def test_other_frames_as_output(sales):
    table = sales.to_arrow()
    assert sales.schema == table.schema
    assert pa.table(sales) == table
    assert sales.to_pandas().equals(table.to_pandas())
    assert sales.to_polars().equals(polars.DataFrame(sales))
    assert duckdb.sql("SELECT count(*) FROM sales").fetchone() == (600,)


def test_stream_runs_only_ahead_of_its_reader(session, pair):
    pair.table("t", "FROM range(6000000)", 40)
    session.execute("SET scoter_stage_tasks = 40")
    reader = session.read_parquet(pair.folder / "t").to_reader()
    assert reader.read_next_batch()[0][0].as_py() == 0
    del reader
    assert 0 < counts(session)[0] < 30


def test_stream_ends_with_the_error_of_whichever_thread_met_it(session):
    for last in range(300_000, 500_000, 2048):
        frame = session.sql(f"SELECT if(i < {last}, i, error('late')) FROM range(1000000) r(i)")
        with pytest.raises((OSError, pa.ArrowException, duckdb.Error), match="late"):
            frame.to_reader().read_all()


def test_open_transaction_is_seen(session):
    session.execute("BEGIN; CREATE TABLE t AS SELECT 1 AS i")
    assert pa.table(session.sql("FROM t").select("i + 1 AS j")).to_pylist() == [{"j": 2}]


def test_show_and_notebook(session, sales, capsys):
    sales.show(3)
    assert [line.split()[1] for line in capsys.readouterr().out.splitlines()[4:7]] == [
        "0",
        "1",
        "2",
    ]
    html = session.sql("SELECT '<b>' AS \"<i>\", NULL AS n FROM range(99)")._repr_html_()
    assert html.count("<td>&lt;b&gt;</td><td><i>NULL</i></td>") == 10
    assert "<th>&lt;i&gt;<br><small>VARCHAR</small></th>" in html


def test_connect_gives_a_plain_connection(sales, pair):
    with scoter.connect(workers=2) as connection:
        assert type(connection) is duckdb.DuckDBPyConnection
        cursor = connection.cursor().execute("SET scoter_min_task_bytes = 0")
        assert cursor.execute(
            f"SELECT count(n) FROM '{pair.folder}/sales/*.parquet'"
        ).fetchall() == [(600,)]
        assert tasks(cursor) == {1: 2}


def test_closed_session():
    with scoter.Session() as session:
        frame = session.sql("SELECT 1 AS i")
    with pytest.raises(duckdb.ConnectionException, match="closed"):
        session.execute("SELECT 1")
    assert frame.to_arrow().num_rows == 1
