"""Each operator runs in a stage of several tasks, and gives DuckDB's answer."""

import re

import pytest

from harness.pair import stages, tasks
from harness.processes import configure

# For each query, a line of EXPLAIN that must stand in a stage of several tasks.
OPERATORS = {
    "inner join": ("Join inner", "FROM a JOIN b USING (k)"),
    "left join": ("Join (left|right)", "FROM a LEFT JOIN b USING (k)"),
    "right join": ("Join (left|right)", "FROM a RIGHT JOIN b USING (k)"),
    "full join": ("Join (full|outer)", "FROM a FULL JOIN b USING (k)"),
    "full join without keys": ("Join left", "FROM a FULL JOIN b ON a.id + 250 < b.id"),
    "semi join": ("Join (right_)?semi", "FROM a SEMI JOIN b USING (k)"),
    "anti join": ("Join (right_)?anti", "FROM a ANTI JOIN b USING (k)"),
    "mark join": ("Join mark", "SELECT id, k NOT IN (SELECT k FROM b) FROM a"),
    "single join": ("Join single", "SELECT (SELECT b.k FROM b WHERE b.id = a.k) FROM a"),
    "null-safe join": ("Join inner", "FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k"),
    "as-of join": ("Join as-of", "FROM a ASOF JOIN b ON a.g = b.g AND a.k >= b.id"),
    "as-of join without keys": ("Join as-of", "FROM a ASOF LEFT JOIN b ON a.k > b.id"),
    "lateral join": ("Join", "FROM a, LATERAL (FROM b WHERE b.k = a.k ORDER BY b.id LIMIT 2)"),
    "lateral function": ("DuckDB (RANGE|INOUT)", "SELECT id, x FROM a, range(g) AS r(x)"),
    "range join": ("Join inner", "FROM a JOIN b ON a.id < b.id AND a.k > b.k + 25"),
    "join on any condition": ("Join", "FROM a JOIN b ON a.id = b.k OR a.k = b.id"),
    "cross join": ("Join cross", "SELECT sum(a.id * b.id) FROM a, b"),
    "nested correlation": (
        "Join (right_)?semi",
        """FROM a WHERE EXISTS (FROM b WHERE b.k = a.k AND b.id >
            (SELECT avg(c.id) FROM a AS c WHERE c.g = b.g AND c.id < a.id))""",
    ),
    "avg of DECIMAL": (r"partial\).*avg", "SELECT avg(d) FROM a"),
    "min and max of text": (r"partial\).*min.*max", "SELECT g, min(s), max(s) FROM a GROUP BY g"),
    "arg_min": (r"partial\).*arg_min", "SELECT g, arg_min(s, id) FROM a GROUP BY g"),
    "variance": (r"partial\).*var_samp.*corr", "SELECT var_samp(d), corr(k, id) FROM a"),
    "approx_count_distinct": (r"partial\).*approx", "SELECT approx_count_distinct(id) FROM a"),
    "FILTER": (r"partial\).*FILTER", "SELECT sum(id) FILTER (g = 1), count(*) FROM a"),
    "several DISTINCTs": (
        r"partial\): count",
        "SELECT count(DISTINCT k), count(DISTINCT s), sum(id) FROM a",
    ),
    "DISTINCTs in groups": (
        "Aggregate by g",
        "SELECT g, count(DISTINCT k), count(DISTINCT s) FROM a GROUP BY g",
    ),
    "ordered aggregate": ("Aggregate by g", "SELECT g, list(s ORDER BY id) FROM a GROUP BY g"),
    "holistic aggregate": ("Aggregate by g: .*median", "SELECT g, median(d) FROM a GROUP BY g"),
    "grouping sets": ("in 4 sets", "SELECT g, k, avg(d), grouping(g) FROM a GROUP BY CUBE (g, k)"),
    "holistic grouping sets": (
        "Aggregate by g: .*median",
        "SELECT g, k, median(d) FROM a GROUP BY ROLLUP (g, k)",
    ),
    "DISTINCT": (r"Aggregate \(final\)", "SELECT DISTINCT k, g FROM a"),
    "DISTINCT ON": ("Aggregate.* by k", "SELECT DISTINCT ON (k) k, s FROM a ORDER BY k, id DESC"),
    "PIVOT": ("Aggregate.*sum", "PIVOT a ON g IN (0, 1, 2) USING sum(d) GROUP BY k"),
    "wide PIVOT": (
        "DuckDB PIVOT",
        f"PIVOT a ON k IN {tuple(range(40))} USING sum(d) GROUP BY g",
    ),
    "UNPIVOT": ("Unnest", "UNPIVOT (SELECT id, k, g FROM a) ON k, g"),
    "window": ("Window", "SELECT id, sum(d) OVER (PARTITION BY k ORDER BY id) FROM a"),
    "several windows": (
        "(?i)Window rank",
        "SELECT sum(d) OVER (PARTITION BY k), rank() OVER (PARTITION BY g ORDER BY s) FROM a",
    ),
    "UNION ALL": ("Union", "SELECT sum(k) FROM (SELECT k FROM a UNION ALL SELECT k FROM b)"),
    "UNION": ("Union", "SELECT k FROM a UNION SELECT k FROM b"),
    "INTERSECT": ("Join semi", "SELECT k FROM a INTERSECT SELECT k FROM b"),
    "INTERSECT ALL": ("Join semi", "SELECT k FROM a INTERSECT ALL SELECT k FROM b"),
    "EXCEPT": ("Join anti", "SELECT k FROM a EXCEPT SELECT k FROM b"),
    "EXCEPT ALL": ("Join anti", "SELECT k FROM a EXCEPT ALL SELECT k FROM b"),
    "UNNEST": ("Unnest", "SELECT id, unnest(l) FROM a"),
    "Bernoulli sample": ("DuckDB SAMPLE", "FROM a USING SAMPLE 100% (bernoulli)"),
    "reservoir sample": (r"Top \(partial\)", "SELECT count(DISTINCT id) FROM a USING SAMPLE 17"),
    "CTE read twice": (
        "Join inner",
        """WITH c AS MATERIALIZED (SELECT k, sum(d) AS total FROM a GROUP BY k)
            FROM c JOIN c AS next ON c.k + 1 = next.k""",
    ),
}
ORDERED_OPERATORS = {
    "ORDER BY": ("Sort each range", "FROM a ORDER BY k DESC NULLS FIRST, s, id"),
    "top-N": (r"Top \(partial\)", "FROM a ORDER BY k, id LIMIT 9 OFFSET 4"),
    "LIMIT": (r"Limit \(partial\)", "SELECT s FROM a WHERE k > 5 LIMIT 200 OFFSET 130"),
    "insertion order": (
        "Filter|Scan",
        "SELECT id FROM a WHERE k % 2 = g UNION ALL SELECT k FROM b",
    ),
}


@pytest.mark.parametrize("broadcast_bytes", [0, 1 << 40])
@pytest.mark.parametrize("name", OPERATORS | ORDERED_OPERATORS)
def test_operator_runs_in_several_tasks(ab, name, broadcast_bytes):
    line, sql = (OPERATORS | ORDERED_OPERATORS)[name]
    configure(ab.head, broadcast_bytes=broadcast_bytes)
    assert ab.same(sql, ordered=name in ORDERED_OPERATORS)
    ran, planned = tasks(ab.head), stages(ab.head, sql)
    assert any(ran.get(stage.number, 0) > 1 and re.search(line, stage.text) for stage in planned), (
        "".join(stage.text for stage in planned)
    )


def test_pivot_finds_its_own_columns(ab):
    ab.same("PIVOT a ON s USING count(*) GROUP BY g")


@pytest.mark.parametrize("method", ["10% (bernoulli)", "60 ROWS"])
def test_tasks_sample_independently(pair, method):
    pair.table("t", "SELECT i // 200 AS part, i % 200 AS place FROM range(600) AS r(i)")
    sql = f"SELECT list(place ORDER BY place) FROM (FROM t USING SAMPLE {method}) GROUP BY part"
    samples = {tuple(places) for (places,) in pair.head.execute(sql).fetchall()}
    assert len(samples) == 3


@pytest.mark.parametrize("method", ["10% (bernoulli, 7)", "reservoir(20 ROWS) REPEATABLE (7)"])
def test_seeded_sample_picks_duckdbs_rows(ab, method):
    ab.execute("SET threads = 1")
    ab.same(f"SELECT x.id, b.id FROM (FROM a USING SAMPLE {method}) AS x JOIN b USING (k)")
