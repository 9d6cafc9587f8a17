"""A change is part of DuckDB's transaction, also when a process dies."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

from harness import processes
from harness.pair import write_files
from harness.processes import eventually
from harness.servers import KINDS, kinds_with, type_of
from harness.source_tables import listed

TABLE = "CREATE TABLE t (id BIGINT PRIMARY KEY, s TEXT); INSERT INTO t VALUES (-1, 'a'), (-2, 'b');"
BEFORE = [(-2, "b"), (-1, "a")]
ENDLESS = "SELECT i AS id, repeat('x', 200) AS s FROM range(1_000_000_000) AS r(i)"


def rows(side):
    return side.execute("FROM db.t ORDER BY id").fetchall()


def has_uncommitted_rows(database):
    if database.kind == "sqlite":
        return Path(database.name).stat().st_size > 1e6  # more than its cache holds
    if database.kind == "postgres":
        question = "SELECT max(tuples_processed) FROM pg_stat_progress_copy"
    else:
        time.sleep(0.15)  # this table is refreshed only after a pause
        question = "SELECT coalesce(max(trx_rows_modified), 0) FROM information_schema.innodb_trx"
    return int(database.run(question) or 0) > 1000


@pytest.mark.parametrize(
    "script",
    [
        f"INSERT INTO db.t {ENDLESS}",
        f"BEGIN; UPDATE db.t SET s = upper(s); DELETE FROM db.t; INSERT INTO db.t {ENDLESS}",
        f"CREATE OR REPLACE TABLE db.t AS {ENDLESS}",
        f"BEGIN; DROP TABLE db.t; CREATE TABLE db.other AS {ENDLESS}",
    ],
    ids=["insert", "several", "replace", "drop"],
)
@pytest.mark.parametrize("kind", KINDS)
def test_killed_head_leaves_the_table_as_it_was(servers, head, kind, script):
    database = servers.create(kind, TABLE)
    assert eventually(lambda: not has_uncommitted_rows(database))
    with subprocess.Popen(["scoter", "sql", f"{database.attach('db')}; {script}"]) as writer:
        try:
            assert eventually(lambda: has_uncommitted_rows(database) or writer.poll())
            assert writer.poll() is None
        finally:
            writer.kill()
    head.execute(database.attach("db"))
    assert (rows(head), listed(head)) == (BEFORE, ["t"])
    assert head.execute("UPDATE db.t SET s = 'free'").fetchone() == (2,)


@pytest.mark.parametrize("survivors", [0, 1])
@pytest.mark.parametrize("kind", ["postgres", "sqlite"])
def test_killed_worker_gives_all_rows_or_none(servers, tmp_path, kind, survivors):
    count = 1_000_000
    database = servers.create(kind, TABLE)
    with processes.plain() as plain:
        pattern = write_files(plain, f"FROM range({count}) AS r(i)", tmp_path / "in", 40)
    with (
        processes.workers(1 + survivors, "--threads", 1) as cluster,
        processes.head(cluster, stage_tasks=40) as head,
        ThreadPoolExecutor() as threads,
    ):
        head.execute(database.attach("db"))
        write = threads.submit(
            head.execute, f"INSERT INTO db.t SELECT i, md5(i::TEXT) FROM '{pattern}'"
        )
        assert eventually(lambda: has_uncommitted_rows(database))
        cluster[0].process.kill()
        assert (write.exception() is None) == (survivors > 0)
        head.execute("SET scoter_workers = ''")
        assert head.execute("SELECT count(*) FROM db.t").fetchone() == (2 + count * survivors,)


@pytest.mark.parametrize("kind", KINDS)
def test_error_or_interrupt_halfway(head, attach, kind):
    database = attach(kind, TABLE)
    late = "SELECT i, if(i < 300000, 'x', error('late')) FROM range(300001) AS r(i)"
    with pytest.raises(duckdb.InvalidInputException, match="late"):
        head.execute(f"INSERT INTO db.t {late}")
    with pytest.raises(duckdb.ConstraintException):
        head.execute("INSERT INTO db.t SELECT i % 50000, 'x' FROM range(50001) AS r(i)")
    assert eventually(lambda: not has_uncommitted_rows(database))
    with ThreadPoolExecutor() as threads:
        write = threads.submit(head.execute, f"INSERT INTO db.t {ENDLESS}")
        has_begun = eventually(lambda: has_uncommitted_rows(database))
        head.interrupt()
        assert has_begun
        assert isinstance(write.exception(), duckdb.InterruptException)
    head.execute("BEGIN; DELETE FROM db.t")
    with pytest.raises(duckdb.ConversionException):
        head.execute("INSERT INTO db.t SELECT s, s FROM (VALUES ('x')) AS v(s)")
    head.execute("COMMIT")
    assert rows(head) == BEFORE


@pytest.mark.parametrize("kind", KINDS)
def test_only_its_own_reads_see_a_change_before_the_commit(head, attach, kind):
    attach(kind, TABLE)
    other = head.cursor()
    head.execute("BEGIN")
    assert rows(head) == BEFORE
    head.execute("INSERT INTO db.t VALUES (1, 'c'); DELETE FROM db.t WHERE id = -1")
    assert head.execute("SELECT count(*) FROM (FROM db.t LIMIT 1), range(2)").fetchone() == (2,)
    assert (rows(head), rows(other)) == ([(-2, "b"), (1, "c")], BEFORE)
    head.execute("COMMIT; BEGIN; CREATE TABLE db.u AS FROM db.t; DROP TABLE db.t")
    head.execute("UPDATE db.u SET s = upper(s); CREATE TABLE db.t AS FROM db.u WHERE id > 0")
    assert head.execute("SELECT count(*) FROM db.u a JOIN db.u b USING (id)").fetchone() == (2,)
    assert (listed(head), listed(other)) == (["t", "u"], ["t"])
    head.execute("COMMIT")
    assert (listed(other), rows(other)) == (["t", "u"], [(1, "C")])


def test_workers_read_no_ranges_that_miss_a_change(servers, cluster):
    script = "CREATE TABLE t AS SELECT i AS id FROM generate_series(1, 50000) AS i; ANALYZE"
    with processes.head(cluster) as head:
        head.execute(servers.create("postgres", script).attach("db"))
        head.execute("BEGIN; INSERT INTO db.t SELECT id + (sqrt(id) * 0)::INT FROM db.t")
        assert head.execute("SELECT count(*) FROM scoter_tasks() WHERE stage > 0").fetchone()[0] > 1
        assert head.execute("SELECT count(sqrt(id)) FROM db.t").fetchone() == (100000,)


@pytest.mark.parametrize("table", [TABLE, TABLE.replace("PRIMARY KEY", "")])
@pytest.mark.parametrize("kind", kinds_with("server"))
def test_no_update_is_lost(head, attach, kind, table):
    database = attach(kind, table)
    head.execute("BEGIN")
    assert rows(head) == BEFORE
    database.run("UPDATE t SET s = 'theirs' WHERE id = -1")
    with pytest.raises(duckdb.TransactionException, match="again"):
        head.execute("UPDATE db.t SET s = upper(s)")
    head.execute("ROLLBACK")
    assert rows(head) == [(-2, "b"), (-1, "theirs")]


def test_commit_that_fails_says_so(head, attach):
    database = attach("postgres", "CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    with pytest.raises(duckdb.TransactionException, match="duplicate key"):
        head.execute("INSERT INTO db.t VALUES (1), (1)")
    head.execute("BEGIN; INSERT INTO db.t VALUES (1)")
    database.run(f"""SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
        WHERE datname = '{database.name}' AND application_name = 'scoter'""")
    with pytest.raises(duckdb.TransactionException, match='"db"'):
        head.execute("COMMIT")
    assert rows(head) == []


def test_changes_pass_a_pooler(servers, head):
    database = servers.pooler(servers.create("postgres", TABLE), 1)
    head.execute(database.attach("db"))
    head.execute(
        "UPDATE db.t SET s = upper(s); CALL scoter_query('db', 'DELETE FROM t WHERE id = -1')"
    )
    assert database.run("SELECT s FROM t") == "B"


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_what_mysql_could_not_take_back_is_refused(head, attach, kind):
    litter = f"scoter_draft_{'0' * 32}_1"
    database = attach(
        kind,
        f"""{TABLE} CREATE TABLE old (i int) ENGINE = MyISAM; CREATE VIEW v AS SELECT * FROM t;
        CREATE TABLE child (id BIGINT, FOREIGN KEY (id) REFERENCES t (id));
        CREATE TABLE keyless (i int); CREATE TABLE {litter} (i int);""",
    )
    for sql, cause in [
        ("INSERT INTO db.old VALUES (1)", "MyISAM can't roll back"),
        ("DELETE FROM db.v", "is a view"),
        ("DROP TABLE db.v", "is a view"),
        ("CREATE OR REPLACE TABLE db.t AS SELECT 1 AS i", '"child" has a foreign key'),
        ("DELETE FROM db.keyless WHERE random() < 0.5", "no primary key"),
        ("DELETE FROM db.t; CREATE TABLE db.u (i INT)", "two transactions"),
        ("DROP TABLE db.old; DELETE FROM db.t", "two transactions"),
        ("CALL scoter_query('db', 'ALTER TABLE t ADD n int')", "can't be part of a transaction"),
    ]:
        with pytest.raises(duckdb.Error, match=cause):
            head.execute(f"BEGIN; {sql}")
        head.execute("ROLLBACK")
    assert rows(head) == BEFORE
    assert litter not in listed(head)
    head.execute("CREATE OR REPLACE TABLE db.old AS SELECT 1 AS i")
    assert database.run("SHOW TABLES").split() == ["child", "keyless", "old", "t", "v"]


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_mysql_needs_no_default_database(servers, head, kind):
    database = servers.create(kind, TABLE)
    head.execute(database.attach("db").replace(f"database={database.name}", ""))
    table = f"db.{database.name}.t"
    head.execute(f"DELETE FROM {table} WHERE id = -1; DELETE FROM {table} WHERE upper(s) = 'B'")
    assert database.run("SELECT count(*) FROM t") == "0"


@pytest.mark.parametrize("kind", kinds_with("server"))
def test_change_keeps_to_the_rows_that_the_transaction_saw(head, attach, kind):
    database = attach(kind, f"{TABLE} CREATE TABLE moved (id BIGINT, s TEXT);")
    head.execute("BEGIN")
    assert rows(head) == BEFORE
    database.run("INSERT INTO t VALUES (5, 'later')")
    for sql in ("INSERT INTO db.moved FROM db.t", "DELETE FROM db.t"):
        assert head.execute(sql).fetchone() == (2,)
    head.execute("COMMIT")
    assert rows(head) == [(5, "later")]


@pytest.mark.parametrize("kind", KINDS)
def test_table_is_read_through_another_attachment(head, attach, kind):
    database = attach(kind, "")
    other = f"file:{database.name}" if kind == "sqlite" else database.location
    other = other.replace("127.0.0.1", "127.1")
    head.execute(f"ATTACH '{other}' AS two (TYPE {type_of(kind)}, READ_ONLY)")
    head.execute("CREATE TABLE db.t AS SELECT i, repeat('x', 99) AS s FROM range(150000) AS r(i)")
    head.execute("SET scoter_timeout_seconds = 60; CREATE OR REPLACE TABLE db.t AS FROM two.t")
    head.execute("INSERT INTO db.t FROM two.t LIMIT 5")
    assert head.execute("SELECT count(*) FROM two.t").fetchone() == (150005,)
