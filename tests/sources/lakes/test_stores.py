"""Lakes in S3, with DuckLake's catalog in PostgreSQL and with credentials that a catalog vends."""

from contextlib import closing

import deltalake
from pyiceberg.catalog.rest import RestCatalog

from harness import lakes
from harness.pair import explain
from harness.store import proxy
from harness.twins import ROWS, Twins


def change_in_every_way(twins):
    twins.change("CREATE TABLE t AS FROM memory.rows")
    twins.change("DELETE FROM t WHERE i % 50 = 7", writes=False)
    twins.change(
        """MERGE INTO t USING (SELECT i * 2 AS i FROM memory.rows) r ON t.i = r.i
           WHEN MATCHED THEN UPDATE SET s = 'new' WHEN NOT MATCHED THEN INSERT (i) VALUES (r.i)"""
    )
    return twins.same("FROM t")


def test_ducklake_in_postgres_and_s3(cluster, tmp_path, servers, store):
    own = [
        lakes.ducklake(f"postgres:{servers.create('postgres').location}", store.new_bucket())
        for _ in "ab"
    ]
    for lake in own:
        lake.attaching = f"LOAD postgres_scanner; {store.create_secret()}; {lake.attaching}"
    with closing(Twins(cluster, tmp_path, own)) as twins:
        assert len(change_in_every_way(twins)) == 44400


def test_vended_credentials_reach_the_workers(cluster, tmp_path, store):
    bucket = store.new_bucket()
    with lakes.rest_catalog(bucket, vends=store) as address:
        own = [lakes.iceberg(address, bucket) for _ in "ab"]
        with closing(Twins(cluster, tmp_path, own)) as twins:
            rows = change_in_every_way(twins)
            assert store.secret not in explain(twins.head, "ANALYZE FROM t")
        table = RestCatalog("tests", uri=address).load_table(f"{own[1].schema}.t")
        assert len(table.scan().to_arrow()) == len(rows) == 44400


def test_head_opens_few_of_many_files(pair, store):
    url = f"{store.new_bucket()}/t"
    options = lakes.delta_options(store)
    rows = pair.plain.execute(f"SELECT i, i % 300 AS part FROM ({ROWS})").to_arrow_table()
    deltalake.write_deltalake(url, rows, partition_by=["part"], storage_options=options)
    with proxy(store) as between:
        pair.execute(f"{lakes.LOAD}; {store.create_secret(endpoint=between.endpoint)}")
        sql = f"SELECT part, sum(i) FROM delta_scan('{url}') GROUP BY part"
        explain(pair.head, sql)
        opened = {request.path for request in between.requests if "part%3D" in request.path}
        assert 0 < len(opened) <= 96
        assert len(pair.same(sql)) == 300
        pair.head.execute(f"ATTACH '{url}' AS t (TYPE delta, READ_WRITE)")
        pair.head.execute("INSERT INTO t SELECT -i, 300 + part % 2 FROM t")
    assert (
        len(
            deltalake.DeltaTable(url, storage_options=options).to_pyarrow_table(engine="datafusion")
        )
        == 60000
    )
