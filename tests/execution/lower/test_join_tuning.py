"""What a worker does to its joins saves work, and changes neither an answer nor an error."""

import re
from contextlib import closing

import pytest

from harness.pair import Pair, analyzed
from harness.processes import configure


@pytest.fixture
def t(pair):
    big = "SELECT nullif(i * 7919 % 5000, 9) - 100 AS k, i, if(i = 1, 'x', i::TEXT) AS s"
    pair.table("big", f"{big} FROM range(60000) r(i)", 4)
    pair.table("few", "SELECT nullif(i * 100, 200) - 100 AS k, i AS v FROM range(50) r(i)", 1)
    return pair


def rows_from_scans(t, sql):
    report = analyzed(t.head, sql, None)
    counts = re.findall(r"READ_PARQUET.*? ([\d,]+) rows", report)
    return sum(int(count.replace(",", "")) for count in counts)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(i), sum(v) FROM big JOIN few USING (k)",
        "SELECT sum(i) FROM big SEMI JOIN few USING (k)",
        "SELECT sum(i) FROM (FROM big UNION ALL FROM big WHERE s = '1') JOIN few USING (k)",
    ],
)
def test_scans_drop_the_keys_that_a_broadcast_lacks(t, sql):
    t.same(sql)
    on = rows_from_scans(t, sql)
    configure(t.head, disabled_features="broadcast_keys")
    assert on < rows_from_scans(t, sql) / 20


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
@pytest.mark.parametrize("equals", ["=", "IS NOT DISTINCT FROM"])
@pytest.mark.parametrize("features", ["", "decode_pages"])
def test_nulls_and_unmatched_rows_stay(t, kind, equals, features):
    configure(t.head, disabled_features=features)
    for left, right in [("big", "few"), ("few", "big"), ("big", "(FROM few WHERE k >= 0)")]:
        t.same(f"SELECT count(*), sum(a.k) FROM {left} a {kind} JOIN {right} b ON a.k {equals} b.k")


@pytest.mark.parametrize(
    "key",
    [
        "9223372036854775807 - {}",
        "-9223372036854775808 + {}",
        "{} * 1000000000000",
        "({} % 100)::TINYINT",
        "DATE '1970-01-01' - {}::INTEGER",
        "({} / 10)::DECIMAL(9, 1)",
    ],
)
@pytest.mark.parametrize("step", [1, 7])
def test_keys_at_the_ends_of_their_types(pair, key, step):
    pair.table("a", f"SELECT {key.format('(i % 700)')} AS k FROM range(9000) r(i)")
    pair.table("b", f"SELECT {key.format('i')} AS k, i FROM range(0, 90, {step}) r(i)", 1)
    assert pair.same("SELECT count(*), sum(i) FROM a JOIN b USING (k)")[0][0] > 0


@pytest.mark.parametrize("condition", ["s::INTEGER + i > 0", "s::INTEGER > 0"])
def test_a_row_that_the_join_would_drop_still_fails(t, condition):
    t.same_error(f"SELECT sum(v) FROM (FROM big WHERE {condition}) JOIN few USING (k)")


def test_keys_pass_to_no_equal_column_that_may_fail(t):
    t.execute("SET disabled_optimizers = 'join_order, build_side_probe_side'")
    configure(t.head, broadcast_bytes=0)
    t.same_error(
        """SELECT sum(x) FROM big a JOIN (SELECT k, sum(s::INTEGER) AS x FROM big GROUP BY k) b
        ON a.k = b.k JOIN (FROM few WHERE v % 2 = 1) d ON d.k = a.k"""
    )


def test_only_some_tasks_swap_a_join_below_a_kept_one(tmp_path):
    with closing(Pair("in-process:1", tmp_path, stage_tasks=4)) as pair:
        pair.execute("SET disabled_optimizers = 'join_order, build_side_probe_side'")
        rows = "SELECT i AS k, i % 1000 AS g FROM range(600000) r(i)"
        pair.table("many", rows, 4)
        pair.table("odd", "SELECT 2 * i + 1 AS k FROM range(20000) r(i)", 1)
        pair.table("names", "SELECT 3 * i AS g FROM range(300) r(i)", 1)
        for dropped in ("k < 100000", "k > 500000"):
            pair.same(
                f"""WITH a AS MATERIALIZED (FROM many WHERE NOT ({dropped} AND g > 100))
                SELECT count(*) FROM odd JOIN a USING (k) JOIN names USING (g)
                UNION ALL SELECT sum(k + g) FROM a"""
            )


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
def test_the_side_that_turns_out_small_is_built(pair, kind):
    pair.table("a", "SELECT nullif(i * 7919 % 400000, 7) AS k, i FROM range(1500000) r(i)")
    pair.table("b", "SELECT nullif(i * 13 % 300000, 13) AS k, -i AS v FROM range(280000) r(i)")
    configure(pair.head, broadcast_bytes=0, stage_tasks=2)
    small = "(FROM a WHERE hash(i) % 100 = 0) AS a"
    sql = f"SELECT count(*), sum(hash(COLUMNS(*))) FROM {small} {kind} JOIN b ON a.k = b.k"
    built = []
    for features in ("key_filters", "key_filters,swap_builds"):
        configure(pair.head, disabled_features=features)
        pair.same(sql)
        reads = re.findall(r"SCOTER_READ \d+ +([\d,]+) rows", analyzed(pair.head, sql, None))
        built.append(int(reads[-1].replace(",", "")))
    assert built[0] < 20_000 < built[1]
