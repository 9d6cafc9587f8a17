"""The NULLs that pad an outer join's rows stay NULLs, where plain DuckDB crashes or errs."""

import operator

import pytest

from harness import processes
from harness.answers import ask, difference
from harness.pair import explain, tasks

VALUES = [
    "i",
    "i::TEXT",
    "[i]",
    "MAP {i: i}",
    "{'a': i, 'b': {'c': [i::TEXT]}}",
    "[i, i]::BIGINT[2]",
    "union_value(n := i)",
    "i::VARIANT",
]
ROWS = "SELECT i, {'low': i} AS span FROM range(1500) AS r(i)"
# No match, and a few.
CONDITIONS = ["a.i > b.i AND a.i + 1 < b.i", "a.span.low > b.i + 1490 AND a.i < b.span.low + 1495"]


@pytest.mark.parametrize("kind", ["LEFT", "RIGHT", "FULL"])
@pytest.mark.parametrize("distributed", [False, True])
def test_unmatched_rows_are_padded(pair, kind, distributed):
    pair.table("t", ROWS)
    pair.plain.execute("SET nested_loop_join_threshold = 1000000")  # that join is sound
    if not distributed:
        processes.configure(pair.head, workers="")
    columns = ", ".join(f"{v} AS v{n}" for n, v in enumerate(VALUES))
    side = f"(SELECT *, {columns}, (CASE WHEN i % 3 > 0 THEN span END) AS gaps FROM t)"
    for condition in CONDITIONS:
        sql = f"FROM {side} AS a {kind} JOIN {side} AS b ON {condition}"
        assert distributed or "IE_JOIN" in explain(pair.head, sql)
        expected = ask(pair.plain, sql)
        assert len(expected.rows) >= 1500
        assert difference(expected, ask(pair.head, sql), ordered=False) is None, sql
        assert bool(tasks(pair.head)) == distributed


def test_condition_may_compare_structs(pair):
    sql = f"""FROM ({ROWS}) AS a LEFT JOIN ({ROWS}) AS b
              ON a.span > b.span AND a.i + 1 < b.i AND a.i <> b.i"""
    assert "IE_JOIN" in explain(pair.head, sql)
    rows = pair.head.execute(f"{sql} ORDER BY 1").fetchall()
    assert rows == [(i, {"low": i}, None, None) for i in range(1500)]


@pytest.mark.parametrize("distributed", [False, True])
@pytest.mark.parametrize("value", VALUES[:-1])
def test_padded_group_stays_null_in_an_argument(pair, distributed, value):
    pair.table("a", "FROM range(30) AS r(i)")
    pair.table("b", "SELECT i AS c FROM range(20) AS r(i)")
    if not distributed:
        processes.configure(pair.head, workers="")
    left = f"(SELECT i + 100 AS k, {value} AS v FROM a)"
    joined = f"SELECT *, {{'c': c, 'v': v}} AS t FROM {left} FULL JOIN b ON k = c"
    pair.plain.execute(f"CREATE TABLE stored AS {joined}")
    for query in (
        "SELECT v, max((c, v)) FROM {} GROUP BY GROUPING SETS ((), (v))",
        "SELECT v, c % 1 AS x, max((c, v)), count(v) FROM {} GROUP BY CUBE (x, v)",
        "SELECT t.v, max(t) FROM {} GROUP BY GROUPING SETS ((t.v), (t.v))",
    ):
        expected = ask(pair.plain, query.format("stored"))
        assert expected.rows
        actual = ask(pair.head, query.format(f"({joined})"))
        assert difference(expected, actual, ordered=False) is None, query
        assert bool(tasks(pair.head)) == distributed


@pytest.mark.parametrize("distributed", [False, True])
@pytest.mark.parametrize("value", ["[i]", "MAP {i: i}", "[i, i]::BIGINT[2]", "{'a': [i]}"])
def test_list_key_after_a_constant_finds_its_matches(pair, distributed, value):
    pair.table("t", "FROM range(400) AS r(i)")
    if not distributed:
        processes.configure(pair.head, workers="")
    values = f"(SELECT i, i % 1 AS g, {value} AS v FROM t WHERE i % 2 = 1)"
    # GROUPING() is a constant vector.
    rows = f"(FROM t LEFT JOIN {values} USING (i) ORDER BY v NULLS FIRST LIMIT 1000)"
    sets = f"(SELECT v, grouping(v, i) AS g FROM {rows} GROUP BY ROLLUP (v, i))"
    sql = f"SELECT count(*) FROM {sets} AS a JOIN {values} AS b ON a.g = b.g AND a.v = b.v"
    assert pair.head.execute(sql).fetchall() == [(200,)]
    assert bool(tasks(pair.head)) == distributed


@pytest.mark.parametrize("distributed", [False, True])
@pytest.mark.parametrize("value", ["[i]", "MAP {i: i}", "{'a': [i]}", "[[i], NULL]"])
def test_list_after_a_null_is_compared_with_any(pair, distributed, value):
    pair.table("t", "FROM range(40) AS r(i)")
    if not distributed:
        processes.configure(pair.head, workers="")
    for comparison, holds in (("<>", operator.ne), ("<", operator.lt), (">=", operator.ge)):
        sql = f"""SELECT (CASE WHEN i % 3 > 0 THEN {value} END) {comparison} ANY (
            SELECT {value} FROM t WHERE i = 20) FROM t ORDER BY i"""
        assert pair.head.execute(sql).fetchall() == [
            (holds(i, 20) if i % 3 else None,) for i in range(40)
        ]
        assert bool(tasks(pair.head)) == distributed
