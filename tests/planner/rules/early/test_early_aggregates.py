"""Aggregates below joins and roll-ups give DuckDB's answers and errors, and move fewer rows."""

import pytest

from harness.pair import explain
from harness.processes import configure

STAR = "FROM facts JOIN names USING (k)"


@pytest.fixture
def star(pair):
    """Some keys are NULL, one has no name, one has two, and two share theirs."""
    tables = {
        "facts": """SELECT nullif(i * 7 % 41, 5) AS k, (i % 3)::INTEGER AS g, i % 2 = 0 AS even,
            if(i * 7 % 41 = 3, 2147483647, nullif(i % 100, 7))::INTEGER AS x,
            (i % 999 / 100)::DECIMAL(7, 2) AS price, if(i * 7 % 41 = 3, 'none', '1') AS word
            FROM range(40000) r(i)""",
        "names": """SELECT nullif(i % 40, 3) AS k, 'name ' || nullif(i // 2, 4) AS name,
            i % 4 AS kind FROM range(41) r(i)""",
    }
    for name, rows in tables.items():
        path = pair.folder / f"{name}.parquet"
        pair.plain.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 2048)")
        pair.execute(f"CREATE VIEW {name} AS FROM '{path}'")
    return pair


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT name, count(*), count(x), sum(x), avg(x), min(word), max(price) {STAR} GROUP BY 1",
        f"SELECT upper(name), g + kind, sum(price * x), avg(price - 1) {STAR} GROUP BY ALL",
        f"SELECT name, even, grouping(name, even), avg(x) {STAR} GROUP BY CUBE (name, even)",
        f"SELECT name, count(*) {STAR} WHERE x::BIGINT * g = 1e9 GROUP BY ROLLUP (name)",
        f"""SELECT g, sum(CASE WHEN name = 'name 1' THEN x END), min(CASE WHEN kind = g THEN x END),
            count(*) FILTER (name > 'zzz'), avg(x) FILTER (kind = 1), sum(x) {STAR} GROUP BY g""",
        f"SELECT sum(x) FILTER (name < 'name 2'), count(*) {STAR}",
        """SELECT name, sum(x) FROM facts JOIN names
            ON facts.k IS NOT DISTINCT FROM names.k AND g <= kind GROUP BY name""",
    ],
)
@pytest.mark.parametrize("broadcast_bytes", [0, 1 << 30])
def test_aggregate_below_a_join(star, sql, broadcast_bytes):
    configure(star.head, broadcast_bytes=broadcast_bytes)
    assert "(meeting)" in explain(star.head, sql)
    star.same(sql)


@pytest.mark.parametrize(
    "value", ["x + 1", "word::INTEGER", "x::SMALLINT", "x * x", "x::DECIMAL(9, 1)", "price + kind"]
)
def test_rows_that_the_join_drops_cause_no_error(star, value):
    sql = f"SELECT name, sum({value}) {STAR} GROUP BY name"
    assert "(meeting)" not in explain(star.head, sql)
    star.same(sql)


def test_filter_of_an_array(star):
    rows = "(SELECT k, array_value(x, g) AS a FROM facts) JOIN names USING (k)"
    star.same(f"SELECT name, min(a) FILTER (name <> 'name 1') FROM {rows} GROUP BY name")


@pytest.mark.parametrize("kind", ["SEMI", "ANTI"])
def test_semi_join_loses_its_duplicates(star, kind):
    sql = (
        f"SELECT count(*), sum(x) FROM facts a {kind} JOIN (FROM facts WHERE x < 3) b USING (k, g)"
    )
    configure(star.head, disabled_rules="aggregate_below_joins")
    assert "by k, g" not in explain(star.head, sql).replace("g, k", "k, g")
    configure(star.head, disabled_rules="")
    assert "by k, g" in explain(star.head, sql).replace("g, k", "k, g")
    star.same(sql)


@pytest.mark.parametrize(
    "sets",
    [
        "ROLLUP (k, g, even, word)",
        "CUBE (k, g, even, word)",
        "GROUPING SETS ((k, g), (even, word), (k), ())",
        "word, ROLLUP (k, g, even)",
    ],
)
@pytest.mark.parametrize("rows", ["true", "hash(x, g) = 1"])
def test_roll_up(star, sets, rows):
    sql = f"""SELECT k, g, even, word, grouping(k, g), grouping(word, even, k), count(*), count(x),
        sum(price), sum(x) FILTER (g = 1), min(word), max(x)
        FROM facts WHERE {rows} GROUP BY {sets}"""
    assert "sum(count_star())" in explain(star.head, sql)
    star.same(sql)
