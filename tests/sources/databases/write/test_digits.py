"""A number keeps all the digits that its column holds, unless the user casts it."""

from decimal import Decimal

import duckdb
import pytest

from harness.source_tables import listed


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("sqlite", "12345678901234567.89"),
        ("sqlite", "18446744073709551615::UBIGINT"),
        ("postgres", "'2024-01-01 00:00:00.000000001'::TIMESTAMP_NS"),
        ("mysql", "170141183460469231731687303715884105727"),
    ],
)
def test_new_table_loses_no_digits(head, attach, kind, value):
    attach(kind, "")
    with pytest.raises(duckdb.ConversionException, match='"target"'):
        head.execute(f"CREATE TABLE db.t AS SELECT {value} AS target")
    assert listed(head) == []


@pytest.mark.parametrize(
    ("kind", "declared", "values"),
    [
        (
            "postgres",
            "numeric",
            ["0.1234567890123456", "'0.1234567890123456'", "1e-12", "1e30", "7"],
        ),
        ("mysql", "decimal(65, 30)", ["0.123456789012345678901234567891", "1e-25", "1e30", "7"]),
        ("sqlite", "NUMERIC", ["9007199254740993", "'9007199254740993'", "5", "0.25"]),
        ("sqlite", "", ["5", "1.5"]),
    ],
)
def test_column_takes_more_digits_than_it_is_read_with(head, attach, kind, declared, values):
    attach(kind, f"CREATE TABLE t (id BIGINT, n {declared})")

    def stored():
        cast = "CHAR" if kind == "mysql" else "text"
        sql = f"SELECT CAST(n AS {cast}) FROM t ORDER BY id"
        texts = head.execute("FROM scoter_query('db', ?)", [sql]).fetchall()
        head.execute("DELETE FROM db.t")
        return [Decimal(text) for (text,) in texts]

    for value in values:
        head.execute(f"""INSERT INTO db.t VALUES (1, {value}); INSERT INTO db.t SELECT 2, {value};
            INSERT INTO db.t VALUES (3, NULL); UPDATE db.t SET n = {value} WHERE id = 3;
            INSERT INTO db.t VALUES (4, 0); UPDATE db.t SET n = (SELECT {value}) WHERE id = 4""")
        assert stored() == 4 * [Decimal(value.strip("'"))], value
    head.execute(f"INSERT INTO db.t VALUES (1, {values[-1]}), (2, {values[-2]}), (3, 2)")
    assert stored() == [Decimal(values[-1]), Decimal(values[-2]), 2]


@pytest.mark.parametrize(
    ("kind", "declared", "number"),
    [
        ("postgres", "numeric", "1234.1234567890123456789"),
        ("mysql", "decimal(60, 30)", "1234.1234567890123456789"),
        ("sqlite", "NUMERIC", "9007199254740993"),
    ],
)
def test_files_keep_all_digits(head, attach, tmp_path, kind, declared, number):
    attach(kind, f"CREATE TABLE t (n {declared}, id BIGINT)")
    for name in ("a", "b"):
        (tmp_path / f"{name}.csv").write_text(f"n,id\n{number},1\n")
    (tmp_path / "comma.txt").write_text(f"n;id\n{number.replace('.', ',')};1\n")
    (tmp_path / "a.json").write_text(f'{{"n": "{number}", "id": 1}}')
    head.execute(f"COPY (SELECT {number} AS n, 1 AS id) TO '{tmp_path}/a.parquet'")
    stored = f"SELECT DISTINCT CAST(n AS {'CHAR' if kind == 'mysql' else 'text'}) FROM t"
    for sql in [
        *(
            f"COPY db.t FROM '{tmp_path}/{name}'"
            for name in ("a.csv", "*.csv", "a.json", "a.parquet")
        ),
        f"COPY db.t FROM '{tmp_path}/comma.txt' (DELIMITER ';', DECIMAL_SEPARATOR ',')",
        f"INSERT INTO db.t FROM '{tmp_path}/*.csv'",
        f"INSERT INTO db.t (id, n) SELECT id, n FROM '{tmp_path}/a.csv'",
    ]:
        head.execute(f"DELETE FROM db.t; {sql}")
        [(text,)] = head.execute("FROM scoter_query('db', ?)", [stored]).fetchall()
        assert Decimal(text) == Decimal(number), sql


def test_cast_that_the_user_wrote_stays(head, attach):
    database = attach("postgres", "CREATE TABLE t (n numeric, ns numeric[])")
    third = "(1 / 3)::DECIMAL(38, 9)"
    head.execute(f"""INSERT INTO db.t VALUES ({third}, [1.5]), (NULL, [0.123456789012]);
        UPDATE db.t SET n = {third} WHERE n IS NULL; INSERT INTO db.t (n) SELECT {third}""")
    assert database.run("SELECT * FROM t ORDER BY ns").split() == [
        f"0.333333333|{numbers}" for numbers in ("{0.123456789012}", "{1.5}", "")
    ]


@pytest.mark.parametrize(
    ("kind", "declared", "first", "cast", "given", "kept"),
    [
        ("postgres", "numeric", "1", "DECIMAL(38, 9)", "0.1234567891234", "0.123456789"),
        ("sqlite", "", "1", "BIGINT", "1.6", "2"),
        ("sqlite", "DATETIME", "NULL", "TIMESTAMP", "to_timestamp(0)", "1969-12-31 19:00:00"),
    ],
)
def test_cast_stays_wherever_it_stands(head, attach, kind, declared, first, cast, given, kept):
    attach(kind, f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES ({first})")
    head.execute(f"""SET TimeZone = 'America/New_York'; CREATE TABLE own AS SELECT {given} AS x;
        CREATE MACRO fit(x) AS x::{cast}; UPDATE db.t SET v = (SELECT x FROM own)::{cast};
        INSERT INTO db.t SELECT (SELECT x FROM own)::{cast};
        INSERT INTO db.t VALUES ((SELECT x FROM own)::{cast});
        INSERT INTO db.t SELECT fit(x) FROM own;
        INSERT INTO db.t SELECT cast_to_type(x, v) FROM own, db.t LIMIT 1""")
    head.table("own").select(duckdb.ColumnExpression("x").cast(cast)).insert_into("db.t")
    stored = "FROM scoter_query('db', 'SELECT CAST(v AS text) FROM t')"
    assert head.execute(stored).fetchall() == 6 * [(kept,)]


def test_cast_of_a_parameter_stays(head, attach):
    attach("sqlite", "CREATE TABLE t (v); INSERT INTO t VALUES (0)")
    head.execute("UPDATE db.t SET v = ?::BIGINT", [1.6])
    head.execute("INSERT INTO db.t VALUES (?::BIGINT)", [1.6])
    assert head.execute("FROM db.t").fetchall() == [(2,), (2,)]


def test_empty_columns_of_sqlite_take_values_as_they_come(head, attach, tmp_path):
    attach("sqlite", "CREATE TABLE t (a, b, c); CREATE TABLE u (m MONEY, v, n NUMERIC, s STRING)")
    (tmp_path / "m.csv").write_text("m\n1.50\n2.00\n")
    head.execute(f"""COPY (SELECT 1, 2.5::DOUBLE, 'a\\xFF'::BLOB) TO '{tmp_path}/a.parquet';
        COPY db.t FROM '{tmp_path}/a.parquet'; COPY db.u (m) FROM '{tmp_path}/m.csv';
        INSERT INTO db.u (v, n) VALUES ('007', power(2, 60)), (1, power(2, -24)), (NULL, 1)""")
    assert head.execute("FROM db.t").fetchall() == [(1, 2.5, b"a\xff")]
    assert head.execute("SELECT m, v, n FROM db.u").fetchall() == [
        (1.5, None, None),
        (2, None, None),
        (None, "007", 2**60),
        (None, "1", 2**-24),
        (None, None, 1),
    ]
    for rows in ("('12'), ('abc')", "('007'), (1)"):
        with pytest.raises(duckdb.ConversionException, match='"s"'):
            head.execute(f"INSERT INTO db.u (s) VALUES {rows}")
    (tmp_path / "n.csv").write_text("n;v\n1.234;a\n")
    with pytest.raises(duckdb.Error, match='"n"'):
        head.execute(f"COPY db.u (n, v) FROM '{tmp_path}/n.csv' (DECIMAL_SEPARATOR ',', SEP ';')")


def test_sqlite_takes_wide_decimals_and_what_its_loose_types_keep(head, attach):
    attach("sqlite", "CREATE TABLE t (s STRING, j JSON, b); INSERT INTO t (s) VALUES ('a')")
    head.execute("""CREATE TABLE db.d AS SELECT 1234567.89::DECIMAL(38, 10) AS a,
            69.79::DECIMAL(38, 18) AS b, NULL::DECIMAL(38, 20) AS c;
        INSERT INTO db.t VALUES ('7 up', '1.5', '\\x00\\xFF'::BLOB)""")
    assert head.execute("FROM db.d").fetchall() == [(1234567.89, 69.79, None)]
    with pytest.raises(duckdb.ConversionException, match='"s"'):
        head.execute("INSERT INTO db.t (s) VALUES ('7')")
    assert head.execute("FROM db.t OFFSET 1").fetchall() == [("7 up", "1.5", b"\0\xff")]
