"""Windows whose partitions lie in several tasks give what they give in one."""

import pytest

from harness import processes
from harness.pair import explain, tasks
from harness.processes import configure

BY_ROWS = [
    "row_number() OVER w",
    "ntile(7) OVER w, ntile(100000) OVER w",
    "lag(v) OVER w, lead(s, 3, 'none') OVER w, lag([v], -2, [i::INT]) OVER w, lag(i, 0) OVER w",
    "sum(v) OVER (w ROWS BETWEEN 2 PRECEDING AND 4 FOLLOWING)",
    "list(v) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)",
    "median(v) OVER (w ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING EXCLUDE CURRENT ROW)",
    "nth_value(v, 2 IGNORE NULLS) OVER (w ROWS BETWEEN 1 FOLLOWING AND 4 FOLLOWING)",
    "sum(price) OVER (w ROWS UNBOUNDED PRECEDING), count(*) OVER (w ROWS UNBOUNDED PRECEDING)",
    "avg(price) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
    "any_value(nullif(i > 9000, false)) OVER (w ROWS UNBOUNDED PRECEDING)",
    "max(s) OVER (w ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
    "last_value(gaps IGNORE NULLS) OVER (w ROWS UNBOUNDED PRECEDING)",
    "first_value(gaps IGNORE NULLS) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
    "last_value(gaps) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
]
BY_TIES = [
    "rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w",
    "sum(v) OVER w, min(price) OVER w, count(gaps) FILTER (few = 1) OVER w, stddev(v) OVER w",
    "bit_xor(i) OVER (w RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
    "first_value(day) OVER w, last_value(day) OVER w",
]
PARTITIONS = ["", "PARTITION BY most", "PARTITION BY few = 0, i >= 0"]


def same_in_ranges(t, functions, window, rows="t", ordered=False):
    sql = f"SELECT i, {functions} FROM {rows} WINDOW w AS ({window})"
    assert "Carry" in explain(t.head, sql)
    t.same(f"SELECT * FROM ({sql})" if ordered else f"{sql} ORDER BY i", ordered=True)


@pytest.mark.parametrize("partition", PARTITIONS)
@pytest.mark.parametrize("order", ["big DESC", "i"])
def test_functions_of_rows(t, largest_share, partition, order):
    same_in_ranges(t, ", ".join(BY_ROWS), f"{partition} ORDER BY {order}")
    assert largest_share() < 0.3


@pytest.mark.parametrize("partition", PARTITIONS)
def test_functions_of_ties(t, largest_share, partition):
    same_in_ranges(t, ", ".join(BY_TIES), f"{partition} ORDER BY day DESC")
    assert largest_share() < 0.3


@pytest.mark.parametrize("kept", ["i % 2500 = 3", "i = 5", "hash(i) = 1"])
def test_ranges_with_fewer_rows_than_a_frame(t, kept):
    configure(t.head, stage_tasks=9, disabled_features="whole_groups")
    for partition in ("", "PARTITION BY few"):
        rows = f"(FROM t WHERE hash(i) > 0 AND {kept})"
        same_in_ranges(t, ", ".join(BY_ROWS + BY_TIES), f"{partition} ORDER BY big", rows)


def test_rows_come_in_the_order_of_the_window(t):
    same_in_ranges(t, "rank() OVER w, lag(v) OVER w", "ORDER BY big", ordered=True)


def test_window_without_an_order_follows_the_input_and_sorts_nothing(t):
    functions = "row_number() OVER w, lag(s, 2) OVER w, sum(v) OVER (w ROWS UNBOUNDED PRECEDING)"
    same_in_ranges(t, functions, "", ordered=True)
    assert "Shuffle" not in explain(t.head, "SELECT row_number() OVER () FROM t")


def test_rows_that_tie_are_shared_out_and_agree_on_one_order(t, largest_share):
    sql = """SELECT i, row_number() OVER w AS n, lag(i) OVER w AS before
        FROM t WINDOW w AS (ORDER BY most)"""
    rows = t.head.execute(sql).fetchall()
    assert largest_share() < 0.4
    assert [n for _, n, _ in rows] == list(range(1, len(rows) + 1))
    assert [before for *_, before in rows] == [None, *(i for i, *_ in rows[:-1])]


@pytest.mark.parametrize("partition", PARTITIONS)
@pytest.mark.parametrize(
    ("order", "frame"),
    [
        ("day", "INTERVAL 7 DAYS PRECEDING AND CURRENT ROW"),
        ("day + to_hours(v) DESC", "INTERVAL 1 MONTH PRECEDING AND INTERVAL 3 DAYS FOLLOWING"),
        ("price", "9.5 PRECEDING AND 0.25 PRECEDING EXCLUDE TIES"),
        ("gaps NULLS FIRST", "few FOLLOWING AND 40 + few * i % 9000 FOLLOWING"),
        ("if(v = 3, 'nan'::DOUBLE, big / 7)", "CURRENT ROW AND 2.5 FOLLOWING EXCLUDE GROUP"),
    ],
)
def test_frames_that_reach_along_their_key(t, partition, order, frame):
    sql = f"""SELECT i, sum(v) OVER w, count(DISTINCT v) OVER w, max(s) FILTER (few = 1) OVER w
        FROM t WINDOW w AS ({partition} ORDER BY {order} RANGE BETWEEN {frame})"""
    assert "Window (partial)" in explain(t.head, sql)
    t.same(sql)


def test_moving_average_beside_other_functions(t, largest_share):
    functions = "rank() OVER w, avg(price) OVER (w RANGE 900 PRECEDING), lag(s) OVER w"
    same_in_ranges(t, functions, "ORDER BY big", ordered=True)
    assert largest_share() < 0.3
    t.same("SELECT i, sum(v) OVER (ORDER BY big RANGE 20000 PRECEDING) FROM t", ordered=True)
    t.same_error("SELECT sum(v) OVER (ORDER BY big RANGE few - 1 PRECEDING) FROM t")


def test_overlaps_with_and_without_partitions_in_one_stage(t):
    configure(t.head, stage_tasks=0, min_task_bytes=1000)
    each = "SELECT sum(v) OVER ({} ORDER BY big RANGE 50 PRECEDING) AS n FROM t"
    t.same(f"SELECT sum(n) FROM ({each.format('')} UNION ALL {each.format('PARTITION BY most')})")


def test_several_orders(t):
    functions = """rank() OVER w, row_number() OVER (ORDER BY big), sum(v) OVER (),
        count(*) OVER (PARTITION BY few)"""
    same_in_ranges(t, functions, "ORDER BY s COLLATE NOCASE")


def test_totals_keep_the_order_of_the_input(t, largest_share):
    sql = "SELECT i, price / sum(price) OVER (), count(DISTINCT v) OVER (), max(s) OVER () FROM t"
    t.same(sql, ordered=True)
    assert largest_share() < 0.3


def test_even_partitions_are_only_shuffled(t):
    sql = "SELECT i, rank() OVER (PARTITION BY {} ORDER BY v) FROM t"
    t.same(sql.format("day"))
    assert len(tasks(t.head)) == 2
    t.same(sql.format("most"))
    assert len(tasks(t.head)) > 2


def test_partition_whose_key_is_longer_than_a_bound(t):
    configure(t.head, disabled_features="whole_groups")
    window = "PARTITION BY repeat('x', 1019 + i % 7) ORDER BY big"
    same_in_ranges(t, "row_number() OVER w", window, "(FROM t WHERE i % 10 = 0)")


@pytest.mark.parametrize(
    "function",
    [
        "lag(v, few) OVER w",
        "any_value(gaps) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "first_value(i) OVER (ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "count(*) FILTER (random() < 2) OVER (w ROWS 3 PRECEDING)",
        "count(DISTINCT v) OVER w",
        "lag(gaps IGNORE NULLS) OVER w",
        "sum(v) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING)",
    ],
)
def test_function_that_needs_all_rows_gets_them(t, function):
    sql = f"SELECT i, {function} FROM t WINDOW w AS (ORDER BY big)"
    assert "Carry" not in explain(t.head, sql)
    t.same(sql, ordered=True)


def test_threads_wait_for_an_input_that_brought_no_rows(pair):
    pair.table("u", "FROM range(90) AS r(i)")
    rows = "SELECT a.i FROM u AS a LEFT JOIN (FROM u UNION ALL FROM u) AS b ON a.i = b.i + 100"
    sql = f"SELECT sum(i + n) FROM (SELECT i, row_number() OVER () AS n FROM ({rows}))"
    with processes.worker("--threads", 8) as worker, processes.head([worker]) as head:
        head.execute(f"CREATE VIEW u AS FROM '{pair.folder}/u/*.parquet'")
        configure(head, stage_tasks=30, broadcast_bytes=0)
        for _ in range(30):  # a race
            assert head.execute(sql).fetchall() == [(90 * 90,)]
        assert tasks(head)
