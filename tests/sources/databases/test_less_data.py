"""Conditions, aggregates and keys that reach a source, and the indexes that it can use for them."""

import datetime
import re
import sqlite3
from contextlib import closing

import pytest

from harness.answers import ask, difference
from harness.pair import explain, sent
from harness.processes import configure
from harness.servers import ABILITIES, KINDS, kinds_with
from harness.source_tables import filled

ROWS = 5000
START = datetime.datetime(2024, 1, 1)
NO_PUSHDOWN = "push_down, push_into_unions, regroup_unions, send_join_keys"


def events(kind, time="TIMESTAMP"):
    """An hour apart, with an index on each column but `g`."""
    is_mysql = "unsigned" in ABILITIES[kind]
    key, text = ("BIGINT UNSIGNED", "CHARSET latin1") if is_mysql else ("INTEGER", "")
    time = {"TIMESTAMP": "DATETIME", "TIMESTAMPTZ": "TIMESTAMP"}[time] if is_mysql else time
    rows = [
        (n, n, f"user {n}", str(START + datetime.timedelta(hours=n)), n % 9) for n in range(ROWS)
    ]
    indexes = "".join(f"CREATE INDEX by_{c} ON t ({c});" for c in ("parent", "name", "made"))
    return f"""CREATE TABLE t (id {key} PRIMARY KEY, parent {key}, name VARCHAR(20) {text},
        made {time}, g INTEGER); {filled("t", rows)} {indexes}"""


def rows_sent(head, sql):
    """For a query that gives what it does without pushdown."""
    expected = ask(configure(head, disabled_rules=NO_PUSHDOWN), sql)
    assert expected.rows, (sql, expected.error)
    assert difference(expected, ask(configure(head, disabled_rules=""), sql), False) is None, sql
    return sent(head)[1]


def scans_a_table(head, database):
    """Whether the source's plans for the last query read all rows of a table or an index."""
    statements = head.execute("SELECT sql FROM scoter_remote_queries()").fetchall()
    return any(
        re.search(r"Seq Scan|\tt\t(NULL\t)?(ALL|index)\t|SCAN t\b", plan_of(database, sql))
        for (sql,) in statements
    )


def plan_of(database, sql):
    if database.kind != "sqlite":
        return database.run(f"EXPLAIN {'FORMAT=TRADITIONAL' * (database.kind == 'mysql')} {sql}")
    with closing(sqlite3.connect(database.name)) as file:
        for name in ("only_integer", "only_text", "as_micros"):
            file.create_function(name, 2, max, deterministic=True)
        return str(file.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())


@pytest.mark.parametrize("kind", KINDS)
def test_value_of_a_subquery_reaches_the_source(head, attach, kind):
    attach(kind, events(kind)).analyze("t")
    head.execute(f"CREATE TABLE old AS FROM db.t WHERE id < {ROWS - 10}")
    for condition, most in [
        ("id > (SELECT max(id) FROM old)", 10),
        ("(SELECT max(made) FROM old) <= made", 11),
        ("id > (SELECT coalesce(max(id), -1) FROM old)", 10),
        ("id = (SELECT max(id) FROM old)", 1),
        ("id BETWEEN (SELECT max(id) - 9 FROM old) AND (SELECT max(id) FROM old)", 10),
        ("made::DATE >= (SELECT max(made)::DATE FROM old)", 48),
    ]:
        assert rows_sent(head, f"FROM db.t WHERE {condition}") <= most, condition
    assert (
        head.execute("FROM db.t WHERE id > (SELECT max(id) FROM old WHERE g > 9)").fetchall() == []
    )
    assert sent(head)[1] == 0


@pytest.mark.parametrize(
    ("kind", "time"),
    [(kind, "TIMESTAMP") for kind in KINDS]
    + [(k, "TIMESTAMPTZ") for k in kinds_with("time zones")],
)
def test_date_of_a_timestamp_reaches_the_source(head, attach, kind, time):
    database = attach(kind, events(kind, time))
    database.analyze("t")
    head.execute("SET TimeZone = 'America/New_York'")
    for condition, most in [
        ("= '2024-03-10'", 72),
        ("> '2024-07-25'", 96),
        ("<= '2024-01-01'", 72),
        ("BETWEEN '2024-03-09' AND '2024-03-11'", 120),
        ("IN ('2024-03-09', '2024-03-11')", 120),
    ]:
        assert rows_sent(head, f"SELECT id FROM db.t WHERE made::DATE {condition}") <= most
        assert "date index" not in ABILITIES[kind] or not scans_a_table(head, database), condition


@pytest.mark.parametrize("kind", KINDS)
def test_work_over_a_union_reaches_each_source(head, attach, kind):
    attach(kind, events(kind) + "CREATE TABLE u AS SELECT * FROM t;").analyze("t", "u")
    attach("sqlite", events("sqlite"), name="other")
    head.execute(
        """CREATE VIEW everything AS FROM db.t UNION ALL FROM other.t UNION ALL FROM db.u;
        CREATE TABLE wanted AS SELECT unnest([5, 4000])::BIGINT AS id"""
    )
    for sql in [
        "SELECT count(*) FROM everything",
        "SELECT g, sum(parent), min(name), count(name), avg(g) FROM everything GROUP BY g",
        "SELECT DISTINCT g FROM everything",
        "SELECT id FROM everything ORDER BY id DESC LIMIT 3 OFFSET 3",
        "SELECT sum(g) FROM everything JOIN wanted USING (id)",
    ]:
        assert rows_sent(head, sql) < 30, sql


@pytest.mark.parametrize("kind", KINDS)
def test_lookups_and_joins_use_indexes(head, attach, kind):
    database = attach(kind, events(kind))
    database.analyze("t")
    for sql in [
        "SELECT g FROM db.t WHERE name = 'user 7'",
        "SELECT g FROM db.t WHERE name IN ('user 7', 'üser 8')",
        "SELECT g FROM db.t WHERE id = 7 OR parent = 7",
        "SELECT b.g FROM db.t AS a JOIN db.t AS b ON b.id = a.parent WHERE a.id = 7",
        "SELECT b.g FROM db.t AS a LEFT JOIN db.t AS b USING (name) WHERE a.id = 7",
        "SELECT g FROM db.t AS a WHERE id = 7 AND EXISTS (FROM db.t AS b WHERE b.name = a.name)",
    ]:
        assert rows_sent(head, sql) <= 2, sql
        assert not scans_a_table(head, database), sql
    assert rows_sent(head, "SELECT name FROM db.t WHERE g = 0") > 0
    assert scans_a_table(head, database)


@pytest.mark.parametrize("kind", KINDS)
def test_join_that_would_be_quadratic_stays_here(head, attach, kind):
    attach(kind, events(kind) + "CREATE TABLE u AS SELECT * FROM t;").analyze("t", "u")
    join = "SELECT count(*) FROM db.u AS a JOIN db.u AS b ON "
    assert "every pair of rows" in explain(head, join + "a.id < b.parent")
    is_pushed = rows_sent(head, join + "a.name = b.name") == 1
    assert is_pushed == ("hash joins" in ABILITIES[kind])
