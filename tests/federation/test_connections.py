"""Logins, secrets, the pool, and servers that fail."""

import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from harness.pair import explain, sent
from harness.processes import configure, eventually
from harness.servers import free_port

PASSWORD = "s3cr@t pa/ss"
IN_URI = "s3cr%40t%20pa%2Fss"
SERVERS = ["postgres", "mysql"]
TABLE = "CREATE TABLE t (id BIGINT); INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8);"
GUARDED = {
    "postgres": f"""DROP ROLE IF EXISTS guarded;
        CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{PASSWORD}';""",
    "mysql": f"""CREATE USER IF NOT EXISTS guarded IDENTIFIED BY '{PASSWORD}';
        GRANT ALL ON *.* TO guarded;""",
}
ENDLESS = (
    "CREATE VIEW endless AS SELECT t.id FROM t, " + ", ".join(f"t t{i}" for i in range(14)) + ";"
)
OTHERS = {
    "postgres": "FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND backend_type = 'client backend'",
    "mysql": "FROM information_schema.processlist WHERE db = database() AND id <> connection_id()",
}


def connections(database, busy=False):
    state = "state = 'active'" if database.kind == "postgres" else "command <> 'Sleep'"
    column = "pid" if database.kind == "postgres" else "id"
    return database.run(
        f"SELECT {column} {OTHERS[database.kind]} AND {state if busy else 'true'}"
    ).split()


def kill(database):
    for number in connections(database):
        database.run(
            f"SELECT pg_terminate_backend({number})"
            if database.kind == "postgres"
            else f"KILL {number}"
        )


@pytest.mark.parametrize("kind", SERVERS)
def test_logins_work_and_never_show_the_password(head, servers, kind):
    database = servers.create(kind, TABLE + GUARDED[kind])
    port, name = database.port, database.name
    scheme, key = ("postgresql", "dbname") if kind == "postgres" else ("mysql", "database")
    head.execute(
        f"""CREATE SECRET login (TYPE scoter_{kind}, HOST '127.0.0.1', PORT {port},
            DATABASE '{name}', USER 'guarded', PASSWORD '{PASSWORD}');
        CREATE SECRET (TYPE scoter_{kind}, PASSWORD '{PASSWORD}');
        ATTACH '' AS by_secret (TYPE scoter_{kind}, SECRET login);
        ATTACH 'host=127.0.0.1 port={port} user=guarded {key}={name}'
            AS by_default (TYPE scoter_{kind});
        DROP SECRET __default_scoter_{kind};
        ATTACH 'host=127.0.0.1 port={port} user=guarded password=''{PASSWORD}'' {key}={name}'
            AS by_text (TYPE scoter_{kind});
        ATTACH '{scheme}://guarded:{IN_URI}@127.0.0.1:{port}/{name}'
            AS by_uri (TYPE scoter_{kind})"""
    )
    configure(head, workers="2")
    shown = ""
    for way in ("secret", "default", "text", "uri"):
        assert len(head.execute(f"FROM by_{way}.t").fetchall()) == 8
        shown += str(head.execute("FROM scoter_remote_queries()").fetchall())
        shown += explain(head, f"FROM by_{way}.t") + explain(head, f"ANALYZE FROM by_{way}.t")
    shown += str(
        [head.execute(f"FROM duckdb_{it}()").fetchall() for it in ("databases", "secrets")]
    )
    assert "guarded" in shown
    assert "s3cr" not in shown


@pytest.mark.parametrize("kind", SERVERS)
def test_failed_login_names_the_source_and_not_the_password(head, servers, kind):
    port = servers.create(kind, GUARDED[kind]).port
    scheme = "postgresql" if kind == "postgres" else "mysql"
    for text, cause in [
        (f"host=127.0.0.1 port={port} user=guarded password=s3cr", "denied|authentication failed"),
        (f"host=127.0.0.1 port={free_port()} password=s3cr", "connect"),
        ("host=127.0.0.1 password=two s3cr", "must be"),
        ("host=127.0.0.1 password=a s3cr=b", "must be|unknown key"),
        (f"{scheme}://guarded:a@s3cr@127.0.0.1:{port}/db", "%40|denied"),
    ]:
        with pytest.raises(duckdb.IOException, match=f'(?s)Source "shop".*({cause})') as failure:
            head.execute(f"ATTACH '{text}' AS shop (TYPE scoter_{kind})")
        assert "s3cr" not in str(failure.value)
    with pytest.raises(duckdb.BinderException, match="Name this source") as failure:
        head.execute(f"ATTACH 'password=s3cr host=127.0.0.1 port={port}' (TYPE scoter_{kind})")
    assert "s3cr" not in str(failure.value)


def test_tls_options(head, servers):
    def attach(database, options):
        head.execute(
            f"ATTACH OR REPLACE '{database.location} {options}' AS db (TYPE scoter_{database.kind})"
        )

    with pytest.raises(duckdb.IOException, match="SSL"):
        attach(servers.create("postgres"), "sslmode=require")
    mysql = servers.create("mysql")
    cipher = """SELECT variable_value <> '' FROM db.performance_schema.session_status
        WHERE variable_name = 'Ssl_cipher'"""
    for options, encrypted in [
        ("", True),
        ("ssl_mode=required", True),
        ("ssl_mode=disabled", False),
    ]:
        attach(mysql, options)
        assert head.execute(cipher).fetchone() == (encrypted,), options
    with pytest.raises(duckdb.IOException, match="TLS"):
        attach(
            mysql, f"ssl_ca={os.environ['CONDA_PREFIX']}/ssl/cacert.pem"
        )  # none signed the server's


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("ATTACH '{}/absent.db' AS db (TYPE scoter_sqlite)", 'Source "db".*absent.db'),
        ("ATTACH '{}/text' AS db (TYPE scoter_sqlite)", 'Source "db".*not a database'),
        ("ATTACH '{}/text' AS db (TYPE scoter_sqlite, MAX_CONNECTIONS 0)", "from 1 to"),
        ("ATTACH '{}/text' AS db (TYPE scoter_sqlite, FAST)", "not fast"),
        ("ATTACH '' AS db (TYPE scoter_mysql, SECRET absent)", 'no secret "absent"'),
        (
            "SET enable_external_access = false; ATTACH 'x' AS db (TYPE scoter_sqlite)",
            "external_access",
        ),
    ],
)
def test_bad_attach(head, tmp_path, sql, cause):
    (tmp_path / "text").write_text("not SQLite" * 100)
    with pytest.raises(duckdb.Error, match=cause):
        head.execute(sql.format(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


@pytest.mark.parametrize("kind", SERVERS)
def test_connections_are_kept_capped_and_replaced(head, attach, kind):
    database = attach(kind, TABLE, options=", MAX_CONNECTIONS 2")
    (first,) = connections(database)
    head.execute("SET threads = 8; SET scoter_disabled_rules = 'push_down'")
    sql = "SELECT count(*) FROM " + " NATURAL JOIN ".join(
        f"(SELECT id FROM db.t WHERE id < {n})" for n in range(5, 15)
    )
    with ThreadPoolExecutor(6) as threads:
        cursors = [configure(head.cursor(), disabled_rules="push_down") for _ in range(6)]
        assert set(threads.map(lambda own: own.execute(sql).fetchone(), cursors)) == {(4,)}
    for own in cursors:
        own.close()
    assert first in connections(database)
    assert len(connections(database)) <= 2
    kill(database)
    assert eventually(lambda: not connections(database))
    assert head.execute(sql).fetchone() == (4,)
    head.execute("DETACH db")
    assert eventually(lambda: not connections(database))


@pytest.mark.parametrize("kind", SERVERS)
def test_connection_that_drops_gives_an_error_and_no_short_result(head, attach, kind):
    database = attach(kind, TABLE + ENDLESS)
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(head.execute, "SELECT max(hash(id)) FROM db.endless")
        assert eventually(lambda: "endless" in "".join(statements(database)))
        kill(database)
        with pytest.raises(duckdb.IOException, match='Source "db"'):
            reading.result()
    assert len(head.execute("FROM db.t").fetchall()) == 8


def statements(database):
    column = "query" if database.kind == "postgres" else "info"
    running = database.run(f"SELECT {column} {OTHERS[database.kind]}").splitlines()
    return [line for line in running if " AS c0 " in line]


@pytest.mark.parametrize("kind", [*SERVERS, "sqlite"])
def test_interrupt_and_limit_cancel_the_statement(head, attach, kind):
    database = attach(kind, TABLE + ENDLESS)
    with ThreadPoolExecutor() as threads:
        query = threads.submit(head.execute, "SELECT sum(id) FROM db.endless")
        assert eventually(lambda: query.running() if kind == "sqlite" else statements(database))
        assert eventually(lambda: head.interrupt() or query.done())
        with pytest.raises(duckdb.InterruptException):
            query.result()
    database.run(
        f"CREATE VIEW many AS SELECT t.id FROM t, {', '.join(f't t{i}' for i in range(6))};"
    )
    assert len(head.execute("FROM db.many WHERE hash(id) > 0 LIMIT 3").fetchall()) == 3
    assert sent(head)[1] < 100_000
    assert kind == "sqlite" or eventually(lambda: not connections(database, busy=True))
