import duckdb
import pytest

from harness.pair import sent
from harness.servers import KINDS

TABLE = "CREATE TABLE t (id BIGINT NOT NULL, s TEXT); INSERT INTO t VALUES (1, 'x');"


@pytest.mark.parametrize("kind", KINDS)
def test_tables_and_views_are_listed_and_described(head, attach, kind):
    database = attach(kind, f"{TABLE} CREATE VIEW v AS SELECT s FROM t;")
    schema = {"postgres": "public", "sqlite": "main"}.get(kind, database.name)
    listed = head.execute(
        "SELECT name, column_names FROM (SHOW ALL TABLES) WHERE schema = ?", [schema]
    )
    assert listed.fetchall() == [("t", ["id", "s"]), ("v", ["s"])]
    described = [row[:3] for row in head.execute("DESCRIBE db.t").fetchall()]
    assert described == [("id", "BIGINT", "NO"), ("s", "VARCHAR", "YES")]
    for name in ("db.V", f"db.{schema}.v", "db.main.v"):
        assert head.execute(f"FROM {name}").fetchall() == [("x",)]
    assert head.execute("USE db; SELECT upper(s) FROM t").fetchall() == [("X",)]
    assert head.execute("SHOW TABLES").fetchall() == [("t",), ("v",)]
    for name in ("db.absent", "db.absent.t"):
        with pytest.raises(duckdb.CatalogException, match="absent"):
            head.execute(f"FROM {name}")


def test_tables_of_one_shape_are_listed_apart(head, attach):
    names = ["public.t", "public.u", "s.t"]
    attach("postgres", "CREATE SCHEMA s;" + "".join(f"CREATE TABLE {n} (x int);" for n in names))
    listed = head.execute("SELECT schema || '.' || name, column_names FROM (SHOW ALL TABLES)")
    assert listed.fetchall() == [(name, ["x"]) for name in names]


def test_schemas_and_names_that_differ_in_case(head, attach):
    attach(
        "postgres",
        """CREATE SCHEMA "it's"; CREATE TABLE "it's"."Ab" AS SELECT 1 AS x, 2 AS "X";
        CREATE TABLE "it's"."aB" AS SELECT 3 AS x;""",
    )
    assert head.execute("""FROM db."IT'S"."Ab" """).fetchall() == [(1, 2)]
    assert head.execute("""FROM db."it's"."aB" """).fetchall() == [(3,)]
    with pytest.raises(duckdb.CatalogException, match="exact case"):
        head.execute("""FROM db."it's".ab""")


@pytest.mark.parametrize("kind", KINDS)
def test_changed_schema_is_noticed(head, attach, kind):
    database = attach(kind, TABLE)
    head.execute("PREPARE q AS FROM db.t")
    assert head.execute("EXECUTE q").fetchall() == [(1, "x")]
    database.run("ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD n BIGINT DEFAULT 5;")
    assert head.execute("FROM db.t").fetchall() == head.execute("EXECUTE q").fetchall() == [(1, 5)]
    database.run("DROP TABLE t;")
    with pytest.raises(duckdb.CatalogException):
        head.execute("FROM db.t")


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_of_the_head_changes_by_a_source(head, attach, kind):
    attach(kind, TABLE)
    with pytest.raises(duckdb.BinderException, match="no rowid"):
        head.execute("SELECT rowid FROM db.t")
    head.execute(
        "CREATE TABLE own AS FROM db.t; UPDATE own SET s = 'z' FROM db.t WHERE own.id = t.id"
    )
    assert head.execute("FROM db.t UNION ALL FROM own").fetchall() == [(1, "x"), (1, "z")]


def test_source_is_read_without_the_optimizer(head, attach):
    attach("sqlite", TABLE)
    assert head.execute("PRAGMA disable_optimizer; FROM db.t").fetchall() == [(1, "x")]
    assert sent(head) == (1, 1)


def test_duckdbs_own_names_stay_free(head):
    types = {name for (name,) in head.execute("SELECT type FROM duckdb_secret_types()").fetchall()}
    assert {"scoter_postgres", "scoter_mysql"} <= types
    assert not {"postgres", "mysql"} & types
    with pytest.raises(duckdb.Error, match="sqlite_scanner"):
        head.execute("ATTACH 'absent.db' AS db (TYPE sqlite)")
