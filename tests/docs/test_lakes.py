"""Runs the examples of the page on lakes."""

import subprocess
import sys

import deltalake
import pyarrow.parquet as pq
import pytest

from harness import lakes, manual, processes

SQL = ["scoter", "sql", "--format", "csv"]


@pytest.fixture
def run(tmp_path, installed_extensions):
    manual.write_samples(tmp_path)
    return lambda command, text: subprocess.check_output(
        command, input=text, cwd=tmp_path, text=True
    )


def test_first_table_and_frames(run):
    shown = run(SQL, *manual.texts("lakes.md#a-first-table"))
    assert "\n1200000\n" in shown
    assert "Write parquet" in shown
    orders = next(line for line in shown.splitlines() if line.startswith("order,"))
    assert "order," + run([sys.executable, "-"], *manual.texts("lakes.md#frames")) == orders + "\n"


def test_iceberg_and_delta(run, tmp_path):
    deltalake.write_deltalake(
        tmp_path / "users_in_delta", pq.read_table(tmp_path / "users.parquet")
    )
    (text,) = manual.texts("lakes.md#iceberg-and-delta")
    with lakes.rest_catalog(tmp_path) as address, processes.plain() as plain:
        shop = lakes.iceberg(address, tmp_path)
        shop.schema, shop.folder = "shop", f"{tmp_path}/shop"
        shop.attach(plain)
        shop.table("orders")
        shown = run(SQL, text.replace("http://catalog:8181", address))
        counts = plain.execute(
            "SELECT country, count(*) FROM lake.shop.orders GROUP BY 1"
        ).fetchall()
    assert len(counts) == 2
    assert all(f"\n{country},{count}\n" in shown for country, count in counts)
