"""Every column type maps to one of DuckDB's or reads as text, and a misfit names its column."""

import duckdb
import pytest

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
    ("numeric", "1.5", "DOUBLE", "1.5"),
    ("numeric(2,-3)", "12000", "DOUBLE", "12000.0"),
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
    ("int[]", "'[0:1]={1,NULL}'", "INTEGER[]", "[1, NULL]"),
    ("varchar[]", "'{}'", "VARCHAR[]", "[]"),
    ("numeric(5,2)[]", "'{1.5}'", "DECIMAL(5,2)[]", "[1.50]"),
    ("mood[]", "'{ok}'", "VARCHAR[]", "[ok]"),
    ("price", "2.5", "DECIMAL(6,2)", "2.50"),
    ("jsonb", "'{\"a\":1}'", "VARCHAR", '{"a": 1}'),
    ("point", "'(1,2)'", "VARCHAR", "(1,2)"),
    ("int2vector", "'1 2'", "VARCHAR", "1 2"),
    ("daterange", "'[2024-01-01,)'", "VARCHAR", "[2024-01-01,)"),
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
    ("decimal(60,2)", "1.25", "DOUBLE", "1.25"),
    ("varchar(9) CHARACTER SET latin1", "'€é'", "VARCHAR", "€é"),
    ("set('a','b')", "'b,a'", "VARCHAR", "a,b"),
    ("json", "'{\"a\":1}'", "VARCHAR", '{"a": 1}'),
    ("varbinary(9)", "X'00ff'", "BLOB", "\\x00\\xFF"),
    ("point", "point(1, 2)", "VARCHAR", "POINT(1 2)"),
    ("date", "'0000-00-00'", "DATE", None),
    ("datetime", "'2024-00-05'", "TIMESTAMP", None),
    ("time(3)", "'01:02:03.5'", "TIME", "01:02:03.5"),
    (
        "timestamp(1)",
        "'2024-01-01 01:00:00.5+01:00'",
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
    ("", "0.1 + 0.2", "VARCHAR", "0.30000000000000004"),
]
SETUP = {
    "postgres": "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(6,2);",
    "mysql": "SET sql_mode = '';",
    "sqlite": "",
}


@pytest.mark.parametrize(
    ("kind", "types"), [("postgres", POSTGRES), ("mysql", MYSQL), ("sqlite", SQLITE)]
)
def test_types(head, attach, kind, types):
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


@pytest.mark.parametrize(
    ("kind", "declared", "value", "sql"),
    [
        ("postgres", "numeric(5,2)", "'NaN'", "FROM db.t"),
        ("postgres", "int[]", "'{{1},{2}}'", "FROM db.t"),
        ("postgres", "timestamp", "'294276-01-01'", "FROM db.t"),
        ("postgres", "interval", "'infinity'", "FROM db.t"),
        ("mysql", "time", "'838:59:59'", "FROM db.t"),
        ("mysql", "time", "'-01:00'", "FROM db.t"),
        ("sqlite", "INTEGER", "1.5", "FROM db.t"),
        ("sqlite", "INTEGER", "'abc'", "SELECT count(*) FROM db.t WHERE odd > 100"),
        ("sqlite", "REAL", "'abc'", "SELECT sum(odd) FROM db.t"),
        ("sqlite", "TEXT", "X'ff'", "FROM db.t"),
        ("sqlite", "DATE", "'soon'", "FROM db.t"),
        ("sqlite", "DATETIME", "1700000000", "FROM db.t"),
    ],
)
def test_value_that_does_not_fit(head, attach, kind, declared, value, sql):
    attach(kind, f"CREATE TABLE t (odd {declared}); INSERT INTO t VALUES ({value});")
    with pytest.raises(duckdb.ConversionException, match=r'Source "db": The column "odd" holds'):
        head.execute(sql).fetchall()
    assert head.execute("SELECT count(*) FROM db.t").fetchone() == (1,)
