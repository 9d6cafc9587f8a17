"""Merged sketches come as close to the exact values as DuckDB's own."""

import re

import pytest

from harness.pair import explain, tasks

GROUPS = pytest.mark.parametrize("groups", ["", "i % 10 > 0,"])


def answer(connection, sql, groups):
    sql = f"SELECT {groups} {sql} GROUP BY ALL ORDER BY ALL"
    if "approx" in sql:
        assert re.search(r"\(partial\).*approx", explain(connection, sql))
    return [value for row in connection.execute(sql).fetchall() for value in row]


@GROUPS
@pytest.mark.parametrize("beside", ["count(*)", "median(big), count(DISTINCT v)"])
def test_quantiles(t, groups, beside):
    sql = f"""{{0}}(big, 0.3), {{0}}(price, [0.1, 0.99])[2]::DOUBLE * 30, {{0}}(nullif(i, i), 0.5),
        ({{0}}(day, 0.5) FILTER (few = 1) - DATE '2020-01-01') * 30, {beside} FROM t"""
    found = answer(t.head, sql.format("approx_quantile"), groups)
    assert found == pytest.approx(answer(t.plain, sql.format("quantile_disc"), groups), abs=300)


@GROUPS
def test_most_frequent_among_many_rare_values(t, groups):
    value = "if(hash(i, 9) % 2 = 0, big + 99, floor(-log2((1 + hash(i, 8) % 1024) / 1024.0)))::INT"
    sql = f"""approx_top_k({value}, 3), approx_top_k('a long text, ' || {value}, 2),
        approx_top_k({{'n': [{value}]}}, 2) FILTER (few = 0), approx_top_k(nullif(i, i), 1),
        len(approx_top_k(big, 7)), list_sort(approx_top_k(few, 9)) FROM t"""
    found = answer(t.head, sql, groups)
    texts = ["a long text, 0", "a long text, 1"]
    each = [[0, 1, 2], texts, [{"n": [0]}, {"n": [1]}], None, 7, [0, 1, 2]]
    assert found == ([False, *each, True, *each] if groups else each)


def test_no_rows(t):
    t.same("SELECT approx_quantile(big, 0.5), approx_top_k(s, 2) FROM t WHERE hash(i) = 1")


@pytest.mark.parametrize("count", ["0", "NULL", "1000000"])
def test_bad_count_gives_duckdbs_error(t, count):
    t.same_error(f"SELECT approx_top_k(s, {count}) FROM t")


def test_many_even_groups_get_duckdbs_very_values(t):
    sql = (
        "SELECT day, approx_quantile(big, 0.5), list_sort(approx_top_k(few, 3)) FROM t GROUP BY day"
    )
    t.same(sql)
    assert len(tasks(t.head)) == 2
