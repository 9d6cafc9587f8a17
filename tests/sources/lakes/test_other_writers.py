"""Tables that pyiceberg and deltalake wrote, and what those read of Scoter's."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.table.update import snapshot
from pyiceberg.typedef import Record

from harness import lakes
from harness.delta_vectors import delete_rows
from harness.pair import explain
from harness.processes import configure
from harness.twins import ROWS


@pytest.fixture
def rows(pair):
    pair.execute(lakes.LOAD)
    pair.table("rows", f"SELECT * EXCLUDE n FROM ({ROWS})")
    return pair.plain.execute("FROM rows").to_arrow_table()


@pytest.fixture
def tables(pair, rows, catalog):
    """pyiceberg's catalog and a schema in it, which is the default of both connections."""
    lake = lakes.iceberg(*catalog)
    for connection in (pair.plain, pair.head):
        lake.attach(connection).execute(f"USE lake.{lake.schema}")
    return RestCatalog("tests", uri=catalog[0]), lake.schema


def in_order(table):
    return sorted(table.to_pylist(), key=lambda row: row["i"])


def test_iceberg_of_pyiceberg(pair, rows, tables):
    rest, schema = tables
    table = rest.create_table(f"{schema}.t", rows.schema)
    table.append(rows[:10000])
    first = table.current_snapshot().snapshot_id
    with table.update_spec() as spec:
        spec.add_identity("k")
    table.append(rows[10000:])
    table.delete("s = 's7'")
    with table.update_schema() as change:
        change.rename_column("s", "label")
    file = pair.folder / "v1.metadata.json"  # this catalog keeps its own in memory
    file.write_text(table.metadata.model_dump_json())
    for source in ("t", f"t AT (VERSION => {first})", f"iceberg_scan('{file}')"):
        assert pair.same(f"FROM {source}")
        assert pair.same(f"FROM {source} WHERE k = 3 AND i % 2 = 0")

    pair.head.execute("INSERT INTO t SELECT i + 30000, k, s, day FROM memory.rows")
    pair.head.execute("UPDATE t SET label = 'new' WHERE i % 10 = 0")
    read = rest.load_table(f"{schema}.t").scan().to_arrow()
    assert in_order(read) == in_order(pair.plain.execute("FROM t").to_arrow_table())
    assert len(read) == 59700


def test_iceberg_files_without_field_ids(pair, rows, tables):
    rest, schema = tables
    table = rest.create_table(f"{schema}.t", rows.schema)
    files = [str(pair.folder / f"{name}.parquet") for name in "ab"]
    pq.write_table(rows[:100], files[0])
    pq.write_table(rows[100:].select(["s", "i"]), files[1], row_group_size=3000)
    table.add_files(files)
    assert len(pair.same("FROM t WHERE k IS NULL")) == 29900


class DeleteManifest(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def delete_by_value(table, file, values, monkeypatch):
    """pyiceberg has no call for that, so its append gets a manifest of another kind."""
    column = pa.field("k", pa.int32(), metadata={"PARQUET:field_id": "2"})
    pq.write_table(pa.table([values], pa.schema([column])), file)
    deletes = DataFile.from_args(
        content=DataFileContent.EQUALITY_DELETES,
        file_path=str(file),
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=len(values),
        file_size_in_bytes=file.stat().st_size,
        equality_ids=[2],
    )
    deletes.spec_id = 0
    with monkeypatch.context() as patch, table.transaction() as transaction:
        patch.setattr(
            snapshot,
            "write_manifest",
            lambda format_version, **others: DeleteManifest(*others.values()),
        )
        with transaction.update_snapshot().fast_append() as append:
            append.append_data_file(deletes)


def test_equality_deletes_keep_only_their_files_on_the_head(pair, rows, tables, monkeypatch):
    rest, schema = tables
    table = rest.create_table(f"{schema}.t", rows.schema)
    table.append(rows[:7000])
    delete_by_value(table, pair.folder / "deletes.parquet", [1, 2], monkeypatch)
    table.append(rows[7000:])
    assert "files with equality deletes" in explain(pair.head, "SELECT i FROM t")
    assert len(pair.same("SELECT i FROM t")) == 28000
    scanned = (
        "SELECT sum(rows_scanned) FROM scoter_tasks() WHERE worker <> 'head' AND error IS NULL"
    )
    assert pair.head.execute(scanned).fetchall() == [(23000,)]
    assert pair.same("SELECT s, count(*) FROM t WHERE day > '2024-02-01' GROUP BY s")
    for connection in (pair.plain, pair.head):
        connection.create_function("is_odd", lambda i: i % 2 == 1, ["BIGINT"], "BOOLEAN")
    sql = "SELECT count(*) FROM t WHERE is_odd(i)"
    assert pair.head.execute(sql).fetchall() == [(14000,)]


@pytest.mark.parametrize("partition_by", [None, ["k"]])
def test_delta_of_deltalake(pair, rows, partition_by):
    folder = pair.folder / "delta"
    deltalake.write_deltalake(folder, rows[:10000], partition_by=partition_by)
    wider = rows[10000:].append_column("more", rows["i"][10000:])
    deltalake.write_deltalake(folder, wider, mode="append", schema_mode="merge")
    deltalake.DeltaTable(folder).delete("s = 's7'")
    pair.execute(f"ATTACH '{folder}' AS t (TYPE delta)")
    for source in ("t", f"delta_scan('{folder}')", f"delta_scan('{folder}', version = 0)"):
        assert pair.same(f"FROM {source}")
        assert pair.same(f"SELECT s FROM {source} WHERE k = 3 AND i > 5000")
    assert pair.same("SELECT i FROM t WHERE more IS NULL")

    insert = "INSERT INTO t BY NAME SELECT * REPLACE (i + 30000 AS i), 1 AS more FROM rows"
    assert "Write parquet" in explain(pair.head, insert)
    pair.head.execute(f"BEGIN; {insert}; ROLLBACK")
    assert pair.head.execute(insert).fetchall() == [(30000,)]
    read = deltalake.DeltaTable(folder).to_pyarrow_table(engine="datafusion")
    assert len(read) == 59700
    assert in_order(read) == in_order(pair.head.execute("FROM t").to_arrow_table())


def test_deletion_vectors_of_delta(pair, rows):
    folder = pair.folder / "delta"
    groups = deltalake.WriterProperties(max_row_group_size=3000)
    deltalake.write_deltalake(folder, rows, writer_properties=groups)
    deleted = {0, 2047, 2048, 29999, *range(2900, 9100), *range(10000, 20000, 3)}
    delete_rows(folder, lambda _: deleted)
    left = pair.same(f"SELECT i FROM delta_scan('{folder}')", ordered=True)
    assert left == [(i,) for i in range(30000) if i not in deleted]


@pytest.mark.parametrize("least_bytes", [0, 1 << 40])
def test_delta_takes_columns_by_their_names(pair, rows, least_bytes):
    folder = pair.folder / "delta"
    deltalake.DeltaTable.create(folder, pa.schema(dict.fromkeys("abc", pa.int64())))
    configure(pair.head, min_task_bytes=least_bytes).execute(f"ATTACH '{folder}' AS t (TYPE delta)")
    pair.head.execute("INSERT INTO t (c, a, b) SELECT i, 2 * i, 3 * i FROM rows WHERE i = 1")
    pair.head.execute("INSERT INTO t BY NAME SELECT i AS b FROM rows WHERE i = 7")
    stored = (
        deltalake.DeltaTable(folder).to_pyarrow_table(engine="datafusion").sort_by("b").to_pydict()
    )
    assert stored == {"a": [2, None], "b": [3, 7], "c": [1, None]}
