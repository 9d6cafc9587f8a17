"""scoter_query gives a source a statement in its own SQL."""

import datetime
from decimal import Decimal

import duckdb
import pytest

import scoter
from harness.servers import KINDS

TABLE = "CREATE TABLE t (id BIGINT, day DATE); INSERT INTO t VALUES (1, '2024-02-29'), (2, NULL);"


def passed(head, sql, more=""):
    return head.execute(f"FROM scoter_query('db', ?{more})", [sql]).fetchall()


@pytest.mark.parametrize("kind", KINDS)
def test_query_gives_typed_rows_in_its_order(head, attach, kind):
    attach(kind, TABLE, options=", READ_ONLY")
    sql = "/* why */ SELECT id, day, id * 2 AS twice, 'é' AS twice FROM t ORDER BY id DESC;"
    assert passed(head, sql) == [(2, None, 4, "é"), (1, datetime.date(2024, 2, 29), 2, "é")]
    head.execute("""CREATE TABLE own AS SELECT count(*) AS n
        FROM db.t JOIN scoter_query('db', 'SELECT id FROM t') USING (id)""")
    assert head.execute("FROM own").fetchall() == [(2,)]
    assert passed(head, "SELECT id FROM t WHERE id < 0") == []


@pytest.mark.parametrize("kind", KINDS)
def test_change_runs_once_and_with_the_transaction(head, attach, kind):
    attach(kind, TABLE)
    add = "scoter_query('db', 'INSERT INTO t (id) VALUES (3)')"
    head.execute(f"PREPARE p AS FROM {add}; DESCRIBE FROM {add}; EXPLAIN FROM {add}")
    assert head.execute(f"WITH w AS (FROM {add}) FROM w, w AS again").fetchall() == [(1, 1)]
    head.execute("BEGIN")
    assert passed(head, "DELETE FROM t") == [(3,)]
    assert head.execute("FROM db.t").fetchall() == passed(head, "SELECT * FROM t") == []
    head.execute("ROLLBACK")
    with pytest.raises(duckdb.Error, match="too late"):
        head.execute("SELECT error('too late') FROM scoter_query('db', 'DELETE FROM t')")
    passed(head, "ALTER TABLE t ADD n BIGINT DEFAULT 5")
    passed(head, "OPTIMIZE TABLE t" if kind in ("mysql", "mariadb") else "VACUUM")
    assert head.execute("SELECT sum(n) FROM db.t").fetchone() == (15,)


@pytest.mark.parametrize("kind", KINDS)
def test_bad_statement_names_the_cause(head, attach, kind):
    attach(kind, TABLE)
    for sql, cause in [
        ("SELECT * FROM absent", "absent"),
        ("SELECT 1; DELETE FROM t", "one statement|multiple commands|syntax"),
        ("-- none", "one statement"),
        (" ;/**/ Commit", "DuckDB's"),
        (None, "not NULL"),
    ]:
        with pytest.raises(duckdb.BinderException, match=cause):
            passed(head, sql)
    with pytest.raises(duckdb.BinderException, match="scoter_postgres"):
        head.execute("FROM scoter_query('memory', 'SELECT 1')")
    assert len(head.execute("FROM db.t").fetchall()) == 2


@pytest.mark.parametrize("begin", ["SELECT 1", "BEGIN"])
def test_query_changes_nothing_unless_it_says_so(head, attach, begin):
    attach("postgres", TABLE)
    sql = "WITH gone AS (DELETE FROM t WHERE id = 1 RETURNING id) SELECT * FROM gone"
    head.execute(begin)
    with pytest.raises(duckdb.IOException, match="writes := true"):
        passed(head, sql)
    head.execute("ROLLBACK; BEGIN" if begin == "BEGIN" else begin)
    assert passed(head, sql, ", writes := true") == [(1,)]
    assert passed(head, "DELETE FROM t RETURNING id") == [(2,)]


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
@pytest.mark.parametrize(
    "change", ["DELETE FROM t", "UPDATE t SET id = 7", "REPLACE t (id) SELECT 7"]
)
def test_function_changes_nothing_unless_it_says_so(head, attach, kind, change):
    function = f"CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN {change}; RETURN 1; END"
    attach(kind, f"{TABLE}\nDELIMITER $\n{function}$")
    rows = head.execute("FROM db.t").fetchall()
    head.execute("BEGIN; INSERT INTO db.t (id) VALUES (3)")
    assert passed(head, "SELECT count(DISTINCT id) FROM t GROUP BY id < 9") == [(3,)]
    with pytest.raises(duckdb.IOException, match="writes := true"):
        passed(head, "SELECT f()")
    head.execute("ROLLBACK")
    assert head.execute("FROM db.t").fetchall() == rows
    head.execute("BEGIN")
    assert passed(head, "SELECT f()", ", writes := true") == [(1,)]
    head.execute("COMMIT")
    assert head.execute("FROM db.t").fetchall() != rows


def test_values_of_postgres(head, attach):
    attach("postgres", "")
    sql = r"SELECT true, '\x00ff'::bytea, 1.0 / 4, 1.5::numeric(4, 2), '1 day'::interval, ARRAY[1]"
    quarter, day = Decimal("0.25"), datetime.timedelta(1)
    assert passed(head, sql) == [(True, b"\0\xff", quarter, Decimal("1.5"), day, "{1}")]
    assert len(passed(head, "SELECT generate_series(1, 5000)")) == 5000
    with pytest.raises(duckdb.ConversionException, match='"tiny"'):
        passed(head, "SELECT 1e-30 AS tiny")
    for way in ("TO STDOUT", "FROM STDIN"):
        passed(head, "CREATE TABLE IF NOT EXISTS t (i int)")
        with pytest.raises(duckdb.IOException, match="can't be passed"):
            passed(head, f"COPY t {way}")


def test_nothing_stays_set(head, attach):
    attach("postgres", "", options=", MAX_CONNECTIONS 1")
    for script in ("{}", "BEGIN; {}; COMMIT"):
        head.execute(script.format("CALL scoter_query('db', 'SET application_name = other')"))
        assert passed(head, "SHOW application_name") == [("scoter",)]


def test_sqlite_reaches_no_other_file(head, tmp_path):
    head.execute(f"ATTACH 'file:{tmp_path}/new.db?mode=rwc' AS db (TYPE scoter_sqlite)")
    assert passed(head, "PRAGMA journal_mode = WAL") == [("wal",)]
    for sql in (f"ATTACH '{tmp_path}/other' AS other", f"VACUUM INTO '{tmp_path}/other'"):
        with pytest.raises(duckdb.Error, match="authoriz"):
            passed(head, sql)
    assert not (tmp_path / "other").exists()


def test_frames_read_and_write(servers):
    with scoter.Session() as session:
        session.execute(servers.create("sqlite", TABLE).attach("db"))
        frame = session.sql("FROM scoter_query('db', 'SELECT id FROM t')")
        for mode in ("error", "append"):
            frame.filter("id > 1").write_table("db.u", mode=mode)
        assert session.table("db.u").to_arrow().to_pydict() == {"id": [2, 2]}
        with pytest.raises(duckdb.Error, match="only once"):
            session.sql("FROM scoter_query('db', 'DELETE FROM t')").to_arrow()


@pytest.mark.parametrize("kind", ["postgres", "sqlite", "mariadb"])
def test_change_stays_though_its_rows_are_not_read_to_the_end(head, attach, kind):
    attach(kind, TABLE)
    sql = "FROM scoter_query('db', 'INSERT INTO t (id) VALUES (3), (4) RETURNING id')"
    assert head.execute(sql).fetchone() in [(3,), (["3"],)]
    assert head.execute("SELECT count(*) FROM db.t").fetchone() == (4,)


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_rows_that_mysql_does_not_foretell(head, attach, kind):
    routines = """DELIMITER $
        CREATE PROCEDURE p() BEGIN SELECT id, day FROM t WHERE id = 2; SELECT 'é'; END$
        CREATE FUNCTION f() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END$"""
    database = attach(kind, f"{TABLE}\n{routines}")
    assert passed(head, "# why\nCALL p()") == [(["2", None],), (["é"],)]
    assert "OK" in str(passed(head, "CHECK TABLE t"))
    head.execute(f"DETACH db; {database.attach('db', ', READ_ONLY')}; BEGIN")
    for sql, part in [
        ("SHOW CREATE TABLE t", "CREATE TABLE"),
        ("EXPLAIN SELECT * FROM t", "t"),
        ("SHOW PROCESSLIST", "root"),
    ]:
        assert part in str(passed(head, sql)), sql
    with pytest.raises(duckdb.Error, match="READ ONLY"):
        passed(head, "SELECT f()")
