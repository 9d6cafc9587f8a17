"""A large sort gives each task a range, whatever its keys are like."""

import pytest

from harness.pair import explain
from harness.processes import configure


@pytest.mark.parametrize(
    "keys",
    [
        "big",
        "i DESC",
        "few DESC, v NULLS FIRST, i",
        "s COLLATE NOCASE, big",
        "[few, v], {'day': day}, i",
        "if(i % 4 = 0, 'nan'::DOUBLE, (v - 25) * if(i % 2 = 0, 0.0::DOUBLE, -1.5)), i",
        "if(i % 2 = 0, to_days(v * 30), to_months(v)), i",
    ],
)
def test_same_order_from_even_ranges(t, largest_share, keys):
    sql = f"SELECT i FROM t ORDER BY {keys}"
    assert "merging" not in explain(t.head, sql)
    t.same(sql, ordered=True)
    assert largest_share() < 0.3


@pytest.mark.parametrize("key", ["most", "gaps", "few", "i // 1000000"])
def test_rows_that_tie_are_shared_out_too(t, largest_share, key):
    t.same(f"SELECT {key} AS k FROM t ORDER BY k", ordered=True)
    assert largest_share() < 0.4


def test_keys_longer_than_a_bound(t):
    t.same("SELECT i FROM t WHERE i % 9 = 0 ORDER BY repeat('x', 1020 + few) || big", ordered=True)


@pytest.mark.parametrize("tasks", [0, 2, 40])
@pytest.mark.parametrize("kept", ["i % 10000 = 1", "hash(i) = 1", "i > 29000"])
def test_few_rows_or_none(t, kept, tasks):
    configure(t.head, stage_tasks=tasks)
    t.same(f"FROM t WHERE {kept} ORDER BY big", ordered=True)


def test_order_holds_without_insertion_order(t):
    t.execute("SET preserve_insertion_order = false")
    t.same("SELECT big FROM t ORDER BY big DESC", ordered=True)
    t.same("SELECT list(big) FROM (SELECT big FROM t ORDER BY big OFFSET 20000)")
