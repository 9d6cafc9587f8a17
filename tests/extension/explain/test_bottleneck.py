"""EXPLAIN ANALYZE begins with the reason if one process does most of a query."""

import pytest

from harness.pair import analyzed

SLOW = "sha256(repeat(i::TEXT, 300))"


@pytest.fixture
def t(pair):
    pair.table("t", "FROM range(90000) r(i)", 6)
    pair.execute("CREATE TABLE own AS FROM range(90000) r(i)")
    return pair


@pytest.mark.parametrize(
    ("sql", "reason", "advice"),
    [
        (f"SELECT count(DISTINCT {SLOW}) OVER (ORDER BY i) FROM t", "in one task", "PARTITION BY"),
        (
            f"SELECT max(i) FROM t JOIN (SELECT {SLOW} s FROM own) ON s = i::TEXT",
            "lives in the head",
            "Parquet",
        ),
    ],
)
def test_reason_and_advice_come_first(t, sql, reason, advice):
    first, second, *_ = analyzed(t.head, sql, None).splitlines()
    assert first.startswith("Bound by one process")
    assert reason in first
    assert advice in second


def test_work_that_is_spread_gets_no_advice(t):
    assert analyzed(t.head, f"SELECT max({SLOW}) FROM t", None).startswith("Query")
