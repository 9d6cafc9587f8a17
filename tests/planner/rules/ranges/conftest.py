import pytest

from harness.processes import configure

ROWS = 30_000


@pytest.fixture
def t(pair):
    """`big` is in no order, `few` has three values and `most` one that takes nine rows in ten."""
    pair.table(
        "t",
        f"""SELECT i, i * 7919 % {ROWS} AS big, (hash(i) % 3)::INT AS few,
            if(hash(i, 1) % 10 > 0, 0, i % 500) AS most, nullif(hash(i, 2) % 50, 7)::INT AS v,
            if(i % 9000 < 6000, NULL, i) AS gaps,
            ((hash(i, 3) % 100000) / 100)::DECIMAL(9, 2) AS price,
            ['a', 'A', 'b', 'B', NULL, 'é'][1 + i % 6] || md5(i::TEXT)[:i % 3] AS s,
            DATE '2020-01-01' + (hash(i, 4) % 900)::INT AS day
        FROM range({ROWS}) r(i)""",
        5,
    )
    configure(pair.head, min_task_bytes=1, stage_tasks=5)
    return pair


@pytest.fixture
def largest_share(t):
    """Of the most rows that a stage took in, the most that any one task did."""
    sql = """SELECT max(most) / max(total) FROM (SELECT max(rows_in) AS most, sum(rows_in) AS total
        FROM scoter_tasks() WHERE worker <> 'head' GROUP BY stage)"""
    return lambda: t.head.execute(sql).fetchone()[0]
