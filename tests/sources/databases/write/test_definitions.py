"""Keys, defaults, computed columns and triggers of a source's table, as a change meets them."""

import duckdb
import pytest

from harness.servers import KINDS

MYSQL = ["mysql", "mariadb"]


@pytest.mark.parametrize("key", ["PRIMARY KEY", "UNIQUE"])
@pytest.mark.parametrize("kind", KINDS)
def test_delete_finds_its_rows_before_a_foreign_key_changes_them(head, attach, kind, key):
    attach(
        kind,
        f"""CREATE TABLE t (k BIGINT {key}, p BIGINT,
            FOREIGN KEY (p) REFERENCES t (k) ON DELETE SET NULL);
        INSERT INTO t VALUES (1, NULL), (2, 1), (3, 2), (4, 3);""",
    )
    for condition, left in [
        ("WHERE p IS NULL", [(2, None), (3, 2), (4, 3)]),
        ("WHERE p IS NOT NULL", [(1, None)]),
        ("USING range(5) AS r(i) WHERE k = i", []),
        ("WHERE k IN (SELECT p FROM db.t)", [(4, None)]),
    ]:
        head.execute("BEGIN")
        assert head.execute(f"DELETE FROM db.t {condition}").fetchone() == (4 - len(left),)
        assert head.execute("FROM db.t ORDER BY k").fetchall() == left, condition
        head.execute("ROLLBACK")


@pytest.mark.parametrize("kind", KINDS)
def test_defaults_of_a_new_table_stay_as_given(head, attach, kind):
    texts = ["é😀", "C:\\new", "it's", "NULL", "", "a\nb"]
    columns = [
        f"c{i} TEXT DEFAULT '{text.replace(chr(39), 2 * chr(39))}'" for i, text in enumerate(texts)
    ]
    attach(kind, "")
    head.execute(f"CREATE TABLE db.t (id INT PRIMARY KEY DEFAULT 42, {', '.join(columns)})")
    head.execute("INSERT INTO db.t DEFAULT VALUES")
    assert head.execute("FROM db.t").fetchall() == [(42, *texts)]
    head.execute(f"UPDATE db.t SET {', '.join(f'c{i} = DEFAULT' for i in range(len(texts)))}")
    assert head.execute("FROM db.t").fetchall() == [(42, *texts)]
    with pytest.raises(duckdb.ConstraintException, match="id"):
        head.execute("INSERT INTO db.t (id) VALUES (NULL)")


def test_sqlite_takes_a_name_as_a_default_for_text(head, attach):
    attach(
        "sqlite",
        """CREATE TABLE t (active TEXT, a TEXT DEFAULT "active", b TEXT DEFAULT pending,
            c TEXT DEFAULT [it's], d INT DEFAULT true, e INT DEFAULT (1 + 2));
        INSERT INTO t VALUES ('yes', '', '', '', 0, 0)""",
    )
    head.execute(f"UPDATE db.t SET {', '.join(f'{name} = DEFAULT' for name in 'abcde')}")
    assert head.execute("FROM db.t").fetchall() == [("yes", "active", "pending", "it's", 1, 3)]


@pytest.mark.parametrize("kind", KINDS)
def test_computed_column_takes_only_its_default(head, attach, kind):
    attach(kind, "CREATE TABLE t (i BIGINT, g BIGINT GENERATED ALWAYS AS (i * 2) STORED)")
    head.execute("INSERT INTO db.t VALUES (1, DEFAULT); UPDATE db.t SET i = sqrt(i) + 1")
    for sql in ("INSERT INTO db.t SELECT i, i FROM range(300) AS r(i)", "UPDATE db.t SET g = 1"):
        with pytest.raises(duckdb.BinderException, match='"g" can\'t be written'):
            head.execute(sql)
    assert head.execute("FROM db.t").fetchall() == [(2, 4)]


@pytest.mark.parametrize(
    ("kind", "script"),
    [
        ("sqlite", "CREATE TABLE t (i INT UNIQUE ON CONFLICT IGNORE); INSERT INTO t VALUES (0)"),
        (
            "postgres",
            """CREATE TABLE t (i int);
            CREATE FUNCTION skip() RETURNS trigger AS 'BEGIN RETURN NULL; END' LANGUAGE plpgsql;
            CREATE TRIGGER s BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.i = 0)
                EXECUTE FUNCTION skip()""",
        ),
    ],
)
def test_row_that_the_source_skips_is_not_counted(head, attach, kind, script):
    attach(kind, script)
    assert head.execute("INSERT INTO db.t FROM range(3)").fetchone() == (2,)


@pytest.mark.parametrize("kind", MYSQL)
def test_new_table_of_mysql_has_its_key_and_its_names(head, attach, kind):
    attach(kind, "")
    head.execute("BEGIN; CREATE TABLE db.t (k INT PRIMARY KEY); INSERT INTO db.t FROM range(3)")
    assert head.execute("DELETE FROM db.t WHERE random() + k >= 1").fetchone() == (2,)
    with pytest.raises(duckdb.BinderException, match="letters of the name"):
        head.execute('CREATE TABLE db.u AS SELECT 1 AS "😀"')


@pytest.mark.parametrize("theirs", ["INSERT INTO t VALUES ('a')", "UPDATE t SET s = 'a'"])
@pytest.mark.parametrize("kind", MYSQL)
def test_equal_row_that_came_later_is_not_deleted(head, attach, kind, theirs):
    database = attach(kind, "CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('a'), ('b')")
    assert head.execute("BEGIN; FROM db.t").fetchall() == [("a",), ("b",)]
    database.run(theirs)
    with pytest.raises(duckdb.TransactionException, match="again"):
        head.execute("DELETE FROM db.t WHERE upper(s) < 'Z'")
