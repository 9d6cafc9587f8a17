"""A value is stored as it is, or the error names its column."""

import duckdb
import pytest

from harness.servers import KINDS, kinds_with

MYSQL = ["mysql", "mariadb"]
EVERYWHERE = {
    "BOOLEAN": ["true", "false"],
    "TINYINT": ["-128", "127"],
    "UINTEGER": ["0", "4294967295"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807"],
    "HUGEINT": ["-5", "100000000"],
    "FLOAT": ["1.2345678", "-3.4028235e38"],
    "DOUBLE": ["0.1", "5e-324", "-1.7976931348623157e308"],
    "DECIMAL(4, 1)": ["0", "-999.9", "0.1"],
    "DECIMAL(15, 5)": ["0.00001", "-10000", "1234567890.12345"],
    "VARCHAR": ["", "NULL", "\\N", "a\tb\nc\r\\ ''\"é😀 "],
    "BLOB": ["", "\\x00\\xFF\\x5C''"],
    "DATE": ["0001-01-01", "9999-12-31"],
    "TIMESTAMP": ["1969-12-31 23:59:59.999999", "2024-02-29"],
    "TIMESTAMP_MS": ["2024-02-29 01:02:03.004"],
    "TIMESTAMPTZ": ["2024-10-27 00:30:00.000001+00", "2024-10-27 01:30:00+00"],
    "UUID": ["00000000-0000-4000-8000-000000000001", "ffffffff-0000-4000-8000-000000000001"],
    "JSON": ['{"a":  [1.10]}'],
    "ENUM('b', 'a')": ["a", "b"],
}
ON_SERVERS = {
    "UBIGINT": ["18446744073709551615"],
    "DECIMAL(38, 10)": ["-9999999999999999999999999999.9999999999", "0.0000000001"],
    "INTERVAL": ["-00:00:00.000001", "1 day 02:00:00"],
}
IN_POSTGRES = {
    "DOUBLE": ["nan", "-inf"],
    "DECIMAL(38, 38)": ["0.00000000000000000000000000000000000001"],
    "DATE": ["infinity", "-infinity", "0044-03-15 (BC)"],
    "TIMESTAMP": ["-infinity", "0044-03-15 (BC) 12:00:00", "200000-01-01"],
    "TIME": ["24:00:00", "00:00:00.000001"],
    "TIMETZ": ["12:00:00-09:30"],
    "INTERVAL": ["-1 year 2 months -3 days 100000:00:00.5"],
}
LISTS = """[[1, NULL], [2, 3]] AS a, ['', 'NULL', NULL, '{"\\,'] AS b,
    []::DATE[] AS c, ['\\x00'::BLOB] AS d"""


def keeps(head, cases, repeats=1, more="1 AS more"):
    """Compares in the type that was written, with each value in a row of its own."""
    columns = [
        f"""['{"', '".join(values)}'][1 + i % {len(values) + 1}]::{name} AS c{place}"""
        for place, (name, values) in enumerate(cases.items())
    ]
    head.execute(f"""SET TimeZone = 'UTC'; CREATE OR REPLACE TABLE own AS
        SELECT i, {", ".join(columns)}, {more} FROM range({6 * repeats}) AS r(i);
        CREATE OR REPLACE TABLE back AS FROM own LIMIT 0;
        CREATE OR REPLACE TABLE db.made AS FROM own WHERE i % 2 = 0;
        CREATE OR REPLACE TABLE db.copied AS FROM db.made;
        INSERT INTO db.copied FROM own WHERE i % 2 = 1; INSERT INTO back FROM db.copied""")
    assert head.execute("FROM own EXCEPT ALL FROM back").fetchall() == []
    assert head.execute("SELECT count(*) FROM back").fetchone() == (6 * repeats,)


@pytest.mark.parametrize("repeats", [1, 100])
@pytest.mark.parametrize("kind", KINDS)
def test_values_come_back(head, attach, kind, repeats):
    attach(kind, "")
    keeps(head, EVERYWHERE | ({} if kind == "sqlite" else ON_SERVERS), repeats)


@pytest.mark.parametrize("more", ["1 AS binary_form", LISTS])
def test_both_forms_of_postgres(head, attach, more):
    attach("postgres", "")
    for cases in (EVERYWHERE | ON_SERVERS, IN_POSTGRES):
        keeps(head, cases, more=more)


def test_types_that_read_as_others_in_postgres(head, attach):
    database = attach(
        "postgres",
        """CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN small AS int CHECK (VALUE < 9);
        CREATE TABLE t (id serial, m mood, a inet, j jsonb, n numeric, c char(3), d small,
                        r int4range, cash money, ms mood[]);
        CREATE VIEW v AS SELECT m, n FROM t WHERE n > 0 WITH CHECK OPTION;
        CREATE TABLE parts (k int, s text) PARTITION BY LIST (k);
        CREATE TABLE p1 PARTITION OF parts FOR VALUES IN (1);
        CREATE TABLE p2 PARTITION OF parts FOR VALUES IN (2);""",
    )
    names = "m, a, j, n, c, d, r, cash, ms"
    head.execute(f"""INSERT INTO db.t ({names})
        VALUES ('ok', '10.0.0.1', '{{"a": 1}}', 1.5, 'x', 3, '[1,3)', 2.25, ['sad'])""")
    head.execute(f"INSERT INTO db.t ({names}) SELECT {names} FROM db.t")
    assert head.execute("SELECT sum(rows) FROM scoter_remote_queries()").fetchone() == (0,)
    row = 'ok|10.0.0.1|{"a": 1}|1.5|x  |3|[1,3)|$2.25|{sad}'
    assert database.run("SELECT * FROM t ORDER BY id") == f"1|{row}\n2|{row}"
    assert head.execute("INSERT INTO db.v VALUES ('sad', 2)").fetchone() == (1,)
    with pytest.raises(duckdb.Error, match="check option"):
        head.execute("INSERT INTO db.v VALUES ('sad', -2)")
    assert head.execute("UPDATE db.v SET m = 'ok' WHERE n = 2").fetchone() == (1,)
    with pytest.raises(duckdb.Error, match="check option"):
        head.execute("UPDATE db.v SET n = -1")
    with pytest.raises(duckdb.IOException, match="no ids"):
        head.execute("DELETE FROM db.v WHERE sqrt(n) > 1")
    head.execute("INSERT INTO db.parts VALUES (1, 'a'), (2, 'b')")
    assert head.execute("DELETE FROM db.parts WHERE upper(s) = 'A'").fetchone() == (1,)
    assert database.run("SELECT * FROM parts") == "2|b"


def test_narrow_types_of_postgres_take_what_they_give(head, attach):
    database = attach(
        "postgres",
        r"""CREATE TABLE t (n name, c "char", o oid);
        INSERT INTO t VALUES (repeat('a', 63), '\303', 4294967295), ('', '', 0), ('é', '\', 1)""",
    )
    head.execute("INSERT INTO db.t FROM db.t")
    assert database.run("SELECT count(*) FROM t GROUP BY n, c, o").split() == ["2", "2", "2"]


@pytest.mark.parametrize("loads", [0, 1])
@pytest.mark.parametrize("kind", MYSQL)
def test_types_that_read_as_others_in_mysql(head, attach, kind, loads):
    database = attach(
        kind,
        """CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, e enum('2', '1'), b bit(8), y year,
            p point, s set('a', 'b'), l varchar(3) CHARACTER SET latin1);""",
    )
    database.run(f"SET GLOBAL local_infile = {loads}")
    try:
        head.execute("""INSERT INTO db.t SELECT i, '1', 5, 1999, 'POINT(1 2)', 'a,b', 'é'
            FROM range(100000) AS r(i)""")
    finally:
        database.run("SET GLOBAL local_infile = 1")
    head.execute("UPDATE db.t SET l = upper(l) WHERE id = 0")
    assert head.execute("FROM db.t WHERE id = 0").fetchall() == [
        (0, "1", 5, 1999, "POINT(1 2)", "a,b", "É")
    ]
    assert database.run("SELECT count(*) FROM t") == "100000"


UNFIT = [
    (KINDS, "BIGINT", "'many'"),
    (KINDS, "BIGINT", "1e30"),
    (KINDS, "DATE", "'2023-02-29'"),
    (KINDS, "BIGINT NOT NULL", "NULL"),
    (kinds_with("server"), "SMALLINT", "70000"),
    (kinds_with("server"), "DECIMAL(4, 2)", "100"),
    (kinds_with("server"), "VARCHAR(3)", "'four'"),
    (["postgres"], "TEXT", "chr(0)"),
    (["postgres"], "inet", "'nowhere'"),
    (["postgres"], "inet", "chr(0)"),
    (["postgres"], "DATE", "DATE '9000-01-01 (BC)'"),
    (["postgres"], "int[][]", "[[1], [2, 3]]"),
    (["postgres"], "int[][]", "[[]]"),
    (["postgres"], "name", "repeat('é', 32)"),
    (["postgres"], "name[]", "[repeat('a', 64)]"),
    (["postgres"], '"char"', "'ab'"),
    (["postgres"], '"char"', "'é'"),
    (["postgres"], "oid", "-1"),
    (["postgres"], "xid", "4294967296"),
    (["postgres"], "xid8", "-1"),
    ([*MYSQL, "sqlite"], "DOUBLE", "'nan'::DOUBLE"),
    ([*MYSQL, "sqlite"], "DATE", "DATE 'infinity'"),
    ([*MYSQL, "sqlite"], "DATE", "DATE '0044-03-15 (BC)'"),
    (MYSQL, "MEDIUMINT", "9000000"),
    (MYSQL, "YEAR", "24"),
    (MYSQL, "TIME", "INTERVAL 1 MONTH"),
    (MYSQL, "TIME", "INTERVAL 900 HOUR"),
    (MYSQL, "TIMESTAMP NULL", "TIMESTAMPTZ '1960-01-01'"),
    (["mysql"], "TIMESTAMP NULL", "TIMESTAMPTZ '2050-01-01'"),
    (MYSQL, "TIMESTAMP NULL", "TIMESTAMPTZ '9999-12-31'"),
    (MYSQL, "TIMESTAMP NULL", "TIMESTAMPTZ 'infinity'"),
    (MYSQL, "TIMESTAMP NOT NULL", "NULL"),
    (["sqlite"], "STRING", "'007'"),
    (["sqlite"], "UUID", "'1e3'"),
    (["sqlite"], "JSON", "'12345678901234567890123'"),
    (["sqlite"], "NUMERIC", "'12345678901234567.89'"),
    (["sqlite"], "NUMERIC", "'many'"),
    (MYSQL, "ENUM('a')", "'b'"),
    (MYSQL, "TEXT CHARACTER SET latin1", "'日本'"),
]


@pytest.mark.parametrize("kind", KINDS)
def test_unfit_value_names_its_column(head, attach, kind):
    cases = [(declared, value) for kinds, declared, value in UNFIT if kind in kinds]
    script = "".join(
        f"CREATE TABLE t{i} (id BIGINT, target {declared});"
        for i, (declared, _) in enumerate(cases)
    )
    attach(kind, script)
    for i, (declared, value) in enumerate(cases):
        good = {"BIGINT NOT NULL": "1", "TIMESTAMP NOT NULL": "now()"}.get(declared, "NULL")
        statements = [
            f"INSERT INTO db.t{i} VALUES (1, {value})",
            f"INSERT INTO db.t{i} SELECT i, if(i > 9, {value}, {good}) FROM range(300) AS r(i)",
        ]
        if "NOT NULL" not in declared:
            head.execute(f"INSERT INTO db.t{i} VALUES (1, NULL)")
            statements += [
                f"UPDATE db.t{i} SET target = {value}",
                f"INSERT INTO db.t{i} SELECT id, {value} FROM db.t{i}",
            ]
        before = head.execute(f"FROM db.t{i}").fetchall()
        for sql in statements:
            with pytest.raises((duckdb.ConversionException, duckdb.ConstraintException)) as error:
                head.execute(sql)
            assert "target" in str(error.value).split("LINE")[0], sql
            assert head.execute(f"FROM db.t{i}").fetchall() == before, sql


@pytest.mark.parametrize("kind", KINDS)
def test_truths_times_and_json_reach_their_columns(head, attach, kind):
    # MariaDB's JSON is another name for text, which gets DuckDB's own.
    script = f"CREATE TABLE t (ok SMALLINT, at_ TIME, j {'TEXT' if kind == 'mariadb' else 'JSON'})"
    attach(kind, script, options=", COLUMN_TYPES {'ok': 'BOOLEAN'}")
    for rows in (
        "VALUES (true, TIME '12:00', {'a': ['x']})",
        "SELECT true, TIME '12:00', {'a': ['x']}",
    ):
        head.execute(f"INSERT INTO db.t {rows}")
    read = 'SELECT DISTINCT ok, at_::TEXT, j LIKE \'%"a"%["x"]%\' FROM db.t'
    assert head.execute(read).fetchall() == [(True, "12:00:00", kind != "mariadb")]
    assert head.execute("FROM scoter_query('db', 'SELECT sum(ok) FROM t')").fetchall() == [(2,)]


def test_defaults_and_identities_of_postgres(head, attach):
    database = attach(
        "postgres",
        """CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int DEFAULT 7);
        CREATE VIEW v AS SELECT n FROM t""",
    )
    head.execute("INSERT INTO db.t VALUES (DEFAULT, 1); INSERT INTO db.v VALUES (DEFAULT)")
    with pytest.raises(duckdb.BinderException, match="can't be written"):
        head.execute("INSERT INTO db.t VALUES (9, 1)")
    assert database.run("SELECT * FROM t") == "1|1\n2|7"


@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize("kind", KINDS)
def test_column_without_a_default_gets_no_value_made_up(head, attach, kind, rows):
    types = ["BIGINT", "VARCHAR(3)", "DATE"]
    tables = [f"CREATE TABLE t{i} (id INT, target {own} NOT NULL);" for i, own in enumerate(types)]
    attach(kind, "".join(tables))
    for i in range(len(types)):
        with pytest.raises(duckdb.ConstraintException, match="target"):
            head.execute(f"INSERT INTO db.t{i} (id) FROM range({rows})")
        assert head.execute(f"FROM db.t{i}").fetchall() == []
