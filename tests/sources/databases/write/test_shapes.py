"""MySQL's shapes read as WKT, yet a change never drops an SRID without a word."""

import duckdb
import pytest

import scoter

MYSQL = ["mysql", "mariadb"]
PLACES = """CREATE TABLE t (id int PRIMARY KEY, p point);
    INSERT INTO t VALUES (1, ST_GeomFromText('POINT(1 2)', 4326)),
        (2, ST_GeomFromText('POINT(0.30000000000000004 4)')), (3, NULL);
    CREATE VIEW v AS SELECT * FROM t;
    CREATE TABLE u (id int, p geometry, note text)"""
ON_THE_HEAD = "hash(id) > 0"
COPIES = [
    "SELECT * FROM db.t",
    "FROM db.v",
    f"FROM db.t WHERE {ON_THE_HEAD}",
    "FROM db.t WHERE p IS NULL OR p LIKE 'POINT%' ORDER BY p LIMIT 3",
    "SELECT id, q FROM (SELECT p AS q, id, row_number() OVER () AS n FROM db.t) WHERE n > 0",
    "SELECT i, p FROM range(1, 4) AS r(i) LEFT JOIN db.t ON id = i",
    "SELECT a.id, b.p FROM db.t AS a JOIN db.t AS b USING (id)",
    "SELECT i, p FROM range(9) AS r(i), LATERAL (SELECT p FROM db.t WHERE id = i)",
    "SELECT i, (SELECT p FROM db.t WHERE id = i) FROM range(1, 4) AS r(i)",
]
DETOURS = [
    "SELECT id, trim(p) FROM db.t",
    "SELECT id, coalesce(p, NULL || id) FROM db.t",
    "SELECT DISTINCT * FROM db.t",
    "SELECT id, any_value(p) FROM db.t GROUP BY id",
    "FROM db.t WHERE id = 1 UNION ALL FROM db.t WHERE id > 1",
    "WITH w AS (FROM db.t) SELECT id, a.p FROM w AS a JOIN w AS b USING (id)",
    "SELECT id, first_value(p) OVER (PARTITION BY id) FROM db.t",
]


def stored(database, table):
    """Each shape's bytes, which begin with its SRID."""
    return database.run(f"SELECT DISTINCT id, hex(p) FROM {table} ORDER BY id")


@pytest.mark.parametrize("kind", MYSQL)
def test_copy_keeps_the_srid(head, attach, kind):
    database = attach(kind, PLACES)
    for query in COPIES:
        head.execute(f"DELETE FROM db.u; INSERT INTO db.u (id, p) {query}")
        assert stored(database, "u") == stored(database, "t"), query
    head.execute("DELETE FROM db.u; INSERT INTO db.u SELECT id, p, p FROM db.t")
    assert stored(database, "u") == stored(database, "t")
    assert head.execute("SELECT note FROM db.u WHERE id = 1").fetchall() == [("POINT(1 2)",)]
    for condition in ("true", "hash(t.id) > 0"):
        head.execute("UPDATE db.u SET p = NULL; UPDATE db.u SET p = 'POINT(7 7)'")
        head.execute(f"UPDATE db.u SET p = t.p FROM db.t WHERE t.id = u.id AND {condition}")
        assert stored(database, "u") == stored(database, "t"), condition


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize("kinds", [MYSQL, MYSQL[::-1]])
def test_copy_between_servers_keeps_the_srid(head, attach, kinds, copies):
    origin, target = attach(kinds[0], PLACES), attach(kinds[1], PLACES, "other")
    head.execute(f"INSERT INTO other.u (id, p) SELECT id, p FROM db.t, range({copies})")
    assert stored(target, "u") == stored(origin, "t")


def test_copy_fills_a_column_that_demands_an_srid(head, attach):
    attach("mysql", PLACES + "; CREATE TABLE w (p point NOT NULL SRID 4326)")
    head.execute("INSERT INTO db.w SELECT p FROM db.t WHERE id = 1")
    assert head.execute("FROM db.w").fetchall() == [("POINT(1 2)",)]


@pytest.mark.parametrize("chosen", ["VARCHAR", "GEOMETRY"])
def test_chosen_type_keeps_the_srid(head, attach, chosen):
    database = attach("mysql", PLACES, options=f", COLUMN_TYPES {{'p': '{chosen}'}}")
    head.execute("INSERT INTO db.u (id, p) FROM db.t")
    assert stored(database, "u") == stored(database, "t")
    head.execute("UPDATE db.u SET p = 'POINT(3 4)'")
    assert database.run("SELECT ST_SRID(p) FROM u ORDER BY id").split() == ["4326", "0", "0"]


def test_frame_keeps_the_srid(servers):
    database = servers.create("mysql", PLACES)
    with scoter.Session() as session:
        session.execute(database.attach("db"))
        session.table("db.t").write_table("db.u", mode="append")
    assert stored(database, "u") == stored(database, "t")


@pytest.mark.parametrize("kind", MYSQL)
def test_detour_fails_only_where_there_is_an_srid(head, attach, kind):
    database = attach(kind, PLACES)
    update = "UPDATE db.u SET p = trim(t.p) FROM db.t WHERE t.id = u.id"
    statements = [f"INSERT INTO db.u (id, p) {query}" for query in DETOURS]
    head.execute("INSERT INTO db.u (id) VALUES (1)")
    for sql in (*statements, update):
        with pytest.raises(duckdb.InvalidInputException, match=r'"p" could lose the SRID of "t"'):
            head.execute(sql)
        assert head.execute("FROM db.u").fetchall() == [(1, None, None)], sql
    # These shapes only choose the rows, or end as text.
    head.execute("INSERT INTO db.u SELECT id, 'POINT(5 5)', trim(p) FROM db.t WHERE p > ''")
    database.run("UPDATE t SET p = ST_GeomFromText('POINT(1 2)') WHERE id = 1")
    for sql in statements:
        head.execute(f"DELETE FROM db.u; {sql}")
        assert stored(database, "u") == stored(database, "t"), sql


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("kind", MYSQL)
def test_mysql_stores_no_null_for_a_wrong_shape(head, attach, kind, rows):
    database = attach(kind, "CREATE TABLE t (p point)")
    with pytest.raises(duckdb.ConversionException, match=r"(?i)geom"):
        head.execute(f"""INSERT INTO db.t
            SELECT if(i + 1 = {rows}, 'POINT(1,2)', NULL) FROM range({rows}) AS r(i)""")
    head.execute(f"INSERT INTO db.t SELECT NULL FROM range({rows})")
    assert database.run("SELECT count(*), count(p) FROM t").split() == [str(rows), "0"]


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("kind", MYSQL)
def test_wrong_shape_names_its_column(head, attach, kind, rows):
    attach(kind, "CREATE TABLE t (id int PRIMARY KEY, p point, q point)")
    head.execute(f"INSERT INTO db.t (id) FROM range(1, {rows} + 1)")
    for wrong in ("POINT(1,2)", "", "LINESTRING(0 0,1 1)"):
        value = f"if(id = {rows}, '{wrong}', 'POINT(1 2)')"
        for sql in (
            f"INSERT INTO db.t (id, q) SELECT -id, {value} FROM range(1, {rows} + 1) AS r(id)",
            f"INSERT INTO db.t SELECT -id, 'POINT(1 2)', {value} FROM db.t",
            f"UPDATE db.t SET q = {value}",
            f"UPDATE db.t SET q = '{wrong}' WHERE {ON_THE_HEAD}",
        ):
            with pytest.raises(duckdb.ConversionException, match=r"""["`']q["`']"""):
                head.execute(sql)
    assert head.execute("SELECT count(*), count(q) FROM db.t").fetchall() == [(rows, 0)]


@pytest.mark.parametrize("kind", MYSQL)
def test_update_keeps_the_srid_of_a_shape(head, attach, kind):
    database = attach(
        kind,
        """CREATE TABLE t (id int PRIMARY KEY, p point);
        INSERT INTO t VALUES (1, ST_GeomFromText('POINT(1 2)', 4326)),
            (2, ST_GeomFromText('POINT(1 2)')), (3, NULL)""",
    )
    for value in ("p", "'POINT(3 4)'", "replace(p, '4', '5')"):
        head.execute(f"UPDATE db.t SET p = {value}")
        assert database.run("SELECT ST_SRID(p) FROM t WHERE id < 3").split() == ["4326", "0"]
    assert head.execute("SELECT DISTINCT p FROM db.t").fetchall() == [("POINT(3 5)",)]
    with pytest.raises(duckdb.ConversionException):
        head.execute("UPDATE db.t SET p = 'POINT(1,2)'")
