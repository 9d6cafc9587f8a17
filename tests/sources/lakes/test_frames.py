"""Frames read and write a lake's tables."""

import deltalake
import duckdb
import pytest

import scoter
from harness import lakes
from harness.twins import ROWS


@pytest.fixture
def session(cluster, tmp_path):
    lake = lakes.ducklake(tmp_path / "lake.db", tmp_path / "data")
    with scoter.Session([worker.address for worker in cluster]) as own:
        own.execute(f"LOAD '{lakes.extension('ducklake')}'; {lake.attaching}")
        own.execute(f"COPY ({ROWS}) TO '{tmp_path}/rows.parquet' (ROW_GROUP_SIZE 2048)")
        own.execute("SET scoter_min_task_bytes = 0")
        assert own.read_parquet(tmp_path / "rows.parquet").write_table("lake.t") == 30000
        yield own


def total(session, name):
    return session.table(name).aggregate("sum(i)::BIGINT").to_arrow()[0][0].as_py()


def test_modes(session):
    first = session.table("lake.t").filter("i < 100")
    assert first.write_table('lake.main."A copy"', mode="append") == 100
    assert first.select("k", "i").write_table('lake."a copy"', mode="append") == 100
    assert total(session, 'lake."A copy"') == 9900
    with pytest.raises(duckdb.CatalogException, match="already exists"):
        first.write_table("lake.t")
    assert first.write_table("lake.t", mode="overwrite") == 100
    assert total(session, "lake.t") == 4950
    assert first.write_table("own") == 100
    assert total(session, "own") == 4950


def test_workers_write(session, tmp_path):
    assert len(list((tmp_path / "data").rglob("*.parquet"))) > 1
    assert "Scan lake.t" in session.table("lake.t").explain()


def test_write_belongs_to_the_transaction(session, tmp_path):
    session.execute("BEGIN")
    session.read_parquet(tmp_path / "rows.parquet").write_table("lake.t", mode="append")
    assert total(session, "lake.t") == 899970000
    session.execute("ROLLBACK")
    assert total(session, "lake.t") == 449985000


def test_each_run_reads_the_table_anew(session):
    frame = session.table("lake.t").select("i")
    assert frame.num_partitions() > 1
    kept = session.table("lake.t").persist()
    session.execute("DELETE FROM lake.t WHERE i >= 20000")
    assert (len(frame.to_arrow()), len(kept.to_arrow())) == (20000, 30000)


def test_changes_of_a_table(session):
    session.execute("DELETE FROM lake.t WHERE k = 1; DELETE FROM lake.t WHERE k = 2")
    deleted = "ducklake_table_deletions('lake', 'main', 't', 2, 3)"
    changes = session.sql(f"SELECT DISTINCT snapshot_id, k FROM {deleted}")
    assert changes.sort("k").to_arrow().to_pydict() == {"snapshot_id": [2, 3], "k": [1, 2]}


@pytest.mark.parametrize("name", ["", "lake.", "a.b.c.d", '"open', "lake.t; DROP TABLE lake.t"])
def test_name_is_only_a_name(session, name):
    with pytest.raises(duckdb.Error):
        session.table(name)
    assert total(session, "lake.t") == 449985000


def test_mode_of_folders_is_refused(session):
    with pytest.raises(duckdb.InvalidInputException, match="DELETE them and append"):
        session.table("lake.t").write_table("lake.u", mode="overwrite_partitions")


def test_iceberg_and_delta(session, catalog, tmp_path):
    rows = session.table("lake.t").select("i", "s")
    ice = lakes.iceberg(*catalog)
    for name in ("avro", "iceberg", "delta"):
        session.execute(f"LOAD '{lakes.extension(name)}'")
    session.execute(f"{ice.attaching.replace('AS lake', 'AS ice')}; CREATE SCHEMA ice.{ice.schema}")
    deltalake.DeltaTable.create(tmp_path / "delta", rows.schema)
    session.execute(f"ATTACH '{tmp_path}/delta' AS delta (TYPE delta)")
    for name in (ice.table("t").replace("lake.", "ice."), "delta"):
        rows.write_table(name, mode="append")
        session.table(name).filter("i < 100").write_table(name, mode="append")
        assert total(session, name) == 449989950
