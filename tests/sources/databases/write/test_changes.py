"""A change to a source leaves what it would leave in DuckDB, wherever its rows are computed."""

import duckdb
import pytest

from harness import processes
from harness.servers import KINDS
from harness.source_tables import listed

pytestmark = pytest.mark.parametrize("kind", KINDS)

TABLES = """
CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT DEFAULT 7, s VARCHAR(20));
CREATE TABLE bare (id BIGINT, n BIGINT, s VARCHAR(20));
CREATE TABLE u (k BIGINT, v BIGINT);
INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'A'), (3, NULL, 'a '), (4, 40, NULL);
INSERT INTO bare VALUES (1, 10, 'a'), (1, 10, 'a'), (2, 20, 'A'), (3, NULL, NULL);
INSERT INTO u VALUES (1, 100), (1, 100), (3, 300), (9, 900);
"""
INSIDE = [
    "INSERT INTO db.t SELECT id + 10, n * 2, s FROM db.t",
    "INSERT INTO db.t (s, id) SELECT s, id + 10 FROM db.t WHERE s = 'a'",
    "INSERT INTO db.u SELECT id, sum(v) FROM db.t JOIN db.u ON k = id GROUP BY id",
    "INSERT INTO db.u BY NAME SELECT id AS v FROM db.t ORDER BY id DESC LIMIT 2",
    "WITH w AS (FROM db.u WHERE k > 1) INSERT INTO db.u FROM w",
    "UPDATE db.t SET n = n + 1 WHERE s = 'a'",
    "UPDATE db.t SET n = n",
    "UPDATE db.t SET n = DEFAULT, s = DEFAULT WHERE id > 2",
    "UPDATE db.t SET id = id + 100, n = id",
    "UPDATE db.bare SET id = n, n = id",
    "UPDATE db.t SET n = v FROM db.u WHERE k = id",
    "DELETE FROM db.t WHERE s = 'A'",
    "DELETE FROM db.t USING db.u WHERE k = id",
    "DELETE FROM db.bare WHERE id IN (SELECT id FROM db.t WHERE n = 10)",
    "TRUNCATE db.bare",
    "CREATE OR REPLACE TABLE db.u AS SELECT k, sum(v) AS v FROM db.u GROUP BY k",
]
BY_ROWS = [
    "INSERT INTO db.t VALUES (5, 50, 'it''s \\ \"é😀\",' || chr(10) || chr(9)), (6, NULL, 'NULL')",
    "INSERT INTO db.t VALUES (5, DEFAULT, ''), (6, DEFAULT, '\\N')",
    "INSERT INTO db.t (id) VALUES ('5')",
    "INSERT INTO db.u DEFAULT VALUES",
    "INSERT INTO db.bare SELECT i, i / 2, i || ',''\\' || chr(10) FROM range(5000) AS r(i)",
    "INSERT INTO db.bare SELECT i, NULL, if(i % 2, 'NULL', '\\N') FROM range(200) AS r(i)",
    "INSERT INTO db.t SELECT id + 10, n, upper(s) FROM db.t",
    "INSERT INTO db.u FROM own",
    "UPDATE db.t SET s = upper(s) || 'x', id = id + 10",
    "UPDATE db.bare SET s = reverse(s || 'x') WHERE id < 3",
    "UPDATE db.t SET n = v, s = DEFAULT FROM own WHERE k = id",
    "UPDATE db.t SET n = 1 WHERE false",
    "WITH w AS MATERIALIZED (FROM own) DELETE FROM db.t WHERE id IN (SELECT k FROM w)",
    "DELETE FROM db.bare WHERE upper(s) = 'A'",
    "DELETE FROM db.bare USING own WHERE k = id",
    "DELETE FROM db.bare WHERE id < (SELECT max(k) - 1 FROM own)",
    "CREATE OR REPLACE TABLE db.u AS SELECT k, v, md5(k::TEXT) AS h FROM db.u",
    "CREATE TABLE IF NOT EXISTS db.u AS SELECT 1",
]


@pytest.fixture
def twin(head, attach, kind):
    attach(kind, TABLES)
    with processes.plain() as plain:
        plain.execute(f"ATTACH ':memory:' AS db; USE db; {TABLES} USE memory")
        for side in (head, plain):
            side.execute("CREATE TABLE own AS FROM (VALUES (1, 5), (1, 5), (3, 6)) AS v(k, v)")
        yield plain


def contents(side):
    return [side.execute(f"FROM db.{name} ORDER BY ALL").fetchall() for name in ("t", "bare", "u")]


def sent(head):
    return head.execute("SELECT count(*), sum(rows) FROM scoter_remote_queries()").fetchone()


@pytest.mark.parametrize("how", ["", "SET scoter_disabled_rules = 'push_down'"])
def test_same_rows_and_counts_as_duckdb(head, twin, how):
    head.execute(how or "SELECT 1")
    for sql in INSIDE + BY_ROWS:
        for side in (head, twin):
            side.execute("BEGIN")
        counts = [side.execute(sql).fetchall() for side in (head, twin)]
        # DuckDB counts a row that an UPDATE matches twice as two.
        assert counts[0] == ([(2,)] if "n = v" in sql else counts[1]), sql
        if sql in INSIDE and not how:
            assert sent(head) == (1, 0), sql
        assert contents(head) == contents(twin), sql
        for side in (head, twin):
            side.execute("ROLLBACK")
        assert contents(head) == contents(twin), sql


@pytest.mark.parametrize("how", ["SELECT 1", "PRAGMA disable_optimizer"])
def test_each_statement_commits(head, twin, how):
    head.execute(how)
    for sql in [*INSIDE[1:3], *INSIDE[5:7], *INSIDE[-3:], BY_ROWS[0], *BY_ROWS[9:11]]:
        for side in (head, twin):
            side.execute(sql)
        assert contents(head.cursor()) == contents(twin), sql


def test_parameters_files_and_explain(head, twin, tmp_path):
    (tmp_path / "u.csv").write_text("k;v\n11;12\n")
    for side in (head, twin):
        side.executemany("INSERT INTO db.t VALUES (?, ?, ?)", [(7, 1, "x"), (8, None, "y")])
        side.execute("PREPARE p AS UPDATE db.t SET n = $1 WHERE id = $2; EXECUTE p(5, 7)")
        side.execute(f"EXECUTE p(6, 8); COPY db.u FROM '{tmp_path}/u.csv'")
        side.execute("EXPLAIN ANALYZE DELETE FROM db.bare WHERE id = 1")
    plan = head.execute("EXPLAIN DELETE FROM db.t WHERE id = 1").fetchone()[1]
    assert "wholly in the source:\nDELETE" in plan
    assert "bulk path" in head.execute(f"EXPLAIN {BY_ROWS[6]}").fetchone()[1]
    head.execute("EXPLAIN CREATE TABLE db.never AS FROM own")
    assert contents(head) == contents(twin)
    assert listed(head) == ["bare", "t", "u"]


def test_tables_are_made_and_dropped(head, attach, kind):
    attach(kind, "")
    head.execute("CREATE SCHEMA IF NOT EXISTS db.main")
    head.execute("""CREATE TABLE db."Od d" (id INT PRIMARY KEY, "it's" TEXT NOT NULL DEFAULT 'a''b',
        n INT DEFAULT -3, day DATE DEFAULT DATE '2024-02-29', UNIQUE ("it's", n))""")
    head.execute(
        """INSERT INTO db."od d" (id) VALUES (1); CREATE TABLE IF NOT EXISTS db."OD D" (x INT)"""
    )
    assert head.execute('SELECT COLUMNS(*)::TEXT FROM db."od d"').fetchall() == [
        ("1", "a'b", "-3", "2024-02-29")
    ]
    for row in ("(1, 'x', 1, NULL)", "(2, NULL, 1, NULL)", "(2, 'a''b', -3, NULL)"):
        with pytest.raises(duckdb.ConstraintException):
            head.execute(f'INSERT INTO db."od d" VALUES {row}')
    for sql in ("(x INT)", "AS SELECT 1"):
        with pytest.raises(duckdb.CatalogException, match="already exists"):
            head.execute(f'CREATE TABLE db."od d" {sql}')
    head.execute("""CREATE OR REPLACE TABLE db."od d" (x INT); DROP TABLE IF EXISTS db.absent""")
    assert head.execute('FROM db."od d"').fetchall() == []
    head.execute('DROP TABLE db."OD D"')
    assert listed(head) == []


def test_what_no_source_takes_is_refused(head, twin):
    for sql, cause in [
        ("INSERT INTO db.u VALUES (1, 1) RETURNING k", "scoter_query"),
        ("DELETE FROM db.u RETURNING k", "scoter_query"),
        ("MERGE INTO db.t USING own ON id = k WHEN MATCHED THEN DELETE", "scoter_query"),
        ("INSERT INTO db.t (id) VALUES (1) ON CONFLICT DO NOTHING", "ON CONFLICT.*scoter_query"),
        ("INSERT OR REPLACE INTO db.main.t (id) VALUES (1)", "ON CONFLICT.*scoter_query"),
        ("CREATE TABLE db.c (x DOUBLE DEFAULT 'inf')", 'default of "x"'),
        ("CREATE VIEW db.v AS SELECT 1", "scoter_query"),
        ("CREATE INDEX i ON db.t (id)", "scoter_query"),
        ("CREATE SCHEMA db.s", "scoter_query"),
        ("ALTER TABLE db.t ADD m INT", "scoter_query"),
        ("CREATE TABLE db.c (i INT CHECK (i > 0))", "CHECK"),
        ("CREATE TABLE db.c (at_ TIMESTAMP DEFAULT now())", '"at_"'),
        ("CREATE TABLE db.c AS SELECT {'a': 1} AS nested", '"nested"'),
        ("INSERT INTO db.t VALUES (5, DEFAULT, ''), (6, 1, '')", 'default of "n"'),
    ]:
        with pytest.raises(duckdb.Error, match=cause):
            head.execute(sql)
    assert contents(head) == contents(twin)


def test_read_only_forbids_it_all(head, attach, kind):
    attach(kind, TABLES, options=", READ_ONLY")
    head.execute("CREATE TABLE own (k INT, v INT)")
    before = contents(head)
    passed = ["DELETE FROM t'", "DROP TABLE t'", "SELECT 1', writes := true"]
    passed = [f"CALL scoter_query('db', '{sql})" for sql in passed]
    for sql in [*INSIDE, *BY_ROWS, *passed, "CREATE TABLE db.c (i INT)", "DROP TABLE db.t"]:
        with pytest.raises(duckdb.Error, match="read-only"):
            head.execute(sql)
    assert contents(head) == before


def test_foreign_keys_hold(head, attach, kind):
    attach(
        kind,
        f"""{TABLES} CREATE TABLE child (id BIGINT,
            FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
        INSERT INTO child VALUES (1), (2);""",
    )
    with pytest.raises(duckdb.ConstraintException):
        head.execute("INSERT INTO db.child VALUES (99)")
    with pytest.raises(duckdb.Error, match=r"foreign key|depend"):
        head.execute("CREATE OR REPLACE TABLE db.t AS SELECT 1 AS id")
    head.execute("DELETE FROM db.t WHERE id = 1")
    assert head.execute("FROM db.child").fetchall() == [(2,)]
