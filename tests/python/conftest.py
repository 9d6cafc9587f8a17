import pytest

import scoter
from harness import processes


@pytest.fixture
def session(cluster):
    with scoter.Session([worker.address for worker in cluster]) as opened:
        opened.execute("SET scoter_min_task_bytes = 0")
        yield opened


@pytest.fixture(scope="session")
def python_cluster():
    with (
        processes.worker("--python", "--threads", 1) as small,
        processes.worker("--python", "--threads", 3) as large,
    ):
        yield [small, large]


@pytest.fixture
def python_session(python_cluster, tmp_path):
    """Its view `t` has six files. Its workers can't import the tests' modules."""
    with scoter.Session([worker.address for worker in python_cluster]) as opened:
        for part in range(6):
            opened.execute(f"""COPY (SELECT i, i % 10 AS k, nullif('x' || i % 3, 'x0') AS s
                FROM range({part * 5000}, {part * 5000 + 5000}) r(i))
                TO '{tmp_path}/{part}.parquet'""")
        opened.execute(f"CREATE VIEW t AS FROM '{tmp_path}/*.parquet'")
        opened.execute("SET scoter_min_task_bytes = 0")
        yield opened


@pytest.fixture
def sales(session, pair):
    """A frame of six files, which are also the view `sales` of plain DuckDB."""
    rows = """SELECT i AS id, i % 10 AS shop, (i % 7)::INT AS n, 'x' || i % 3 AS "my tag"
        FROM range(600) AS r(i)"""
    pair.table("sales", rows, 6)
    return session.read_parquet(pair.folder / "sales")
