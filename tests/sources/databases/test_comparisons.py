"""Values compare, sort and add up as they do in their database, or the query says why not."""

import duckdb
import pytest

from harness.answers import ask, difference
from harness.servers import KINDS, kinds_with
from harness.source_tables import filled

MYSQLS = ["mysql", "mariadb"]


def assert_as_on_a_copy(head, table, queries):
    head.execute(f"CREATE OR REPLACE TABLE whole AS FROM db.{table}")
    for sql in queries:
        expected = ask(head, sql.format("whole"))
        assert expected.error is None
        assert difference(expected, ask(head, sql.format(f"db.{table}")), False) is None, sql


def ids(head, rest):
    return [number for (number,) in head.execute(f"SELECT id FROM db.t {rest}").fetchall()]


@pytest.mark.parametrize("kind", kinds_with("enums"))
def test_enum_sorts_by_position(head, attach, kind):
    labels = "ENUM ('low', 'medium', 'high')"
    declare = f"CREATE TYPE level AS {labels};" if kind == "postgres" else ""
    database = attach(
        kind,
        f"""{declare} CREATE TABLE t (id INT, risk {"level" if declare else labels});
        INSERT INTO t VALUES (1, 'low'), (2, 'high'), (3, 'medium');""",
    )
    for rest in [
        "ORDER BY risk",
        "ORDER BY risk DESC LIMIT 1",
        "WHERE risk > 'low' ORDER BY id",
        "WHERE 'medium' >= risk ORDER BY id",
        "WHERE risk BETWEEN 'low' AND 'medium' ORDER BY id",
        "WHERE risk IN ('low', 'high') ORDER BY id",
    ]:
        assert ids(head, rest) == [int(n) for n in database.run(f"SELECT id FROM t {rest}").split()]
    assert ids(head, "WHERE risk::VARCHAR > 'low'") == [3]
    assert ids(head, "WHERE risk = 'absent'") == []


def test_money_and_domains_are_numbers(head, attach):
    attach(
        "postgres",
        """CREATE DOMAIN quantity AS int; CREATE DOMAIN stock AS quantity;
        CREATE TABLE t (id int, price money, n stock, list quantity[], plain numeric);
        INSERT INTO t VALUES (1, 9, 9, '{9}', 0.1), (2, 10, 10, '{10}', 0.2);""",
    )
    for column in ("price", "n", "list", "plain"):
        assert ids(head, f"ORDER BY {column} DESC LIMIT 1") == [2]
    assert ids(head, "WHERE plain = 0.1") == [1]
    assert head.execute("SELECT sum(plain) = 0.3 FROM db.t").fetchone() == (True,)


@pytest.mark.parametrize(
    ("kind", "declared", "less", "more"),
    [
        ("postgres", "inet", "9.0.0.1", "10.0.0.1"),
        ("postgres", "int4range", "[9,20)", "[10,20)"),
        ("postgres", "pg_lsn", "9/0", "10/0"),
        ("mysql", "set('b','a')", "b", "a"),
        ("mysql", "enum('b?','a')", "b?", "a"),
        ("mariadb", "inet6", "::9", "::10"),
    ],
)
def test_text_with_another_order_is_not_sorted(head, attach, kind, declared, less, more):
    database = attach(
        kind, f"CREATE TABLE t (id INT, x {declared}); {filled('t', [(1, less), (2, more)])}"
    )
    assert head.execute(f"SELECT x FROM db.t WHERE x = '{less}'").fetchall() == [(less,)]
    for sql in [
        "FROM db.t ORDER BY x",
        "SELECT max(x) FROM db.t",
        "SELECT arg_min(id, x) FROM db.t",
        "FROM db.t WHERE x < 'a'",
        "FROM db.t AS a JOIN db.t AS b ON a.x < b.x",
        "SELECT rank() OVER (ORDER BY y) FROM (SELECT x AS y FROM db.t GROUP BY x)",
        "WITH c AS MATERIALIZED (FROM db.t UNION FROM db.t) SELECT list(id ORDER BY x) FROM c",
    ]:
        with pytest.raises(duckdb.BinderException, match=r"COLUMN_TYPES \{'x': 'VARCHAR'\}"):
            head.execute(sql)
    head.execute("DETACH db;" + database.attach("db", ", COLUMN_TYPES {'x': 'VARCHAR'}"))
    assert ids(head, "ORDER BY x") == [2, 1]


@pytest.mark.parametrize(
    ("kind", "encoding", "options"),
    [
        *(
            (kind, "", f"CHARSET {name}")
            for kind in MYSQLS
            for name in ("latin1", "utf8mb4", "utf16")
        ),
        *(
            ("postgres", "SET client_encoding = 'UTF8';", f"TEMPLATE template0 {how}")
            for name in ("LATIN1", "WIN1252", "SQL_ASCII", "EUC_JP")
            for how in [f"LOCALE_PROVIDER libc ENCODING '{name}'"]
        ),
        ("sqlite", "PRAGMA encoding = 'UTF-16le';", ""),
    ],
)
def test_text_compares_by_its_letters_in_any_encoding(head, servers, kind, encoding, options):
    words = ["Abel", "abel", "abel ", "Østby", "Núñez", "élan", "Müller", "Muller", "Weiß"]
    rows = filled("t", [(n * n % 11, words[n % 9]) for n in range(30)])
    table = f"{encoding} CREATE TABLE t (g INT, w VARCHAR(20)); CREATE INDEX i ON t (w); {rows}"
    head.execute(servers.create(kind, table, options).attach("db"))
    assert {w for (w,) in head.execute("SELECT w FROM db.t").fetchall()} == set(words)
    assert_as_on_a_copy(
        head,
        "t",
        [
            "SELECT g, min(w), max(w) FROM {0} GROUP BY g",
            "SELECT w, length(w), substring(w, 2, 2) FROM {0} ORDER BY w LIMIT 20",
            "FROM {0} WHERE w IN ('Müller', 'abel', '😀') OR w LIKE '_lan'",
            "FROM {0} WHERE w IN (SELECT w FROM {0} WHERE g = 0)",
            "FROM {0} ANTI JOIN (FROM {0} WHERE g = 0) USING (w)",
            "SELECT w FROM {0} EXCEPT SELECT w FROM {0} WHERE g = 0",
        ],
    )


def test_bytes_in_a_sqlite_text_column_are_found(head, attach):
    attach(
        "sqlite",
        """CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE);
        CREATE INDEX i ON t (name); CREATE VIEW v AS SELECT * FROM t;
        INSERT INTO t VALUES (1, 'ann'), (2, CAST('ann' AS BLOB)), (3, 'Ann'), (4, 'bob');""",
    )
    queries = ["FROM {0} WHERE name = 'ann'", "FROM {0} AS a JOIN {0} AS b USING (name)"]
    for table in "tv":
        assert_as_on_a_copy(head, table, [*queries, "SELECT name, count(*) FROM {0} GROUP BY 1"])


@pytest.mark.parametrize("kind", KINDS)
def test_computed_columns_of_a_view_are_the_numbers_that_they_show(head, attach, kind):
    attach(
        kind,
        """CREATE TABLE t (shop INT, won INT);
        INSERT INTO t VALUES (1, 9), (2, 10), (2, 90), (3, 20);
        CREATE VIEW totals AS SELECT shop, sum(won) AS total FROM t GROUP BY shop;
        CREATE VIEW shares AS SELECT won / 7.0 AS share FROM t;""",
    )
    best = head.execute("SELECT shop FROM db.totals ORDER BY total DESC").fetchall()
    assert best == [(2,), (3,), (1,)]
    assert_as_on_a_copy(
        head, "shares", ["SELECT sum(share) FROM {}", "SELECT share * 1000 FROM {}"]
    )


@pytest.mark.parametrize("kind", MYSQLS)
def test_view_keeps_the_time_zone_of_its_server(head, servers, kind):
    database = servers.create(
        kind,
        """SET GLOBAL time_zone = '+09:00'; SET time_zone = '+09:00';
        CREATE TABLE t (made TIMESTAMP);
        INSERT INTO t VALUES ('2024-03-01 08:00:00'), ('2024-03-01 12:00:00');
        CREATE VIEW daily AS SELECT date(made) AS day, count(*) AS n FROM t GROUP BY 1;""",
    )
    try:
        head.execute(f"SET TimeZone = 'UTC'; {database.attach('db')}")
        assert head.execute("SELECT day::VARCHAR, n FROM db.daily").fetchall() == [
            ("2024-03-01", 2)
        ]
        early = "SELECT made::VARCHAR FROM db.t WHERE made < '2024-03-01'"
        assert head.execute(early).fetchall() == [("2024-02-29 23:00:00+00",)]
    finally:
        database.run("SET GLOBAL time_zone = DEFAULT")
