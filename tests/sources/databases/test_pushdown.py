import duckdb
import pytest

from harness.pair import explain, sent
from harness.servers import KINDS
from harness.source_tables import DIGITS, LARGE


@pytest.mark.parametrize("kind", KINDS)
def test_small_sides_keys_reach_the_large_sides_database(head, attach, kind):
    attach(kind, LARGE).analyze("large")
    attach("sqlite", DIGITS, name="other")
    for sql, expected, moved in [
        ("FROM db.large JOIN other.d ON id = i * 7", 10, (2, 20)),
        ("FROM other.d LEFT JOIN db.large ON id = i - 5", 10, (2, 15)),
        ("FROM db.large WHERE id IN (SELECT i FROM other.d WHERE hash(i) = 1)", 0, None),
        (
            "FROM db.large JOIN (SELECT unnest(['it''s', NULL, 'a\\']) AS s) USING (s)",
            10000,
            (1, 10000),
        ),
        ("FROM db.large JOIN range(0, 30000, 2) ON id = range", 15000, (1, 29999)),
        ("FROM db.large LEFT JOIN other.d ON id = i", 100000, (2, 100010)),
        ("FROM db.large ANTI JOIN other.d ON id = i", 99990, (2, 100010)),
    ]:
        assert head.execute(f"SELECT count(*) {sql}").fetchone() == (expected,), sql
        assert sent(head) == moved if moved else sent(head)[1] <= 10, sql


def test_join_that_multiplies_rows_stays_local(head, attach):
    attach("postgres", f"{LARGE} CREATE TABLE few AS SELECT * FROM large WHERE id < 2000; ANALYZE;")
    join = "FROM db.few AS x JOIN db.few AS y USING (g)"
    assert len(head.execute(f"SELECT x.id, y.id {join}").fetchall()) == 400_000
    assert sent(head) == (2, 4000)
    assert "not pushed: it would multiply the rows" in explain(head, f"SELECT x.id, y.id {join}")
    assert head.execute(f"SELECT count(*) {join}").fetchone() == (400_000,)
    assert sent(head) == (1, 1)


def test_attachments_are_one_source_only_with_the_same_login(head, attach):
    database = attach("postgres", DIGITS)
    head.execute(database.attach("same"))
    other = database.attach("other").replace("user=", "options=-cwork_mem=9MB user=")
    head.execute(other)
    for name, statements in [("same", 1), ("other", 2)]:
        assert len(head.execute(f"FROM db.d UNION ALL FROM {name}.d").fetchall()) == 20
        assert sent(head) == (statements, 20)


def test_union_past_the_sources_limit_is_split(head, attach):
    attach("sqlite", DIGITS)
    branches = [f"SELECT i + {n} FROM db.d" for n in range(600)]
    sql = " UNION ALL ".join([*branches[:300], "SELECT 1", *branches[300:]])
    assert len(head.execute(sql).fetchall()) == 6001
    assert sent(head) == (2, 6000)


@pytest.mark.parametrize("workers", ["", "2"])
def test_rejected_statement_falls_back_and_is_logged(head, attach, workers):
    # This server can neither add nor compare these numbers.
    attach(
        "postgres",
        f"""{DIGITS}
        DELETE FROM pg_aggregate WHERE aggfnoid = 'sum(int8)'::regprocedure;
        UPDATE pg_operator SET oprname = '%%' WHERE oprname = '%';""",
    )
    head.execute(
        f"""SET scoter_workers = '{workers}';
        CALL enable_logging(level = 'warning', storage = 'memory')"""
    )
    assert head.execute("SELECT sum(i) FROM db.d WHERE i > 6").fetchone() == (24,)
    assert sent(head) == (1, 3)
    assert sorted(head.execute("FROM db.d WHERE i % 4 = 0").fetchall()) == [(0,), (4,), (8,)]
    assert sent(head)[1] == 10
    (message,) = head.execute(
        "SELECT min(message) FROM duckdb_logs WHERE message LIKE '%sum(%'"
    ).fetchone()
    assert 'Source "db"' in message
    assert "Trying a simpler statement" in message


@pytest.mark.parametrize("workers", ["", "2"])
def test_rejected_statement_with_a_long_list_falls_back(head, attach, workers):
    attach(
        "postgres",
        """CREATE TABLE t AS SELECT i * 1000 AS i, i % 10 AS g FROM generate_series(1, 999) i;
        DELETE FROM pg_aggregate WHERE aggfnoid = 'sum(int4)'::regprocedure; ANALYZE;""",
    )
    head.execute(f"SET scoter_workers = '{workers}'")
    odd = "FROM db.t WHERE g IN (1, 3, 5, 7, 9, 11, 20)"
    assert head.execute(f"SELECT sum(g) {odd}").fetchone() == (2500,)
    with pytest.raises(duckdb.OutOfRangeException):
        head.execute(f"SELECT sum(i * i) {odd}").fetchall()


def test_recursion_reads_a_source_in_each_step(head, attach):
    attach("sqlite", DIGITS)
    sql = """WITH RECURSIVE r(n) AS
        (SELECT 0::BIGINT UNION SELECT i + 2 FROM r JOIN db.d ON i = n) FROM r"""
    assert sorted(head.execute(sql).fetchall()) == [(n,) for n in range(0, 11, 2)]
