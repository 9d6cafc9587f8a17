"""Named users and the tables of lakes in S3, on a server whose head reads and writes them."""

import adbc_driver_manager as adbc
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from harness import lakes, processes
from harness.flight_sql import rows
from harness.users import log_in, write_users

pytestmark = pytest.mark.usefixtures("installed_extensions")
ROWS = "SELECT i, 'pay ' || i AS s FROM range(100) AS r(i)"
ON_THE_HEAD = "SET scoter_workers = ''"


@pytest.fixture(scope="module")
def iceberg(store):
    bucket = store.new_bucket()
    with lakes.rest_catalog(bucket, store) as address:
        yield lakes.iceberg(address, bucket), bucket


def test_what_another_has_read_stays_out_of_reach(serve, store, tmp_path):
    inside, outside = store.new_bucket(), store.new_bucket()
    init = f"{lakes.LOAD}; {store.create_secret()}; {ON_THE_HEAD};"
    for name, bucket in (("inside", inside), ("outside", outside)):
        init += f"""ATTACH 'ducklake:{tmp_path}/{name}.db' AS {name} (DATA_PATH '{bucket}/');
            CREATE TABLE {name}.t AS {ROWS}; FROM {name}.t;"""
    users = write_users(tmp_path / "users.json", bob={})
    server = serve("--users", users, "--allow", inside, init=init)
    with log_in(server.address, "shared") as shared:
        assert rows(shared, "SELECT s FROM inside.t WHERE i = 7") == [("pay 7",)]
        with pytest.raises(adbc.Error, match="Permission"):
            rows(shared, "FROM outside.t")
        write_users(users, bob={"folders": []})
        assert server.reread()["event"] == "users_read"
        assert len(rows(shared, "FROM inside.t")) == 100
    with log_in(server.address, "bob") as bob, pytest.raises(adbc.Error, match="may not read"):
        rows(bob, "SELECT s FROM inside.t WHERE i = 7")


@pytest.mark.parametrize("place", [ON_THE_HEAD, "SELECT 1"])
def test_user_of_iceberg_alone_makes_tables(serve, store, iceberg, tmp_path, place):
    lake, bucket = iceberg
    with processes.plain() as plain:
        lake.attach(plain)
    users = write_users(tmp_path / "users.json", bob={"catalogs": ["lake"]})
    init = f"{lakes.LOAD}; {store.create_secret()}; {lake.attaching}; {place}"
    server = serve("--users", users, "--allow-write", bucket, init=init, cwd=tmp_path)
    with log_in(server.address, "bob") as bob, bob.cursor() as cursor:
        assert rows(bob, "SELECT 1") == [(1,)]
        rows(bob, f"USE lake.{lake.schema}")
        assert rows(bob, f"EXPLAIN CREATE TABLE made AS {ROWS}")
        assert rows(bob, f"CREATE TABLE made AS {ROWS}") == [(100,)]
        assert rows(bob, f"CREATE TABLE more AS FROM '{tmp_path}/data/*.parquet'") == [(6000,)]
        assert cursor.adbc_ingest("sent", pa.table({"i": [1, 2]})) == 2
        with pytest.raises(adbc.Error, match="Permission"):  # it has the store's keys
            rows(bob, f"SELECT config FROM iceberg_load_table_response('{lake.table('made')}')")
        for name, count in (("made", 100), ("more", 6000), ("sent", 2)):
            assert rows(bob, f"SELECT count(DISTINCT i) FROM {name}") == [(count,)]
            rows(bob, f"DROP TABLE {name}")


def test_attached_delta_table_is_no_file_of_the_server(serve, store):
    bucket = store.new_bucket()
    table = pa.table({"i": [1, 2]})
    write_deltalake(f"{bucket}/t", table, storage_options=lakes.delta_options(store))
    init = f"{lakes.LOAD}; {store.create_secret()}; ATTACH '{bucket}/t' AS d (TYPE delta)"
    with log_in(serve("--allow", bucket, init=init).address, "shared") as client:
        assert rows(client, "SELECT sum(i) FROM d") == [(3,)]
        for step in ("..", "%2e%2e"):
            with pytest.raises(adbc.Error, match="a URL can't hold"):
                rows(client, f"FROM delta_list_files('{bucket}/other/{step}/t')")
