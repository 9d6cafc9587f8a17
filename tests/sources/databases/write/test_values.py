"""A value is stored as it is, or the error names its column."""

from decimal import Decimal

import duckdb
import pytest

from harness.servers import KINDS, kinds_with
from harness.source_tables import listed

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


@pytest.mark.parametrize("declared", ["date", "datetime(3)", "timestamp(3)"])
@pytest.mark.parametrize("kind", MYSQL)
def test_date_of_zeros_in_a_key_finds_its_row(head, attach, kind, declared):
    rows = ", ".join(
        f"('{day}', {i}, 'a')" for day in ("0000-00-00", "2024-01-02") for i in range(99)
    )
    database = attach(
        kind,
        f"""SET sql_mode = ''; CREATE TABLE t (d {declared}, i int, s text, PRIMARY KEY (d, i));
        INSERT INTO t VALUES {rows}; CREATE TABLE u (i int); INSERT INTO u VALUES (1)""",
    )
    assert head.execute("UPDATE db.t SET s = sha1(s)[:2]").fetchone() == (198,)
    assert head.execute("DELETE FROM db.t WHERE hash(i) = hash(0)").fetchone() == (2,)
    assert head.execute("DELETE FROM db.t USING db.u WHERE t.i = u.i").fetchone() == (2,)
    assert database.run("SELECT count(*), min(s), sum(d = 0) FROM t").split() == ["194", "86", "97"]


def test_dates_and_odd_keys_in_sqlite(head, attach):
    attach(
        "sqlite",
        """CREATE TABLE t (day DATE, at_ DATETIME, s TEXT, PRIMARY KEY (day, s)) WITHOUT ROWID;
        INSERT INTO t VALUES (2460310.5, 1700000000, 'a'), ('2024-01-01', NULL, 'b');
        CREATE TABLE hides (_rowid_ TEXT, rowid TEXT);
        INSERT INTO hides VALUES ('a', 'x'), ('b', 'x');""",
    )
    head.execute("UPDATE db.t SET at_ = at_ + INTERVAL 1 HOUR WHERE upper(s) = 'A'")
    stored = "FROM scoter_query('db', 'SELECT trim(at_) FROM t ORDER BY s')"
    assert head.execute(stored).fetchall() == [("2023-11-14 23:13:20",), (None,)]
    head.execute("DELETE FROM db.hides WHERE upper(_rowid_) = 'A'")
    assert head.execute("FROM db.hides").fetchall() == [("b", "x")]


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


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("kind", MYSQL)
def test_mysql_stores_no_null_for_a_wrong_shape(head, attach, kind, rows):
    database = attach(kind, "CREATE TABLE t (p point)")
    with pytest.raises(duckdb.ConversionException, match=r"(?i)geom"):
        head.execute(f"""INSERT INTO db.t
            SELECT if(i + 1 = {rows}, 'POINT(1,2)', NULL) FROM range({rows}) AS r(i)""")
    head.execute(f"INSERT INTO db.t SELECT NULL FROM range({rows})")
    assert database.run("SELECT count(*), count(p) FROM t").split() == [str(rows), "0"]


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


def test_sqlite_takes_a_moment_as_duckdb_does_and_rounds_no_decimal(head, attach):
    attach("sqlite", "")
    moment = "TIMESTAMPTZ '2024-01-01 12:00:00+00'"
    head.execute(f"""SET TimeZone = 'America/New_York';
        CREATE TABLE db.t (at_ TIMESTAMP, n DECIMAL(30, 2));
        INSERT INTO db.t SELECT {moment}, 0; INSERT INTO db.t VALUES ({moment}, 0)""")
    assert head.execute("SELECT DISTINCT at_::TEXT FROM db.t").fetchall() == [
        ("2024-01-01 07:00:00",)
    ]
    for rows in ("VALUES (12345678901234567.89)", "SELECT 12345678901234567.89"):
        with pytest.raises(duckdb.ConversionException, match=r'"n".*lose digits'):
            head.execute(f"INSERT INTO db.t (n) {rows}")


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


@pytest.mark.parametrize("kind", MYSQL)
def test_timestamp_of_mysql_says_what_it_refuses(head, attach, kind):
    attach(kind, "CREATE TABLE t (at_ timestamp NOT NULL DEFAULT '2024-01-01')")
    for value, reason in (("NULL", "'NULL'"), ("'2200-01-01'", "out of range")):
        with pytest.raises(duckdb.ConversionException, match=reason):
            head.execute(f"INSERT INTO db.t VALUES ({value})")


@pytest.mark.parametrize("kind", MYSQL)
def test_hour_that_the_zone_of_mysql_has_twice(head, servers, kind):
    change = 1_729_990_800
    database = servers.create(
        kind,
        f"""INSERT INTO mysql.time_zone VALUES (9001, 'N');
        INSERT INTO mysql.time_zone_name VALUES ('Twice', 9001);
        INSERT INTO mysql.time_zone_transition_type
            VALUES (9001, 0, 7200, 1, 'S'), (9001, 1, 3600, 0, 'W');
        INSERT INTO mysql.time_zone_transition VALUES (9001, 1000, 0), (9001, {change}, 1);
        SET GLOBAL time_zone = 'Twice';
        CREATE TABLE t (at_ timestamp(6) NULL); CREATE TABLE u LIKE t;""",
    )
    moments = [change - 1800, change + 1800]
    try:
        head.execute(f"""{database.attach("db")};
            INSERT INTO db.t SELECT to_timestamp(unnest({moments})); INSERT INTO db.u FROM db.t""")
    finally:
        database.run("SET GLOBAL time_zone = DEFAULT")
    stored = database.run("SELECT floor(unix_timestamp(at_)) FROM u ORDER BY 1")
    assert list(map(int, stored.split())) == moments


def test_timestamp_of_mariadb_takes_all_that_its_version_holds(head, attach):
    database = attach("mariadb", "CREATE TABLE t (at_ timestamp(6) NULL)")
    version = tuple(map(int, database.run("SELECT version()").split(".")[:2]))
    end = 2**32 if version >= (11, 5) else 2**31
    head.execute(f"INSERT INTO db.t SELECT to_timestamp({end}) - INTERVAL 1 MICROSECOND")
    with pytest.raises(duckdb.ConversionException, match="at_"):
        head.execute(f"INSERT INTO db.t SELECT to_timestamp({end})")
    assert head.execute("SELECT epoch_us(at_) + 1 FROM db.t").fetchall() == [(end * 10**6,)]


@pytest.mark.parametrize("kind", KINDS)
def test_file_can_be_added_to_the_table_that_was_made_of_it(head, attach, tmp_path, kind):
    attach(kind, "CREATE TABLE flags (ok BOOLEAN)")
    file = tmp_path / "a.csv"
    file.write_text("at_,ok\n2020-06-01T12:00:00-04:00,true\n2020-06-01T12:00:00+02:00,FALSE\n")
    head.execute(f"""SET TimeZone = 'Asia/Tokyo'; CREATE TABLE db.t AS FROM '{file}';
        INSERT INTO db.t FROM '{file}'; COPY db.t FROM '{file}';
        INSERT INTO db.t VALUES ('2020-06-01 12:00:00-04', 'true'), ('2020-06-01 19:00:00', '0');
        INSERT INTO db.flags SELECT ok FROM '{file}'; INSERT INTO db.flags VALUES ('t'), (1)""")
    read = "SELECT at_::TEXT, ok::INT, count(*) FROM db.t GROUP BY ALL ORDER BY ALL"
    assert head.execute(read).fetchall() == [
        ("2020-06-01 19:00:00+09", 0, 4),
        ("2020-06-02 01:00:00+09", 1, 4),
    ]
    assert head.execute("DELETE FROM db.t WHERE at_ = '2020-06-01 16:00:00+00'").fetchone() == (4,)
    assert head.execute("SELECT sum(ok::INT) FROM db.flags").fetchone() == (3,)
