"""Dates and moments reach a source unchanged, whatever its zone and its range."""

import duckdb
import pytest

from harness.servers import KINDS

MYSQL = ["mysql", "mariadb"]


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
