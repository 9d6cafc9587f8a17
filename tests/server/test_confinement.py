"""What a client of `scoter serve` can't do."""

import os
import sqlite3
import subprocess
from pathlib import Path

import adbc_driver_manager as adbc
import pytest
from adbc_driver_flightsql import DatabaseOptions, dbapi
from pyarrow import flight

from harness import lakes, processes
from harness.certificates import Authority
from harness.flight_sql import connect, rows
from harness.store import proxy

SECRET = "not-for-clients"
REFUSED = [
    "FROM read_text('{folder}/init.sql')",
    "FROM read_text('{folder}/data/../init.sql')",
    "FROM read_text('{folder}/data/link')",
    "FROM read_parquet(['{folder}/data/00000000.parquet', '{folder}/private.parquet'])",
    "FROM glob('{folder}/*')",
    "FROM '{folder}/data/links/*.parquet'",
    "COPY t TO '{folder}/stray.csv'",
    "COPY t TO '{folder}/data/00000000.parquet'",
    "COPY t TO 'file://{folder}/data/stray.csv'",
    "COPY t TO '{folder}/out/../data/stray.csv'",
    "COPY t TO '{folder}/out/link/stray.csv'",
    "COPY t TO '{folder}/out/link/../stray.csv'",
    "COPY t TO '{folder}/out/dangling' (USE_TMP_FILE false)",
    "COPY (SELECT i, i % 2 AS p FROM t) TO '{folder}/stray' (PARTITION_BY p)",
    "COPY (SELECT i, i % 2 AS p FROM t) TO '{folder}/data' (PARTITION_BY p, OVERWRITE)",
    "COPY t TO '{folder}/out/a' (PER_THREAD_OUTPUT, FILENAME_PATTERN '../../data/stray')",
    "EXPLAIN ANALYZE COPY t TO '{folder}/data/stray.json'",
    "COPY t TO '{folder}/out/.scoter-stray'",
    "EXPORT DATABASE '{folder}/data/stray'",
    "FORCE CHECKPOINT",
    "ATTACH ':memory:' AS other",
    "ATTACH '{folder}/data/notes.db' AS notes (TYPE scoter_sqlite)",
    "EXPLAIN ANALYZE SET scoter_workers = ''",
    "DETACH kept",
    "LOAD json",
    "FROM duckdb_secrets()",
    "FROM query('FROM duckdb_secrets()')",
    "CREATE MACRO m() AS TABLE FROM duckdb_secrets(); FROM m()",
    "PREPARE p AS FROM duckdb_secrets(); EXECUTE p",
    "CREATE SECRET s (TYPE http)",
    "DROP SECRET kept",
    "CALL enable_logging()",
    "PRAGMA enable_profiling",
    "SET scoter_workers = '1'",
    "RESET scoter_workers",
    "SET GLOBAL TimeZone = 'UTC'",
    "SET enable_external_access = true",
    "SET lock_configuration = false",
    "SET memory_limit = '1MB'",
]


def test_refused(serve, tmp_path):
    server = serve(
        init=f"ATTACH ':memory:' AS kept; CREATE SECRET kept (TYPE s3, SECRET '{SECRET}')"
    )
    (tmp_path / "data" / "link").symlink_to(tmp_path / "init.sql")
    processes.plain().execute(f"COPY (SELECT 1::BIGINT AS i) TO '{tmp_path}/private.parquet'")
    (tmp_path / "data" / "links").mkdir()
    (tmp_path / "data" / "links" / "0.parquet").symlink_to(tmp_path / "data" / "00000000.parquet")
    (tmp_path / "data" / "links" / "1.parquet").symlink_to(tmp_path / "private.parquet")
    (tmp_path / "out" / "link").symlink_to(tmp_path / "data")
    (tmp_path / "out" / "dangling").symlink_to(tmp_path / "data" / "stray.csv")
    with connect(server.address) as client:
        for sql in REFUSED:
            with pytest.raises(adbc.Error, match="Permission Error"):
                rows(client, sql.format(folder=tmp_path))
        rows(client, f"COPY (SELECT i, i % 2 AS p FROM t) TO '{tmp_path}/out/a' (PARTITION_BY p)")
        assert rows(client, f"SELECT count(*) FROM '{tmp_path}/out/a/*/*.csv'") == [(6000,)]
        assert rows(client, "SELECT count(*) FROM t") == [(6000,)]
    assert not list(tmp_path.glob("**/stray*"))


def test_writes_below_allow_write(client, tmp_path):
    for target, options, pattern in [
        ("out", "PARTITION_BY p, OVERWRITE", "*/*.csv"),
        ("out/one.csv", "HEADER", ""),
        ("out/many", "PER_THREAD_OUTPUT, OVERWRITE", "*.csv"),
    ]:
        for _ in "ab":
            rows(client, f"COPY (SELECT i, i % 2 AS p FROM t) TO '{tmp_path / target}' ({options})")
        assert rows(client, f"SELECT count(*) FROM '{tmp_path / target / pattern}'") == [(6000,)]


def test_clients_can_run_no_python(client):
    with pytest.raises(adbc.Error, match="SQL can't call scoter_python"):
        rows(client, "SELECT scoter_python('f', i) FROM t")


def test_clients_see_no_staged_files(client, tmp_path):
    staged = tmp_path / "data" / ".scoter-staging" / "unfinished"
    staged.mkdir(parents=True)
    (staged / "a.staged").touch()
    assert rows(client, f"SELECT count(*) FROM glob('{tmp_path}/data/**')") == [(3,)]


def test_own_files_stay_private_inside_an_allowed_folder(serve, tmp_path):
    with processes.plain() as plain:
        plain.execute(f"ATTACH '{tmp_path}/other.duckdb'; CREATE TABLE other.u AS SELECT 1")
    sqlite3.connect(tmp_path / "notes.db").execute("CREATE TABLE u (i)").connection.close()
    init = f"""ATTACH '{tmp_path}/other.duckdb' (READ_ONLY);
        ATTACH '{tmp_path}/notes.db' AS notes (TYPE scoter_sqlite); SET memory_limit = '40MB'"""
    variables = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "SCOTER_CLIENT_TOKEN": ""}
    options = ("-d", "own.duckdb", "--allow-write", tmp_path, "--allow", "/proc")
    server = serve(*options, init=init, env=variables, cwd=tmp_path)
    with connect(server.address, (tmp_path / "scoter/client-token").read_text().strip()) as client:
        rows(client, "CREATE TEMP TABLE spilled AS SELECT hash(range) FROM range(9_000_000)")
        rows(client, "CREATE TABLE u AS SELECT 1")
        spill = list(tmp_path.glob("**/duckdb_temp_*"))
        assert spill
        own = ["own.duckdb", "own.duckdb.wal", "other.duckdb", "other.duckdb.wal", "notes.db"]
        own += ["notes.db-wal", "scoter/client-token", "init.sql", "/proc/self/environ", *spill]
        for name in own:
            for sql in ("FROM read_blob('{}')", "COPY t TO '{}' (FORMAT csv, USE_TMP_FILE false)"):
                with pytest.raises(adbc.Error, match="Permission Error"):
                    rows(client, sql.format(tmp_path / name))
        with pytest.raises(adbc.Error, match="holds files of the server's own"):
            rows(client, f"COPY t TO '{tmp_path}' (FORMAT csv, PER_THREAD_OUTPUT, OVERWRITE)")
        listed = rows(client, f"SELECT filename FROM read_blob('{tmp_path}/**')")
        assert {Path(name).suffix for (name,) in listed} == {".parquet"}
        assert rows(client, "CHECKPOINT; SELECT count(*) FROM spilled, other.u") == [(9_000_000,)]


def test_keys_work_but_never_show(serve, store, servers):
    url = store.new_bucket()
    processes.plain().execute(f"{store.create_secret()}; COPY (SELECT 7) TO '{url}/a.parquet'")
    source = servers.create("postgres").attach("shop").replace("host=", f"password={SECRET} host=")
    init = f"{source}; SET GLOBAL s3_endpoint = '{store.endpoint}'; SET GLOBAL s3_use_ssl = false; "
    keys = {"AWS_ACCESS_KEY_ID": store.key, "AWS_SECRET_ACCESS_KEY": store.secret}
    server = serve(
        "--allow", url, init=init + "SET GLOBAL s3_url_style = 'path'", env=os.environ | keys
    )
    with connect(server.address) as client:
        assert rows(client, f"FROM '{url}/*.parquet'") == [(7,)]
        seen = str([rows(client, f"FROM duckdb_{what}()") for what in ("settings", "databases")])
    assert store.secret not in seen
    assert SECRET not in seen


def test_unconfined_clients_may_attach(serve):
    with connect(serve("--unconfined").address) as client:
        assert rows(client, "ATTACH ':memory:' AS other; USE other; SELECT current_database()") == [
            ("other",)
        ]


@pytest.mark.parametrize(
    "token", ["", "wrong", os.environ["SCOTER_TOKEN"]], ids=["none", "wrong", "cluster's"]
)
def test_every_call_needs_the_clients_token(server, token):
    with pytest.raises(adbc.Error, match="Wrong token"), connect(server.address, token) as client:
        rows(client, "SELECT 1")
    options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())])
    with flight.connect(f"grpc://{server.address}") as raw:
        for call in (
            lambda: list(raw.list_actions(options)),
            lambda: raw.do_get(flight.Ticket(b"x"), options).read_all(),
            lambda: list(raw.do_action("CloseSession", options)),
        ):
            with pytest.raises(flight.FlightUnauthenticatedError):
                call()


def test_token_as_a_password(server):
    login = {"username": "any", "password": os.environ["SCOTER_CLIENT_TOKEN"]}
    with dbapi.connect(f"grpc://{server.address}", db_kwargs=login, autocommit=True) as client:
        assert rows(client, "SELECT count(*) FROM t") == [(6000,)]


def test_tls(serve, tmp_path):
    own, other = Authority(tmp_path / "own"), Authority(tmp_path / "other")
    server = serve(*own.options())

    def ask(authority):
        roots = {DatabaseOptions.TLS_ROOT_CERTS.value: authority.root.read_text()}
        with connect(server.address, scheme="grpc+tls", **roots) as client:
            return rows(client, "SELECT count(*) FROM t")

    assert ask(own) == [(6000,)]
    with pytest.raises(adbc.Error, match="certificate"):
        ask(other)


@pytest.mark.parametrize(
    ("init", "variables", "cause"),
    [
        ("SELECT 1", {"SCOTER_CLIENT_TOKEN": os.environ["SCOTER_TOKEN"]}, "must differ"),
        (f"CREATE SECRET (TYPE s3, SECRET '{SECRET}' oops)", {}, "syntax error"),
        (f"SET http_proxy_password = '{SECRET}'", {}, "secret of TYPE http"),
        (f"SET http_proxy = 'http://me:{SECRET}@127.0.0.1:9'", {}, "secret of TYPE http"),
        (f"SET http_proxy = 'me:{SECRET}@127.0.0.1'", {}, "secret of TYPE http"),
        (f"SET custom_extension_repository = 'http://me:a/{SECRET}@127.0.0.1'", {}, "repository"),
        (f"SET password = '{SECRET}'", {}, "setting password"),
        ("BEGIN", {}, "transaction open"),
    ],
)
def test_server_that_would_be_unsafe_does_not_start(tmp_path, init, variables, cause):
    (tmp_path / "init.sql").write_text(init)
    command = ["scoter", "serve", "--init", tmp_path / "init.sql"]
    done = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert SECRET not in done.stderr


@pytest.mark.parametrize("option", ["s3_endpoint", "%733_endpoint"])
def test_url_cannot_name_another_endpoint(serve, store, option):
    url = store.new_bucket()
    processes.plain().execute(f"{store.create_secret()}; COPY (SELECT 7) TO '{url}/a.parquet'")
    server = serve("--allow-write", url, init=store.create_secret())
    with proxy(store) as other, connect(server.address) as client:
        assert rows(client, f"FROM '{url}/a.parquet'") == [(7,)]
        for sql in ("FROM read_parquet('{}')", "COPY t TO '{}' (FORMAT parquet)"):
            with pytest.raises(adbc.Error, match="can't hold a"):
                rows(client, sql.format(f"{url}/a.parquet?{option}={other.endpoint}"))
        assert other.requests == []


def test_store_is_read_only_under_allow(serve, store):
    url = store.new_bucket()
    processes.plain().execute(f"{store.create_secret()}; COPY (SELECT 7) TO '{url}/in/a.parquet'")
    server = serve(
        "--allow", f"{url}/in", "--allow-write", f"{url}/out", init=store.create_secret()
    )
    with connect(server.address) as client:
        for sql in ("COPY t TO '{}/in/a.parquet'", "COPY t TO '{}/out/../in/a.parquet'"):
            with pytest.raises(adbc.Error, match="Permission Error"):
                rows(client, sql.format(url))
        rows(client, f"COPY (SELECT i, i % 2 AS p FROM t) TO '{url}/out' (PARTITION_BY p)")
        assert rows(client, f"SELECT count(*) FROM '{url}/out/*/*.csv'") == [(6000,)]
        assert rows(client, f"FROM '{url}/in/a.parquet'") == [(7,)]


def test_error_quotes_no_password(serve, store):
    url = f"http://{store.endpoint}"
    secret = f"CREATE SECRET (TYPE http, HTTP_PROXY 'http://me:{SECRET}@127.0.0.1:9')"
    server = serve("--allow", url, init=secret)
    with connect(server.address) as client, pytest.raises(adbc.Error, match="http_proxy") as error:
        rows(client, f"FROM '{url}/a.parquet'")
    assert SECRET not in str(error.value)


def test_lake_lies_within_the_same_limits(serve, tmp_path):
    data = tmp_path / "lake"
    data.mkdir()
    init = f"""LOAD '{lakes.extension("ducklake")}';
        ATTACH 'ducklake:{tmp_path}/lake.db' AS lake (DATA_PATH '{data}/');
        CREATE TABLE lake.t AS FROM range(5000)"""
    server = serve("--allow", tmp_path / "data", "--allow", data, init=init)
    files = sorted(data.rglob("*"))
    with connect(server.address) as client:
        assert rows(client, "SELECT sum(range)::INT FROM lake.t") == [(12497500,)]
        with pytest.raises(adbc.Error, match="No --allow-write of this server covers"):
            rows(client, "INSERT INTO lake.t FROM lake.t")
    assert sorted(data.rglob("*")) == files
