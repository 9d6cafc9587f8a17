"""Flight SQL's bulk ingestion, through ADBC and pandas."""

import datetime
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import adbc_driver_manager as adbc
import pandas as pd
import pyarrow as pa
import pytest

from harness.flight_sql import connect, rows
from harness.processes import eventually

TABLE = pa.table(
    {
        "id": [1, 2],
        'the "name"': pa.array(["é", None]).dictionary_encode(),
        "amount": [Decimal("1.50"), None],
        "day": [datetime.date(2024, 2, 29), None],
        "tags": [["a"], []],
    }
)
ROWS = [(1, "é", Decimal("1.50"), datetime.date(2024, 2, 29), ["a"]), (2, None, None, None, [])]


def ingest(client, name, data, mode="create", **where):
    with client.cursor() as cursor:
        return cursor.adbc_ingest(name, data, mode, **where)


def test_each_mode(client):
    name = 'x"; DROP VIEW t; --'
    read = 'FROM "x""; DROP VIEW t; --"'
    with pytest.raises(adbc.Error, match="does not exist"):
        ingest(client, name, TABLE, "append")
    assert ingest(client, name, TABLE, "create_append") == 2
    with pytest.raises(adbc.Error, match="already exists"):
        ingest(client, name, TABLE)
    assert ingest(client, name, TABLE.select([4, 3, 2, 1, 0]), "append") == 2
    assert rows(client, read) == ROWS + ROWS
    with pytest.raises(adbc.Error, match="other"):
        ingest(client, name, pa.table({"other": [1]}), "append")
    assert ingest(client, name, TABLE.to_batches()[0].slice(0, 0), "replace") == 0
    assert rows(client, read) == []


def test_schemas_temporary_tables_and_transactions(server, client):
    rows(client, "CREATE SCHEMA s")
    with connect(server.address, autocommit=False) as other:
        for end, count in ((other.rollback, 0), (other.commit, 1)):
            ingest(other, "u", TABLE, db_schema_name="s")
            ingest(other, "mine", TABLE, temporary=True)
            assert rows(other, "FROM s.u UNION ALL FROM temp.mine") == ROWS + ROWS
            end()
            tables = "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'u'"
            assert rows(client, tables) == [(count,)]


@pytest.mark.parametrize("schema", ["main", "s"])
def test_temporary_table_hides_no_lasting_one(server, client, schema):
    rows(client, f"CREATE SCHEMA IF NOT EXISTS {schema}")
    rows(client, f"USE {schema}")
    ingest(client, "u", TABLE, temporary=True)
    with pytest.raises(adbc.Error, match="does not exist"):
        ingest(client, "u", TABLE, "append")
    ingest(client, "u", TABLE, "create_append")
    ingest(client, "u", TABLE, "append", db_schema_name=schema)
    assert rows(client, "FROM temp.u") == ROWS
    with connect(server.address) as other:
        assert rows(other, f"FROM {schema}.u") == ROWS + ROWS


@pytest.mark.parametrize(
    ("declared", "whole", "cut"),
    [
        ("INT", 2.0, 1.5),
        ("BOOLEAN", 1, 2),
        ("BIGINT[]", [Decimal("2.0")], [Decimal("2.5")]),
        ("DATE", datetime.datetime(2024, 1, 1), datetime.datetime(2024, 1, 1, 9)),
        ("STRUCT(a INT, c TEXT)", {"a": 1, "b": None}, {"a": 1, "b": 2}),
    ],
)
def test_append_drops_no_part_of_a_value(client, declared, whole, cut):
    rows(client, f"CREATE TABLE u (Target {declared}, price DECIMAL(4, 2), day DATE)")
    others = {"price": [0.1 + 0.2] * 3000, "day": ["2024-1-1"] * 3000}
    with pytest.raises(adbc.Error, match=r'"Target".*only a part'):
        ingest(client, "u", pa.table({"target": [whole] * 2999 + [cut], **others}), "append")
    assert ingest(client, "u", pa.table({"target": [whole] * 3000, **others}), "append") == 3000
    assert rows(client, "SELECT count(*) FROM u") == [(3000,)]


def test_column_of_nulls_becomes_text_and_periods_are_refused(client):
    for value in (None, "007", None):
        pd.DataFrame({"code": [value]}).to_sql("u", client, index=False, if_exists="append")
    assert rows(client, "FROM u") == [(None,), ("007",), (None,)]
    months = pd.DataFrame({"month": pd.period_range("2020", periods=2, freq="M")})
    with pytest.raises(adbc.Error, match=r'"month" has periods'):
        ingest(client, "v", pa.table(months))


def test_many_batches_keep_their_order_or_none_stays(server, client):
    def batches(fails):
        for start in range(0, 3_000_000, 1000):
            yield pa.record_batch({"i": range(start, start + 1000)})
        if fails:
            raise ValueError("the file ends early")

    def stream(fails):
        return pa.RecordBatchReader.from_batches(pa.schema({"i": pa.int64()}), batches(fails))

    with pytest.raises(adbc.Error, match="ends early"):
        ingest(client, "u", stream(True))
    assert eventually(lambda: server.metrics()["scoter_server_queries"] == 0)
    assert ingest(client, "u", stream(False)) == 3_000_000
    assert rows(client, "SELECT count(*) FROM u WHERE i = rowid") == [(3_000_000,)]


@pytest.mark.parametrize("autocommit", [True, False])
def test_pandas(server, autocommit):
    frame = pd.DataFrame(
        {"n": [1, 2], "s": ["a", None], "at": pd.to_datetime(["2024-01-01", None])}
    )
    with connect(server.address, autocommit=autocommit) as client:
        for mode in ("fail", "replace", "append"):
            assert frame.to_sql("u", client, index=False, if_exists=mode) == 2
        with pytest.raises(ValueError, match="already exists"):
            frame.to_sql("u", client, index=False)
    with connect(server.address) as client:
        expected = pd.concat([frame, frame], ignore_index=True)
        pd.testing.assert_frame_equal(pd.read_sql("SELECT * FROM u", client), expected)


def test_into_a_source(serve, servers):
    database = servers.create("postgres")
    with connect(
        serve("--allow-write-source", "shop", init=database.attach("shop")).address
    ) as client:
        for mode in ("create", "append"):
            assert ingest(client, "u", TABLE, mode, catalog_name="shop") == 2
    assert database.run("SELECT count(*), sum(amount) FROM u") == "4|3.00"


@pytest.mark.parametrize("names", [["a", "A"], ["a", ""]])
def test_columns_need_names_of_their_own(client, names):
    with pytest.raises(adbc.Error, match="a name of its own"):
        ingest(client, "u", pa.table([[1], [2]], names=names))


def test_upload_that_pauses_can_be_cancelled(server, client):
    goes_on = threading.Event()

    def batches():
        yield from TABLE.to_batches()
        goes_on.wait(60)

    listed = "FROM scoter_queries() WHERE sql = '-- an ingestion into u'"
    with connect(server.address) as other, ThreadPoolExecutor() as threads:
        stream = pa.RecordBatchReader.from_batches(TABLE.schema, batches())
        upload = threads.submit(ingest, other, "u", stream)
        assert eventually(lambda: rows(client, f"SELECT scoter_cancel(id) {listed}"))
        assert eventually(lambda: rows(client, f"SELECT state {listed}") == [("cancelled",)])
        goes_on.set()
        assert "Interrupt" in str(upload.exception())
    assert rows(client, "FROM duckdb_tables()") == []
