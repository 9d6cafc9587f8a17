"""Poolers, balancers, narrow roles and servers that don't answer."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import pytest

from harness.activity import statements
from harness.pair import explain, sent, tasks
from harness.processes import configure, eventually
from harness.relay import Relay
from harness.servers import Servers, kinds_with
from harness.source_tables import ENDLESS, TABLE

NUMBERS = """CREATE TABLE t AS SELECT i AS id, md5(i::text) AS private
    FROM generate_series(1, 60000) AS i; ANALYZE;"""
MEDIAN = "SELECT median(id) FROM db.t"
OWN_SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session' ORDER BY 1"


@pytest.fixture
def spread(head, cluster):
    return configure(head, workers=",".join(worker.address for worker in cluster))


@pytest.mark.parametrize("connections", [1, 8])
def test_nothing_stays_set_behind_pgbouncer(head, servers, connections):
    pooled = servers.pooler(servers.create("postgres", NUMBERS), connections)
    before = pooled.run(OWN_SETTINGS)
    configure(head, disabled_rules="push_down").execute(pooled.attach("db"))
    sql = "SELECT count(*) FROM db.t AS x JOIN db.t AS y ON x.id = y.id + 1"
    assert head.execute(sql).fetchall() == [(59999,)]
    assert len(head.execute("FROM db.t LIMIT 3").fetchall()) == 3
    assert pooled.run(f"INSERT INTO t VALUES (0); {OWN_SETTINGS}") == before


@pytest.mark.parametrize("connections", [1, 8])
def test_workers_work_behind_pgbouncer(spread, servers, connections):
    spread.execute(servers.pooler(servers.create("postgres", NUMBERS), connections).attach("db"))
    assert spread.execute(MEDIAN).fetchall() == [(30000.5,)]
    assert ("got no answer" in explain(spread, MEDIAN)) == (connections == 1)


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_session_is_as_it_was_after_a_query(head, attach, kind):
    database = attach(kind, TABLE, options=", MAX_CONNECTIONS 1")
    head.execute("FROM db.t").fetchall()
    # A look at the catalog runs outside any transaction, on the connection that has just read.
    log = "SET GLOBAL log_output = 'TABLE', general_log = {};"
    database.run(log.format(1) + "TRUNCATE mysql.general_log")
    head.execute("FROM db.t").fetchall()
    changes = database.run(
        log.format(0) + "SELECT argument FROM mysql.general_log WHERE argument LIKE 'SET SESSION%'"
    ).splitlines()
    assert len(changes) == 2
    names = [pair.split()[-1] for pair in changes[0].split(" = ")[:-1]]
    show = "SELECT " + ", ".join(f"@@{name}" for name in names)
    assert database.run(f"{changes[0]}; {changes[1]}; {show}") == database.run(show)


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_servers_own_defaults_change_no_answer(head, servers, kind):
    database = servers.create(kind, f"{TABLE} CREATE TABLE u (a INT, b INT);")
    unusual = {
        "sql_mode": "'ANSI,NO_BACKSLASH_ESCAPES'",
        "sql_select_limit": "1",
        "autocommit": "0",
        "completion_type": "'CHAIN'",
    }
    usual = database.run("SELECT @@sql_mode")
    database.run("".join(f"SET GLOBAL {name} = {value};" for name, value in unusual.items()))
    try:
        head.execute(database.attach("db"))
        assert len(head.execute("DESCRIBE db.u").fetchall()) == 2
        for rows in (8, 9):
            assert len(head.execute("FROM db.t").fetchall()) == rows
            database.run("INSERT INTO t VALUES (0); COMMIT")
    finally:
        database.run(
            "".join(f"SET GLOBAL {name} = DEFAULT;" for name in unusual)
            + f"SET GLOBAL sql_mode = '{usual}'"
        )


@pytest.mark.parametrize(
    ("limit", "grant", "reason"),
    [
        (-1, "SELECT (id)", "need the SELECT privilege on the whole table"),
        (1, "SELECT", "the role allows 1"),
        (2, "SELECT", "the role allows 2"),
        (3, "SELECT", "in ranges of pages"),
    ],
)
def test_role_that_works_alone_works_with_workers(spread, servers, limit, grant, reason):
    database = servers.create("postgres", NUMBERS)
    role = database.name
    database.run(f"CREATE ROLE {role} LOGIN CONNECTION LIMIT {limit}; GRANT {grant} ON t TO {role}")
    spread.execute(replace(database, user=role).attach("db"))
    assert reason in explain(spread, MEDIAN)
    assert spread.execute(MEDIAN).fetchall() == [(30000.5,)]


@pytest.mark.parametrize("kind", ["mysql", "mariadb"])
def test_account_with_one_connection_serves_many_queries(head, servers, kind):
    database = servers.create(kind, TABLE)
    user = database.name
    database.run(
        f"CREATE USER {user} WITH MAX_USER_CONNECTIONS 1; GRANT SELECT (id) ON t TO {user}"
    )
    head.execute(replace(database, user=user).attach("db"))
    with ThreadPoolExecutor() as threads:
        results = threads.map(lambda _: head.cursor().execute("FROM db.t").fetchall(), range(8))
        assert {len(rows) for rows in results} == {8}


def test_head_reads_the_ranges_while_other_transactions_hold_all_connections(spread, attach):
    attach("postgres", NUMBERS, options=", MAX_CONNECTIONS 3")
    others = [spread.cursor() for _ in range(2)]
    for other in others:
        other.execute("BEGIN; SELECT count(*) FROM db.t").fetchall()
    assert spread.execute(MEDIAN).fetchall() == [(30000.5,)]
    assert (sent(spread), tasks(spread)[1]) == ((3, 60000), 3)


def test_standby_and_an_address_over_both_servers(spread):
    with Servers() as own:
        primary = own.create("postgres", NUMBERS)
        standby = own.standby(primary)
        spread.execute(standby.attach("db"))
        assert spread.execute(MEDIAN).fetchall() == [(30000.5,)]
        assert sent(spread) == (3, 60000)
        for targets in ([primary, standby], [primary, *[standby] * 100]):
            with Relay(*targets) as balancer:
                spread.execute(f"DETACH db; {balancer.database.attach('db')}")
                assert spread.execute(MEDIAN).fetchall() == [(30000.5,)]
                reasons = explain(spread, MEDIAN)
        assert "can't see the first one's snapshot" in reasons


@pytest.mark.parametrize("kind", kinds_with("server"))
@pytest.mark.parametrize("workers", ["", "2"])
def test_timeout_cancels_the_statement_in_the_source(head, attach, kind, workers):
    database = attach(kind, TABLE + ENDLESS)
    with pytest.raises(duckdb.Error, match="scoter_timeout_seconds"):
        configure(head, workers=workers, timeout_seconds=2).execute(
            "SELECT sum(id) FROM db.endless"
        )
    assert eventually(lambda: not statements(database))


@pytest.mark.parametrize("kind", kinds_with("server"))
def test_frozen_source_holds_up_no_interrupt_and_no_timeout(head, servers, kind):
    database = servers.create(kind, TABLE + ENDLESS)
    with Relay(database) as relay, ThreadPoolExecutor() as threads:
        head.execute(relay.database.attach("db"))
        query = threads.submit(head.execute, "SELECT sum(id) FROM db.endless")
        assert eventually(lambda: statements(database))
        relay.freeze()
        head.interrupt()
        with pytest.raises(duckdb.InterruptException):
            query.result(timeout=60)
        configure(head, timeout_seconds=1)
        for sql in ("FROM db.t", "SHOW ALL TABLES", relay.database.attach("again")):
            with pytest.raises(duckdb.Error, match="scoter_timeout_seconds"):
                threads.submit(head.execute, sql).result(timeout=60)
        relay.thaw()
        assert eventually(lambda: not statements(database))
        assert len(configure(head, timeout_seconds=0).execute("FROM db.t").fetchall()) == 8
