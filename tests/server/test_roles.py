"""Each role against each thing that it mustn't do. The users are those of stored/users-1.json."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import adbc_driver_manager as adbc
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness.flight_sql import rows
from harness.users import log_in, write_users

# ann is an admin. bob writes within some catalogs and folders, cy reads all, and di one source.
EVERYONE = ["ann", "bob", "cy", "di", "shared"]
WRITERS = "ann bob shared"
NOT_NARROWED = "ann cy shared"
SECRET = "salary-of-42"
INIT = f"""
CREATE TABLE own AS SELECT 1 AS i; CREATE SEQUENCE numbers;
ATTACH ':memory:' AS hr; CREATE TABLE hr.pay AS SELECT '{SECRET}' AS "{SECRET}";
CREATE VIEW hr.fixed AS SELECT '{SECRET}'; CREATE MACRO hr.told() AS '{SECRET}';
CREATE MACRO hr.listed() AS TABLE SELECT '{SECRET}'; CREATE TYPE hr.grade AS ENUM ('{SECRET}');
CREATE TABLE hr."{SECRET}" (i INT); CREATE VIEW through AS SELECT 1 FROM hr.pay;
"""
# A statement, and who may run it. Each of those leaves what the next one needs.
ALLOWED = {
    "FROM memory.t": f"{WRITERS} cy",
    "FROM memory.own": f"{WRITERS} cy",
    "FROM shop.orders": " ".join(EVERYONE),
    "CREATE TEMP TABLE mine AS SELECT 1 AS i; UPDATE mine SET i = 2; DROP TABLE mine": " ".join(
        EVERYONE
    ),
    # Catalogs.
    "FROM hr.pay": NOT_NARROWED,
    "FROM HR.main.fixed": NOT_NARROWED,
    "FROM memory.through": NOT_NARROWED,
    "SELECT hr.told()": NOT_NARROWED,
    "FROM hr.listed()": NOT_NARROWED,
    "SELECT enum_range(NULL::hr.grade)": NOT_NARROWED,
    "DESCRIBE hr.pay": NOT_NARROWED,
    "FROM query_table('hr.pay')": NOT_NARROWED,
    "FROM pragma_storage_info('hr.pay')": NOT_NARROWED,
    "PRAGMA table_info('hr.pay')": NOT_NARROWED,
    "FROM duckdb_table_sample('hr.pay')": NOT_NARROWED,
    "USE hr; FROM pay; USE memory": NOT_NARROWED,
    "FROM crm.orders": NOT_NARROWED,
    "FROM duckdb_external_file_cache()": NOT_NARROWED,
    "INSERT INTO hr.pay VALUES ('')": "ann shared",
    "CREATE OR REPLACE TABLE hr.more (i INT)": "ann shared",
    "CHECKPOINT hr": "ann shared",
    # Changes.
    "INSERT INTO memory.own VALUES (2)": WRITERS,
    "UPDATE memory.own SET i = 3": WRITERS,
    "DELETE FROM memory.own WHERE i = 0": WRITERS,
    "MERGE INTO memory.own USING (SELECT 0 AS k) ON i = k WHEN MATCHED THEN DELETE": WRITERS,
    "EXPLAIN ANALYZE UPDATE memory.own SET i = 4": WRITERS,
    "PREPARE p AS UPDATE memory.own SET i = 5; EXECUTE p": WRITERS,
    "CREATE OR REPLACE VIEW memory.v AS SELECT 1": WRITERS,
    "CREATE OR REPLACE MACRO memory.m() AS 1": WRITERS,
    "CREATE SCHEMA memory.s; DROP SCHEMA memory.s": WRITERS,
    "CREATE INDEX x ON memory.own (i); DROP INDEX memory.x": WRITERS,
    "ALTER TABLE memory.own ADD n INT; ALTER TABLE memory.own DROP n": WRITERS,
    "COMMENT ON TABLE memory.own IS 'x'": WRITERS,
    "DROP VIEW memory.v; CREATE VIEW memory.v AS SELECT 2": WRITERS,
    "SELECT nextval('memory.numbers')": WRITERS,
    "VACUUM ANALYZE memory.own": WRITERS,
    "CHECKPOINT memory": WRITERS,
    # Sources.
    "INSERT INTO shop.orders VALUES (2)": "bob",
    "UPDATE shop.orders SET id = 3": "bob",
    "DELETE FROM shop.orders WHERE id = 0": "bob",
    "CREATE TABLE shop.more AS SELECT 1 AS i; DROP TABLE shop.more": "bob",
    "CREATE OR REPLACE TABLE shop.orders (id INT)": "bob",
    "DROP TABLE shop.orders; CREATE TABLE shop.orders (id INT)": "bob",
    "FROM scoter_query('shop', 'SELECT 1')": "bob",
    "DESCRIBE FROM scoter_query('shop', 'SELECT 1')": "bob",
    "CALL scoter_query('SHOP', 'DELETE FROM orders')": "bob",
    "INSERT INTO crm.orders VALUES (2)": "shared",
    "FROM query('FROM scoter_query(''crm'', ''DELETE FROM orders'')')": "shared",
    # Folders.
    "FROM 'data/*.parquet'": f"{WRITERS} cy",
    "FROM 'out/other.csv'": NOT_NARROWED,
    "FROM glob('out/*')": NOT_NARROWED,
    "FROM read_text('data/../out/other.csv')": NOT_NARROWED,
    "COPY (SELECT 1) TO 'out/bob/a.csv'": WRITERS,
    "COPY (SELECT 1 AS i, 2 AS p) TO 'out/bob/b' (PARTITION_BY p, OVERWRITE)": WRITERS,
    "COPY (SELECT 1) TO 'out/a.csv'": "ann shared",
    "COPY (SELECT 1 AS i, 2 AS p) TO 'out/b' (PARTITION_BY p, OVERWRITE)": "ann shared",
    "EXPORT DATABASE hr TO 'out/bob/dump'": "ann shared",
    # The server itself.
    "COPY (SELECT 1) TO 'data/a.csv'": "",
    "FROM read_text('out/users.json')": "",
    "ATTACH ':memory:' AS other": "",
    "DETACH crm": "",
    "ALTER DATABASE crm SET ALIAS TO shop2": "",
    "FROM duckdb_secrets()": "",
    "SET GLOBAL TimeZone = 'UTC'": "",
    "FROM scoter_page()": "",
}


@pytest.fixture
def clients(serve, servers, tmp_path):
    (tmp_path / "out/bob").mkdir()
    (tmp_path / "out/other.csv").write_text(f"{SECRET}\n{SECRET}\n")
    users = Path(
        shutil.copy(Path(__file__).parent / "stored/users-1.json", tmp_path / "out/users.json")
    )
    users.chmod(0o600)
    sources = [
        servers.create("sqlite", "CREATE TABLE orders (id INT)").attach(name)
        for name in ("shop", "crm")
    ]
    init = INIT + ";".join(sources)
    server = serve("--users", users, "--allow-write-source", "crm", init=init, cwd=tmp_path)
    with ExitStack() as stack:
        yield {name: stack.enter_context(log_in(server.address, name)) for name in EVERYONE}


def refusal(client, sql):
    try:
        rows(client, sql)
    except adbc.Error as error:
        return str(error)
    return None


def test_each_user_does_just_what_it_may(clients):
    wrong = []
    for sql, allowed in ALLOWED.items():
        for name, client in clients.items():
            error = refusal(client, sql)
            is_denied = error and ("Permission Error" in error or "your catalogs" in error)
            if (error is not None if name in allowed.split() else not is_denied) or SECRET in str(
                error
            ):
                wrong.append((name, sql, error))
    assert not wrong, "\n".join(map(str, wrong))


def test_listings_and_errors_show_only_its_catalogs(clients):
    listings = [
        f"FROM duckdb_{what}()" for what in ("tables", "columns", "views", "types", "functions")
    ]
    listings += [
        "SHOW ALL TABLES",
        "SHOW TABLES FROM hr",
        "FROM information_schema.columns",
        "FROM pg_catalog.pg_class",
        "FROM duckdb_views() AS v(d, database_name)",
        "FROM duckdb_tables() AS v(d)",
    ]
    for sql in listings:
        assert SECRET in str(rows(clients["ann"], sql)), sql
        assert SECRET not in str(rows(clients["bob"], sql)), sql
    for sql in ("FROM salary_of_42", "FROM duckdb_tables() WHERE table_name::INT = 1"):
        assert SECRET not in refusal(clients["bob"], sql), sql
    assert rows(clients["bob"], "SHOW DATABASES") == [("memory",), ("shop",)]
    rows(clients["di"], "RESET search_path")
    assert rows(clients["di"], "SELECT count(*), current_database() FROM orders") == [(0, "shop")]
    with closing(clients["di"].adbc_get_objects(depth="catalogs")) as objects:
        assert objects.read_all()["catalog_name"].to_pylist() == ["shop", "temp"]


def test_ingestion_needs_the_same_rights(clients):
    for catalog, allowed in (("memory", WRITERS), ("hr", "ann shared"), ("shop", "bob")):
        for name, client in clients.items():
            with client.cursor() as cursor:
                try:
                    cursor.adbc_ingest("new", pa.table({"i": [1]}), "replace", catalog_name=catalog)
                    outcome = "stored"
                except adbc.Error as error:
                    outcome = str(error)
            assert ("stored" if name in allowed.split() else "Permission Error") in outcome, name


def test_only_admins_see_and_cancel_others_queries(clients):
    for name, client in clients.items():
        rows(client, f"SELECT 'of {name}'")
    listed = "SELECT user, id FROM scoter_queries() WHERE sql LIKE 'SELECT ''of %'"
    ids = dict(rows(clients["ann"], listed))
    assert sorted(ids) == EVERYONE
    for name, client in clients.items():
        assert name == "ann" or rows(client, listed) == [(name, ids[name])]
        for owner, number in ids.items():
            for sql in (f"CALL scoter_cancel({number})", f"SELECT scoter_cancel({number})"):
                assert (refusal(client, sql) is None) == (name in ("ann", owner)), (name, owner)


@pytest.mark.usefixtures("installed_extensions")
def test_lakes_keep_to_roles_and_folders(serve, tmp_path):
    out = tmp_path / "out"
    for folder in (out / "theirs", tmp_path / "outside"):
        write_deltalake(folder, pa.table({"s": [SECRET]}))
    (out / "lake").mkdir()
    init = f"""LOAD ducklake; LOAD delta; ATTACH '{out}/theirs' AS attached (TYPE delta);
        ATTACH 'ducklake:{tmp_path}/lake.db' AS lake (DATA_PATH '{out}/lake');
        CREATE TABLE lake.t AS SELECT 'x' AS s FROM range(100)"""
    narrow = {"folders": [], "writable_folders": [str(out / "lake")]}
    users = write_users(tmp_path / "users.json", bob=narrow, cy={"role": "read"})
    server = serve("--users", users, init=init)
    allowed = {
        "FROM lake.t": "bob cy shared",
        "FROM lake.snapshots(), lake.options(), lake.table_changes('t', 1, 1)": "bob cy shared",
        "CALL ducklake_merge_adjacent_files('lake')": "bob shared",
        "CALL ducklake_expire_snapshots('lake', versions => [0])": "bob shared",
        "FROM attached.main.attached": "cy shared",
        f"FROM delta_list_files('{out}/theirs')": "cy shared",
        f"DESCRIBE FROM delta_scan('{out}/theirs')": "cy shared",
        f"FROM delta_list_files('{tmp_path}/outside')": "",
        f"FROM delta_domain_metadata('{tmp_path}/outside')": "",
        f"SELECT write_blob('{tmp_path}/outside/new', 'x'::BLOB)": "",
        "CHECKPOINT attached": "shared",
        "CHECKPOINT lake": "shared",
        f"CALL ducklake_add_data_files('lake', 't', '{out}/theirs/*.parquet')": "shared",
    }
    for name in ("bob", "cy", "shared"):
        with log_in(server.address, name) as client:
            for sql, names in allowed.items():
                error = refusal(client, sql)
                assert error is None if name in names else "Permission" in error, (name, sql, error)
