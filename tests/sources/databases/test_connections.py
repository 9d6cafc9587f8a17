"""Logins, secrets, the pool, and servers that fail."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import pytest

from harness.activity import connections, statements
from harness.pair import explain, sent
from harness.processes import configure, eventually
from harness.relay import Relay
from harness.servers import KINDS, free_port, kinds_with, type_of
from harness.source_tables import ENDLESS, MANY, TABLE

PASSWORD = "s3cr@t pa/ss"
IN_URI = "s3cr%40t%20pa%2Fss"
SERVERS = kinds_with("server")
GUARDED = {
    "scoter_postgres": f"""DROP ROLE IF EXISTS guarded;
        CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '{PASSWORD}';""",
    "scoter_mysql": f"""CREATE USER IF NOT EXISTS guarded IDENTIFIED BY '{PASSWORD}';
        GRANT ALL ON *.* TO guarded;""",
}


def kill(database):
    for number in connections(database):
        database.run(
            f"SELECT pg_terminate_backend({number})"
            if database.kind == "postgres"
            else f"KILL {number}"
        )


@pytest.mark.parametrize("kind", SERVERS)
def test_logins_work_and_never_show_the_password(head, servers, kind):
    database = servers.create(kind, TABLE + GUARDED[type_of(kind)])
    port, name = database.port, database.name
    scheme, key = ("postgresql", "dbname") if kind == "postgres" else ("mysql", "database")
    head.execute(
        f"""CREATE SECRET login (TYPE {type_of(kind)}, HOST '127.0.0.1', PORT {port},
            DATABASE '{name}', USER 'guarded', PASSWORD '{PASSWORD}');
        CREATE SECRET (TYPE {type_of(kind)}, PASSWORD '{PASSWORD}');
        ATTACH '' AS by_secret (TYPE {type_of(kind)}, SECRET login);
        ATTACH 'host=127.0.0.1 port={port} user=guarded {key}={name}'
            AS by_default (TYPE {type_of(kind)});
        DROP SECRET __default_{type_of(kind)};
        ATTACH 'host=127.0.0.1 port={port} user=guarded password=''{PASSWORD}'' {key}={name}'
            AS by_text (TYPE {type_of(kind)});
        ATTACH '{scheme}://guarded:{IN_URI}@127.0.0.1:{port}/{name}'
            AS by_uri (TYPE {type_of(kind)})"""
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


@pytest.mark.parametrize("written", ["dä t+%", "d%C3%A4%20t%2B%25"])
def test_mysql_uri_takes_names_as_they_are_typed(head, servers, written):
    database = servers.create("mysql")
    database.run(
        "CREATE DATABASE IF NOT EXISTS `dä t+%`; CREATE TABLE IF NOT EXISTS `dä t+%`.t (n int)"
    )
    uri = f"mysql://root@127.0.0.1:{database.port}/{written}?ssl-mode=disabled"
    assert head.execute(f"ATTACH '{uri}' AS d (TYPE scoter_mysql); FROM d.t").fetchall() == []


@pytest.mark.parametrize("kind", SERVERS)
def test_failed_login_names_the_source_and_not_the_password(head, servers, kind):
    port = servers.create(kind, GUARDED[type_of(kind)]).port
    scheme = "postgresql" if kind == "postgres" else "mysql"
    for text, cause in [
        (f"host=127.0.0.1 port={port} user=guarded password=s3cr", "denied|authentication failed"),
        (f"host=127.0.0.1 port={free_port()} password=s3cr", "connect"),
        ("host=127.0.0.1 password=two s3cr", "must be"),
        ("host=127.0.0.1 password=a s3cr=b", "must be|unknown key"),
        (f"host=127.0.0.1 port={port} user= password=s3cr", "mistyped"),
        ("host= password=s3cr", "mistyped"),
        ("host=127.0.0.1 port= password=s3cr", "mistyped"),
        (f"host=127.0.0.1 port={port} user=guarded;password=s3cr", "mistyped"),
        (f"host=127.0.0.1,user=guarded,password=s3cr port={port}", "mistyped"),
        (f"host=guarded:s3cr@127.0.0.1 port={port}", "mistyped"),
        (f"{scheme}://guarded:s3cr/db", "must"),
        (f"{scheme}://guarded:s3cr%FF@127.0.0.1:{port}/db", "denied|authentication failed"),
        (f"{scheme}://guarded:a@s3cr@127.0.0.1:{port}/db", "%40|denied"),
    ]:
        with pytest.raises(duckdb.IOException, match=f'(?s)Source "shop".*({cause})') as failure:
            head.execute(f"ATTACH '{text}' AS shop (TYPE {type_of(kind)})")
        assert "s3cr" not in str(failure.value)
    for password, cause in [
        ("s3cr", "Name this"),
        ("a/s3cr", "Name this"),
        ("a/b s3cr", "must be"),
    ]:
        text = f"host=127.0.0.1 port={port} password={password}"
        with pytest.raises(duckdb.Error, match=cause) as failure:
            head.execute(f"ATTACH '{text}' (TYPE {type_of(kind)})")
        assert "s3cr" not in str(failure.value)


@pytest.mark.parametrize("kind", SERVERS)
def test_password_goes_only_to_the_server_of_its_secret(head, servers, kind):
    database = replace(servers.create(kind, TABLE + GUARDED[type_of(kind)]), user="guarded")
    fields = f"TYPE {type_of(kind)}, HOST '127.0.0.1', PORT {database.port}, PASSWORD '{PASSWORD}'"
    head.execute(f"CREATE SECRET ({fields}); CREATE SECRET login ({fields})")
    head.execute(database.attach("own"))
    with Relay(database) as other:
        with pytest.raises(duckdb.IOException, match=r"no password supplied|using password: NO"):
            head.execute(other.database.attach("other"))
        with pytest.raises(duckdb.IOException, match="gives another port"):
            head.execute(other.database.attach("other", ", SECRET login"))


@pytest.mark.parametrize(
    ("kind", "pattern", "old", "message"),
    [
        ("postgres", rb"(?<=server_version\0)\d\d", b"13", r"PostgreSQL 13.* needs 14"),
        ("mysql", rb"(?<=^.\0\0\0\n)\d\.\d", b"5.7", r"MySQL 5\.7.* needs 8\.0\.20"),
        ("mariadb", rb"1\d\.\d+\.\d+(?=-MariaDB)", b"10.3.1", r"MariaDB 10\.3.* needs 10\.5"),
    ],
)
def test_old_server_is_refused_by_name(head, servers, kind, pattern, old, message):
    def older(reply):
        return re.sub(pattern, lambda found: old.ljust(len(found[0]), b"0"), reply, flags=re.S)

    with (
        Relay(servers.create(kind), edit=older) as relay,
        pytest.raises(duckdb.IOException, match=message),
    ):
        head.execute(relay.database.attach("db"))


def test_sqlite_follows_a_link_and_keeps_a_relative_uri(head, servers, tmp_path, monkeypatch):
    first, second = (servers.create("sqlite", f"CREATE TABLE t AS SELECT {n}") for n in (1, 2))
    link = tmp_path / "current"
    link.symlink_to(first.name)
    monkeypatch.chdir(tmp_path)
    head.execute("ATTACH 'file:current?mode=ro' AS uri (TYPE scoter_sqlite)")
    head.execute("ATTACH 'current' AS path (TYPE scoter_sqlite)")
    monkeypatch.chdir("/")
    assert head.execute("FROM uri.t, path.t").fetchall() == [(1, 1)]
    link.unlink()
    link.symlink_to(second.name)
    assert head.execute("FROM uri.t, path.t").fetchall() == [(2, 2)]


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


@pytest.mark.parametrize("kind", KINDS)
def test_interrupt_and_limit_cancel_the_statement(head, attach, kind):
    database = attach(kind, TABLE + ENDLESS)
    with ThreadPoolExecutor() as threads:
        query = threads.submit(head.execute, "SELECT sum(id) FROM db.endless")
        assert eventually(lambda: query.running() if kind == "sqlite" else statements(database))
        assert eventually(lambda: head.interrupt() or query.done())
        with pytest.raises(duckdb.InterruptException):
            query.result()
    database.run(MANY)
    assert len(head.execute("FROM db.many WHERE hash(id) > 0 LIMIT 3").fetchall()) == 3
    assert sent(head)[1] < 100_000
    assert kind == "sqlite" or eventually(lambda: not connections(database, busy=True))
