"""Outer joins on two inequalities pad their rows, also where nothing matches.

Plain DuckDB crashes on these, so its nested loop gives the expected rows.
"""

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
    pair.plain.execute("SET nested_loop_join_threshold = 1000000")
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
