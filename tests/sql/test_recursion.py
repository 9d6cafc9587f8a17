"""The steps of a recursive CTE run on workers, and read what they join to once."""

import pytest

from harness.pair import explain, tasks
from harness.processes import configure

REACHED = """WITH RECURSIVE r(node) AS (SELECT 1::BIGINT
    UNION SELECT b FROM r JOIN edges ON a = node)"""
TREE = """WITH RECURSIVE r(node, path) AS (SELECT a, [a] FROM edges WHERE a = 1 AND b = 3
    UNION ALL SELECT b, path || [b] FROM r JOIN edges ON a = node WHERE len(path) < 8)"""


@pytest.fixture(params=[0, 1 << 30], ids=["shuffled", "broadcast"])
def t(pair, request):
    """Each node has two edges, which make cycles, and some lead to NULL."""
    edges = """SELECT i // 2 AS a, nullif((i // 2 * (3 + i % 2 * 4) + i % 2) % 3000, 29) AS b
        FROM range(6000) r(i) ORDER BY hash(i)"""
    pair.table("edges", edges, 4)
    configure(pair.head, broadcast_bytes=request.param)
    return pair


def scanned(t):
    return t.head.execute("SELECT sum(rows_scanned) FROM scoter_tasks()").fetchone()[0]


def test_union_ends_on_cycles_and_scans_once(t):
    assert len(t.same(f"{REACHED} FROM r")) > 1000
    assert scanned(t) == 6000
    assert len(tasks(t.head)) > 20


def test_union_all_gives_one_step_after_the_other(t):
    t.same(f"{TREE} FROM r")
    t.same(f"{TREE} SELECT len(path) FROM r", ordered=True)


@pytest.mark.parametrize("least", [0, 1000])
@pytest.mark.parametrize(
    "sql",
    [
        f"{REACHED} SELECT count(*) FROM r JOIN (FROM edges WHERE hash(a) % 50 = 0) ON a = node",
        f"{REACHED} SELECT count(*) FROM r AS x JOIN r AS y ON x.node = y.node + 1",
        f"""{REACHED}, s(n) AS (SELECT node % 10 FROM r
            UNION SELECT b % 40 FROM s JOIN edges ON a = n) FROM s""",
        """WITH RECURSIVE r(n, steps) AS (SELECT a, 0 FROM edges WHERE a < 60
            UNION ALL SELECT if(n % 2 = 0, n // 2, 3 * n + 1), steps + 1 FROM r WHERE n > 1)
            SELECT max(steps), count(*) FROM r""",
        """WITH RECURSIVE r(node, weight, round) AS (SELECT DISTINCT a, 1::HUGEINT, 0 FROM edges
            UNION ALL SELECT b, sum(weight), max(round) + 1 FROM r JOIN edges ON a = node
            WHERE round < 4 GROUP BY b) FROM r""",
        """WITH RECURSIVE r(n) AS (SELECT a FROM edges WHERE hash(a) = 1
            UNION SELECT count(*) % 2 FROM r, edges WHERE a = n) FROM r""",
        """WITH RECURSIVE r(x, y) AS (FROM edges WHERE a < 30 AND b < 30
            UNION SELECT p.x, q.y FROM r AS p JOIN r AS q ON p.y = q.x
            WHERE q.y IN (SELECT b FROM edges) AND p.x IN (VALUES (1), (3), (7))) FROM r""",
    ],
    ids=["filtered", "twice", "chained", "deep", "grouped", "empty", "self-join"],
)
def test_same_rows(t, sql, least):
    assert "further steps" in explain(configure(t.head, min_task_bytes=least), sql)
    t.same(sql)


def test_error_in_a_late_step(t):
    t.same_error(
        f"{TREE.replace('SELECT b,', 'SELECT if(len(path) = 5, error(1::TEXT), b),')} FROM r"
    )


def test_limit_still_ends_an_endless_recursion(t):
    sql = f"{TREE.replace('len(path) < 8', 'true')} SELECT len(path) FROM r LIMIT 7"
    assert "may be all that ends" in explain(t.head, sql)
    t.same(sql, ordered=True)
