"""Quantiles are exact to the last digit, though few of the values move."""

import re

import pytest

from harness.answers import ask
from harness.pair import explain, tasks

CALLS = [
    "median(price), median(big), median(s), median(day), median(v::FLOAT), median(day::TIMESTAMP)",
    "quantile_cont(price * v, [0.9, 0, 0.333, 1]), quantile_disc(s, 0.25), quantile(big, [0.1, 1])",
    "quantile_cont(big, -0.123), quantile_disc(big, -0.3), quantile_disc(most, 0.95::DOUBLE)",
    "median(gaps) FILTER (few = 1), sum(v), count(DISTINCT day), median(nullif(i, i)), max(s)",
    "median(if(i % 2 = 0, 'nan'::DOUBLE, big)), quantile_cont(i::HUGEINT << 90, 0.77)",
]
HOLISTIC = """mode(most), mode(left(i::TEXT, 1)) FILTER (i > 9000), histogram(v), histogram(s[:1]),
    histogram(nullif(i, i)), mad(price), mad(big::DOUBLE), median(i), count(*)"""


@pytest.mark.parametrize("calls", CALLS)
@pytest.mark.parametrize("groups", ["", "most,", "gaps > 0, few = 0,"])
def test_same_to_the_last_digit(t, calls, groups):
    sql = f"SELECT {groups} {calls} FROM t GROUP BY ALL ORDER BY ALL"
    assert "Pick" in explain(t.head, sql)
    expected = ask(t.plain, sql)
    assert expected.error is None
    assert repr(ask(t.head, sql)) == repr(expected)


@pytest.mark.parametrize("groups", ["", "most,"])
def test_no_task_gets_many_of_the_values(t, largest_share, groups):
    t.same(f"SELECT {groups} median(big) FROM t, range(10) GROUP BY ALL")
    assert largest_share() < 0.4


@pytest.mark.parametrize("kept", ["hash(i) = 1", "i = 7", "i IN (3, 29999)", "i % 1000 = 0"])
def test_few_values_or_none(t, kept):
    t.same(f"SELECT {CALLS[0]}, {CALLS[1]} FROM t WHERE hash(i) > 0 AND {kept}")


@pytest.mark.parametrize("groups", ["", "i % 10 > 0,"])
def test_mode_histogram_and_mad(t, groups):
    sql = f"SELECT {groups} {HOLISTIC} FROM t WHERE i < 25000 GROUP BY ALL ORDER BY ALL"
    assert not re.search(r"Aggregate.*(mode|histogram|mad)\(", explain(t.head, sql))
    assert repr(ask(t.head, sql)) == repr(ask(t.plain, sql))


def test_many_even_groups_are_only_shuffled(t):
    t.same("SELECT day, median(big), sum(v) FROM t GROUP BY day")
    assert len(tasks(t.head)) == 2


def test_argument_fails_even_where_its_filter_drops_it(t):
    t.same_error("SELECT median(if(i = 77, 'x', '1')::INT) FILTER (i <> 77) FROM t")
