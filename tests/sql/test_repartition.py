"""scoter_repartition() in SQL. tests/session and tests/python ask the same of frames."""

import duckdb
import pytest

from harness.answers import ask, difference
from harness.pair import explain, tasks


def parts(query, arguments):
    return f"scoter_repartition(({query}), {arguments})"


def run(pair, template, *repartitions, ordered=False):
    """Compares with the same query without the calls, and gives the task counts."""
    expected = ask(pair.plain, template.format(*(f"({query})" for query, _ in repartitions)))
    actual = ask(pair.head, template.format(*(parts(*call) for call in repartitions)))
    assert expected.error is None
    assert difference(expected, actual, ordered) is None
    return sorted(tasks(pair.head).values())


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [("7", [3, 7]), ("count := 2", [2, 3]), ("1", [3]), ("3", [3]), ("0", [3]), ("NULL", [3])],
)
def test_without_keys_rows_keep_their_order(ab, arguments, counts):
    assert run(ab, "FROM {}", ("FROM a", arguments), ordered=True) == counts


def test_split_is_even_across_pages(pair):
    pair.table("t", "SELECT i, md5(i::VARCHAR) AS s, [i] AS l FROM range(70007) AS r(i)", 2)
    run(pair, "FROM {}", ("FROM t", "7"), ordered=True)
    counted = "SELECT rows_in FROM scoter_tasks() WHERE stage = 2 AND error IS NULL"
    sizes = pair.head.execute(counted).fetchall()
    assert sizes == [(10001,)] * 7
    assert run(pair, "FROM {}", ("FROM range(3)", "5"), ordered=True) == [5]


@pytest.mark.parametrize(
    ("template", "counts"),
    [
        ("SELECT k, median(id) FROM {} GROUP BY k", [3, 5]),
        ("SELECT k2, g, count(*) FROM (SELECT k AS k2, g FROM {}) GROUP BY ALL", [3, 5]),
        ("SELECT id, rank() OVER (PARTITION BY k ORDER BY id) FROM {}", [3, 5]),
        ("SELECT k % 2, median(id) FROM {} GROUP BY 1", [3, 3, 5]),
        ("SELECT g, median(id) FROM {} GROUP BY g", [3, 3, 5]),
    ],
)
def test_keys_survive_renames_but_not_changes(ab, template, counts):
    assert run(ab, template, ("FROM a", "5, keys := ['K']")) == counts


@pytest.mark.parametrize(
    ("left", "right", "counts"),
    [
        ("5, keys := 'k'", "5, keys := 'k'", [3, 3, 5]),
        ("5, keys := 'k'", "4, keys := 'k'", [3, 3, 4, 5]),
        ("keys := 'k'", "keys := 'k'", [3, 3, 3]),
    ],
)
def test_join_on_the_keys_adds_no_shuffle(ab, left, right, counts):
    join = "SELECT l.id, r.id, l.s FROM {} AS l FULL JOIN {} AS r USING (k)"
    assert run(ab, join, ("FROM a", left), ("FROM b", right)) == counts


@pytest.mark.parametrize(
    "template",
    [
        "SELECT count(*), sum(id) FROM (SELECT id FROM {} UNION ALL SELECT id FROM {})",
        "SELECT l.id, r.id FROM {} AS l JOIN {} AS r ON l.id = r.k",
        "SELECT id FROM {} AS l WHERE k NOT IN (SELECT k FROM {} AS r WHERE r.g = l.g)",
        "WITH x AS (FROM {}) SELECT x.g FROM x, x AS y, {} AS z WHERE x.k = y.k AND y.id = z.id",
        "WITH x AS NOT MATERIALIZED (FROM {}) SELECT id FROM x EXCEPT SELECT x.k FROM x, {} AS z",
    ],
)
@pytest.mark.parametrize("other", ["1", "2", "7", "4, keys := ['k', 'g']"])
def test_different_counts_meet(ab, template, other):
    assert run(ab, template, ("FROM a", "5, keys := 'k'"), ("FROM b", other))


def test_only_wanted_columns_move(ab):
    run(ab, "SELECT sum(id) FROM {}", ("FROM a", "5"))
    sql = "SELECT sum(bytes_out) FROM scoter_tasks() WHERE stage = 1"
    assert ab.head.execute(sql).fetchone()[0] < 600 * 9


def test_input_that_has_the_spec_is_left_alone(ab):
    grouped = "SELECT k, count(*) FROM a GROUP BY k"
    assert run(ab, "FROM {}", (grouped, "keys := 'k'")) == [3, 3]
    assert "repartition" not in explain(ab.head, f"FROM {parts(grouped, "3, keys := 'k'")}")


def test_correlated_call_passes_rows_on(ab):
    run(ab, "SELECT id, (SELECT count(*) FROM {}) AS n FROM a", ("FROM b WHERE b.k = a.k", "4"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-1", "into -1 partitions"),
        ("1000000", "from 1 to 10000"),
        ("1.5", "whole number"),
        ("'k'", "whole number"),
        ("2, 'k'", "takes one count"),
        ("keys := ['k', 'nope']", '"nope": there is no such column. The columns are id, k'),
    ],
)
def test_bad_arguments(ab, arguments, cause):
    with pytest.raises(duckdb.Error, match=cause):
        ab.head.execute(f"FROM {parts('FROM a', arguments)}")
