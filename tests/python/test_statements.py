import datetime
from decimal import Decimal

import duckdb
import pytest

import scoter
from scoter import Statement, TableName


@pytest.mark.parametrize(
    ("sql", "reads", "writes"),
    [
        ("FROM a JOIN s.b USING (k), d.s.c, A", "a s.b d.s.c", ""),
        ("SELECT (FROM a) WHERE k IN (FROM b) ORDER BY (FROM c) LIMIT (FROM d)", "a b c d", ""),
        ("WITH a AS (FROM a), b AS (FROM a, c) FROM b, main.b", "a c main.b", ""),
        ("FROM (WITH a AS (SELECT 1) FROM a), (FROM a)", "a", ""),
        ("WITH RECURSIVE r AS (FROM a UNION FROM r, b) FROM r", "a b", ""),
        (
            "FROM read_csv((FROM a)), 'f.parquet' EXCEPT VALUES ((FROM b))",
            "read_csv a f.parquet b",
            "",
        ),
        ("SELECT * REPLACE ((FROM a) AS k), sum(1) FILTER ((FROM b)) FROM c", "a b c", ""),
        ("PIVOT a ON k USING sum((FROM b))", "a b", ""),
        ("DESCRIBE a", "a", ""),
        ("SUMMARIZE FROM a", "a", ""),
        ("WITH t AS (FROM a) INSERT INTO t FROM t RETURNING (FROM b)", "a b", "t"),
        ("INSERT INTO t VALUES (1) ON CONFLICT DO UPDATE SET k = (FROM a)", "a", "t"),
        ("UPDATE t SET k = (FROM a) FROM b WHERE (FROM c)", "t a b c", "t"),
        ("DELETE FROM s.t USING a WHERE (FROM b)", "s.t a b", "s.t"),
        ("TRUNCATE t", "t", "t"),
        ("MERGE INTO t USING a ON true WHEN MATCHED THEN UPDATE SET k = (FROM b)", "t a b", "t"),
        ("COPY t FROM 'in.csv'", "in.csv", "t"),
        ("COPY t TO 'out.csv'", "t", "out.csv"),
        ("COPY (FROM a) TO 'out.csv'", "a", "out.csv"),
        ("EXPORT DATABASE 'out'", "", "out"),
        ("EXPLAIN ANALYZE CREATE TABLE t AS FROM a", "a", "t"),
        ("CREATE VIEW v AS FROM a", "a", "v"),
        ("CREATE MACRO m() AS TABLE FROM a", "a", ""),
        ("CREATE INDEX i ON t (k)", "", "t"),
        ("ALTER TABLE t ADD COLUMN k INT DEFAULT random()", "t", "t"),
        ("DROP VIEW v", "", "v"),
        ("PREPARE p AS DELETE FROM t", "t", "t"),
        ("SET VARIABLE v = (FROM a)", "a", ""),
        ("CALL f(1)", "f", ""),
        ("BEGIN", "", ""),
    ],
)
def test_tables(sql, reads, writes):
    statement = Statement.parse(sql)
    assert sorted(map(str, statement.reads)) == sorted(reads.split())
    assert sorted(map(str, statement.writes)) == sorted(writes.split())


def test_kinds_and_parameters():
    first, second = Statement.parse_script("COPY (FROM f($x)) TO 'o'; SELECT $b, $a, $b")
    assert (first.kind, first.parameters, second.parameters) == ("dml", ("x",), ("b", "a"))
    assert Statement.parse("SELECT ?, ?").parameters == ("1", "2")
    assert first.reads + first.writes == (
        TableName("f", kind="function"),
        TableName("o", kind="file"),
    )
    assert len({Statement.parse("FROM t"), Statement.parse("FROM t")}) == 1
    with pytest.raises(duckdb.ParserException):
        Statement.parse("SELEC")


def test_runs_later_with_values():
    insert = Statement.parse("INSERT INTO t VALUES (?, ?, ?, ?)")
    row = ["'); DROP TABLE t; --", datetime.date(2024, 2, 29), Decimal("1.25"), None]
    with scoter.Session() as session:
        session.execute("CREATE TABLE t (s TEXT, d DATE, n DECIMAL(9, 2), b BLOB); BEGIN")
        session.execute(insert, row)
        assert (
            list(session.sql(Statement.parse("FROM t")).to_arrow().to_pylist()[0].values()) == row
        )
        assert session.execute("SELECT $B - $a", {"a": 1, "b": 3})[0].to_pylist() == [2]
        for values in ([], [1], [*row, 1]):
            with pytest.raises(duckdb.InvalidInputException, match=r"(?i)parameter"):
                session.execute(insert, values)
        with pytest.raises(TypeError, match="list or a dict"):
            session.execute("SELECT ?", "a")
