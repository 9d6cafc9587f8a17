"""Every column type maps to one of DuckDB's or reads as text, and a misfit names its column."""

import re

import duckdb
import pytest

from harness.servers import KINDS

# The source's type and value, and DuckDB's type and its value as text.
POSTGRES = [
    ("bool", "true", "BOOLEAN", "true"),
    ("smallint", "-32768", "SMALLINT", "-32768"),
    ("bigint", "9223372036854775807", "BIGINT", "9223372036854775807"),
    ("real", "1.2345678", "FLOAT", "1.2345678"),
    ("float8", "'-Infinity'", "DOUBLE", "-inf"),
    ("numeric(4,4)", "-0.0012", "DECIMAL(4,4)", "-.0012"),
    ("numeric(9,1)", "10000000", "DECIMAL(9,1)", "10000000.0"),
    ("numeric(18,0)", "9" * 18, "DECIMAL(18,0)", "9" * 18),
    ("numeric(38,10)", f"-{'9' * 28}.0000000001", "DECIMAL(38,10)", f"-{'9' * 28}.0000000001"),
    ("numeric(38,30)", "1e-29", "DECIMAL(38,30)", f"0.{'0' * 28}10"),
    ("numeric", "89014103211118510721.1", "DECIMAL(38,9)", "89014103211118510721.100000000"),
    ("numeric", "1 / 3.0", "DECIMAL(38,20)", "0." + "3" * 20),
    ("numeric", "1e35", "DECIMAL(38,2)", f"1{'0' * 35}.00"),
    ("numeric(60,2)", "1.25", "DECIMAL(38,2)", "1.25"),
    ("numeric(2,-3)", "12000", "DECIMAL(5,0)", "12000"),
    ("numeric(2,4)", "0.0012", "DECIMAL(4,4)", ".0012"),
    ("numeric[]", "'{1.5}'", "DECIMAL(38,9)[]", "[1.500000000]"),
    ("money", "-92233720368547758.07", "DECIMAL(19,2)", "-92233720368547758.07"),
    ("oid", "4294967295", "BIGINT", "4294967295"),
    ("mood", "'ok'", "ENUM('sad', 'ok')", "ok"),
    ("bargain", "2.5", "DECIMAL(6,2)", "2.50"),
    ("bargain[]", "'{2.5}'", "DECIMAL(6,2)[]", "[2.50]"),
    ("pair", "'{1,2}'", "INTEGER[]", "[1, 2]"),
    ("timetz", "'01:02:03-09:30'", "TIME WITH TIME ZONE", "01:02:03-09:30"),
    ("date", "'5874897-12-31'", "DATE", "5874897-12-31"),
    ("int[]", "'{{{1},{NULL}}}'", "INTEGER[][][]", "[[[1], [NULL]]]"),
    ("varbit", "B'0101'", "VARCHAR", "0101"),
    ("macaddr", "'08:00:2b:01:02:03'", "VARCHAR", "08:00:2b:01:02:03"),
    ("xml", "'<a/>'", "VARCHAR", "<a/>"),
    ("char(4)", "'é'", "VARCHAR", "é"),
    ("bytea", "'\\x00ff'", "BLOB", "\\x00\\xFF"),
    ("date", "'0044-03-15 BC'", "DATE", "0044-03-15 (BC)"),
    ("date", "'-infinity'", "DATE", "-infinity"),
    ("time", "'24:00'", "TIME", "24:00:00"),
    ("timestamp", "'infinity'", "TIMESTAMP", "infinity"),
    (
        "timestamptz",
        "'1969-01-01 01:00:00.5+01'",
        "TIMESTAMP WITH TIME ZONE",
        "1969-01-01 00:00:00.5+00",
    ),
    ("interval", "'1 mon -2 days 3 sec'", "INTERVAL", "1 month -2 days 00:00:03"),
    ("uuid", f"'{'f0' * 16}'", "UUID", "f0f0f0f0-f0f0-f0f0-f0f0-f0f0f0f0f0f0"),
    ("int[]", "'{1,NULL}'", "INTEGER[]", "[1, NULL]"),
    ("varchar[]", "'{}'", "VARCHAR[]", "[]"),
    ("numeric(5,2)[]", "'{1.5}'", "DECIMAL(5,2)[]", "[1.50]"),
    ("mood[]", "'{ok}'", "ENUM('sad', 'ok')[]", "[ok]"),
    ("price", "2.5", "DECIMAL(6,2)", "2.50"),
    ("jsonb", "'{\"a\":1}'", "VARCHAR", '{"a": 1}'),
    ("point", "'(1,2)'", "VARCHAR", "(1,2)"),
]
MYSQL = [
    ("tinyint(1)", "2", "TINYINT", "2"),
    ("int(5) zerofill", "42", "UINTEGER", "42"),
    ("bigint unsigned", "18446744073709551615", "UBIGINT", "18446744073709551615"),
    ("year", "2024", "SMALLINT", "2024"),
    ("bit(1)", "1", "BOOLEAN", "true"),
    ("bit(64)", "18446744073709551615", "UBIGINT", "18446744073709551615"),
    ("float", "1.2345678", "FLOAT", "1.2345678"),
    ("decimal(38,30)", "-1e-30", "DECIMAL(38,30)", f"-0.{'0' * 29}1"),
    ("decimal(60,2)", "1.25", "DECIMAL(38,2)", "1.25"),
    ("decimal(65,30)", "12.5", "DECIMAL(38,18)", "12.5" + "0" * 17),
    ("enum('b','it''s','')", "'it''s'", "ENUM('b', 'it''s', '')", "it's"),
    ("binary(2)", "X'61'", "BLOB", "a\\x00"),
    ("varchar(9) CHARACTER SET latin1", "'€é'", "VARCHAR", "€é"),
    ("json", "'{\"a\": 1}'", "VARCHAR", '{"a": 1}'),
    ("varbinary(9)", "X'00ff'", "BLOB", "\\x00\\xFF"),
    ("point", "point(1, 2)", "VARCHAR", "POINT(1 2)"),
    ("date", "'0000-00-00'", "DATE", None),
    ("datetime(6)", "'0000-00-00 00:00:00'", "TIMESTAMP", None),
    ("timestamp NULL", "0", "TIMESTAMP WITH TIME ZONE", None),
    ("time(3)", "'838:59:58.5'", "INTERVAL", "838:59:58.5"),
    ("time", "'-00:00:01'", "INTERVAL", "-00:00:01"),
    (
        "timestamp(1) NULL",
        "'2024-01-01 01:00:00.5'",
        "TIMESTAMP WITH TIME ZONE",
        "2024-01-01 00:00:00.5+00",
    ),
]
SQLITE = [
    ("BOOLEAN", "2", "BIGINT", "2"),
    ("DECIMAL(5,2)", "3", "DOUBLE", "3.0"),
    ("REAL", "9e999", "DOUBLE", "inf"),
    ("VARCHAR(2)", "12345", "VARCHAR", "12345"),
    ("BLOB", "X'00ff'", "BLOB", "\\x00\\xFF"),
    ("DATE", "'2024-02-29'", "DATE", "2024-02-29"),
    ("DATETIME", "'2024-02-29T01:02:03'", "TIMESTAMP", "2024-02-29 01:02:03"),
    ("TIME", "'01:02'", "TIME", "01:02:00"),
    ("DATETIME", "'2024-03-01T10:00:00+09:00'", "TIMESTAMP", "2024-03-01 01:00:00"),
    ("DATETIME", "1704067200", "TIMESTAMP", "2024-01-01 00:00:00"),
    ("DATETIME", "-0.5", "TIMESTAMP", "1969-12-31 23:59:59.5"),
    ("DATETIME", "julianday('2024-01-01 10:00:00.123')", "TIMESTAMP", "2024-01-01 10:00:00.123"),
    ("DATE", "julianday('1900-01-01')", "DATE", "1900-01-01"),
    ("DATE", "'2024-02-29 00:00:00'", "DATE", "2024-02-29"),
    ("TEXT", "CAST('ann' AS BLOB)", "VARCHAR", "ann"),
    ("JSON", "'1.5'", "VARCHAR", "1.5"),
    ("", "0.1 + 0.2", "DOUBLE", "0.30000000000000004"),
    ("", "9007199254740993", "BIGINT", "9007199254740993"),
    ("", "'12'", "VARCHAR", "12"),
    ("UUID", "X'00ff'", "BLOB", "\\x00\\xFF"),
]
MYSQL_SETUP = "SET sql_mode = '', time_zone = '+01:00';"
SETUP = {
    "postgres": """CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN price AS numeric(6,2);
        CREATE DOMAIN bargain AS price; CREATE DOMAIN pair AS int[];""",
    "mysql": MYSQL_SETUP,
    "mariadb": MYSQL_SETUP,
    "sqlite": "",
}
TYPES = {"postgres": POSTGRES, "mysql": MYSQL, "mariadb": MYSQL, "sqlite": SQLITE}


@pytest.mark.parametrize("kind", KINDS)
def test_types(head, attach, kind):
    types = TYPES[kind]
    columns = ", ".join(f"c{i} {own}" for i, (own, *_) in enumerate(types))
    values = ", ".join(value for _, value, *_ in types)
    nulls = ", ".join(["NULL"] * len(types))
    attach(
        kind,
        f"{SETUP[kind]} CREATE TABLE t ({columns}); INSERT INTO t VALUES ({values}), ({nulls});",
    )
    head.execute("SET TimeZone = 'UTC'")
    assert [row[1] for row in head.execute("DESCRIBE db.t").fetchall()] == [t[2] for t in types]
    rows = [tuple(t[3] for t in types), (None,) * len(types)]
    for source in ("db.t", "(FROM db.t UNION ALL FROM db.t)"):
        assert set(head.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {source}").fetchall()) == set(
            rows
        )
    head.execute("CREATE TABLE copy AS FROM db.t")
    for i, (*_, value) in enumerate(types):
        sql = f"SELECT count(*) FROM db.t JOIN (FROM copy WHERE c{i} IS NOT NULL) USING (c{i})"
        assert head.execute(sql).fetchone() == (int(value is not None),), types[i]
        assert head.execute(f"SELECT min(c{i})::VARCHAR FROM db.t").fetchone() == (value,), types[i]


MYSQL_MISFITS = [
    ("date", "'1985-07-00'", "1985-07-00"),
    ("datetime", "'2024-00-05'", "2024-00-05 00:00:00"),
    ("decimal(65,0)", "1" + "0" * 40, "1" + "0" * 40),
    ("decimal(65,30)", "1e-30", f"0.{'0' * 29}1"),
    ("enum('a')", "'b'", ""),
]


@pytest.mark.parametrize(
    ("kind", "declared", "value", "as_advised"),
    [
        ("postgres", "numeric(5,2)", "'NaN'", "NaN"),
        ("postgres", "numeric", "'Infinity'", "Infinity"),
        ("postgres", "numeric", "1e40", "1" + "0" * 40),
        ("postgres", "numeric", "1e-40", f"0.{'0' * 39}1"),
        ("postgres", "int[]", "'[0:1]={1,2}'", "[0:1]={1,2}"),
        ("postgres", "timestamp", "'294276-01-01'", "294276-01-01 00:00:00"),
        ("postgres", "interval", "'infinity'", "infinity"),
        *((kind, *misfit) for kind in ("mysql", "mariadb") for misfit in MYSQL_MISFITS),
        ("sqlite", "INTEGER", "1.5", "1.5"),
        ("sqlite", "INTEGER", "'abc'", "abc"),
        ("sqlite", "REAL", "'abc'", "abc"),
        ("sqlite", "NUMERIC", "9007199254740993", "9007199254740993.000000000"),
        ("sqlite", "TEXT", "X'ff'", "\\xFF"),
        ("sqlite", "DATE", "'soon'", "soon"),
        ("sqlite", "DATE", "'2024-03-01 10:30:00'", "2024-03-01 10:30:00"),
        ("sqlite", "DATETIME", "1700000000000", "1700000000000"),
        ("sqlite", "DATETIME", "'2024-03-01 10:30:00.1234567'", "2024-03-01 10:30:00.1234567"),
        ("sqlite", "TIME", "'10:00:00+09:00'", "10:00:00+09:00"),
    ],
)
def test_value_that_does_not_fit_names_a_way_to_read_it(
    head, attach, kind, declared, value, as_advised
):
    table = f"CREATE TABLE t (odd {declared}); INSERT INTO t VALUES ({value});"
    database = attach(kind, SETUP[kind] + table)
    for sql in ("SELECT odd FROM db.t GROUP BY odd", "SELECT max(odd) FROM db.t", "FROM db.t"):
        with pytest.raises(
            duckdb.ConversionException, match='"db": The column "odd" holds'
        ) as error:
            head.execute(sql).fetchall()
    assert head.execute("SELECT count(*) FROM db.t").fetchone() == (1,)
    head.execute(
        database.attach("advised", ", " + re.search("COLUMN_TYPES .*}", str(error.value))[0])
    )
    assert head.execute("SELECT odd::VARCHAR FROM advised.t").fetchall() == [(as_advised,)]


@pytest.mark.parametrize(
    ("declared", "usual", "late"), [("numeric", "1.5", "1e-10"), ("int[]", "'{1}'", "'{{1}}'")]
)
def test_rows_past_those_that_gave_the_type_are_not_changed(head, attach, declared, usual, late):
    attach(
        "postgres",
        f"""CREATE TABLE t AS SELECT {usual}::{declared} AS odd FROM generate_series(1, 2000);
        INSERT INTO t VALUES ({late})""",
    )
    for sql in ("FROM db.t", "SELECT count(DISTINCT odd) FROM db.t"):
        with pytest.raises(duckdb.ConversionException, match='The column "odd" holds'):
            head.execute(sql).fetchall()


def test_number_among_the_texts_of_an_untyped_column_is_refused(head, attach):
    attach("sqlite", "CREATE TABLE t (odd); INSERT INTO t VALUES ('a'), (10)")
    with pytest.raises(duckdb.ConversionException, match='"odd" holds 10'):
        head.execute("SELECT max(odd) FROM db.t").fetchall()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("workers", ["", "2"])
def test_column_types_apply_by_the_most_exact_name(head, attach, kind, workers):
    attach(
        kind,
        """CREATE TABLE t (n VARCHAR(9)); INSERT INTO t VALUES ('9'), ('10'), (NULL);
        CREATE TABLE u AS SELECT * FROM t; CREATE TABLE v AS SELECT 'x' AS n;""",
        options=", COLUMN_TYPES {'N': 'INTEGER', 'u.n': 'DECIMAL(4, 1)'}",
    )
    head.execute(f"SET scoter_workers = '{workers}'")
    sql = "SELECT max(n)::VARCHAR FROM db.{} WHERE n > 5"
    assert [head.execute(sql.format(name)).fetchone() for name in "tu"] == [("10",), ("10.0",)]
    with pytest.raises(duckdb.ConversionException, match="\"n\" holds 'x'"):
        head.execute("FROM db.v").fetchall()


def test_each_type_can_be_chosen(head, attach):
    head.execute("""CREATE TABLE own AS SELECT * EXCLUDE (small_enum, medium_enum, large_enum),
        'POINT (1 2)'::GEOMETRY AS shape, 1::VARIANT AS anything FROM test_all_types() LIMIT 0""")
    types = {name: type_ for name, type_, *_ in head.execute("DESCRIBE own").fetchall()}
    columns = ", ".join(f'"{name}" TEXT' for name in types)
    chosen = ", ".join(f"'{name}': $${type_}$$" for name, type_ in types.items())
    script = f"CREATE TABLE t ({columns}); INSERT INTO t (shape) VALUES ('POINT (1 2)')"
    attach("sqlite", script, options=f", COLUMN_TYPES {{{chosen}}}")
    assert {row[0]: row[1] for row in head.execute("DESCRIBE db.t").fetchall()} == types
    head.execute("INSERT INTO own FROM db.t")
    head.execute("INSERT INTO db.t (shape) SELECT shape FROM own")
    assert head.execute("SELECT shape::VARCHAR FROM db.t").fetchall() == [("POINT (1 2)",)] * 2
