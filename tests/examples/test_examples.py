import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import manual, processes

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(*command):
    data = os.environ["SCOTER_TPCH"]
    return subprocess.run(command, cwd=data, capture_output=True, text=True, check=False)


def example(name, *arguments):
    done = run(processes.built(f"examples/{name}"), *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def plain_rows(sql):
    """The rows as the examples print them."""
    return run("duckdb", "-no-init", "-list", "-noheader", "-separator", "\t", "-c", sql).stdout


@pytest.mark.parametrize("source", sorted(EXAMPLES.glob("*.cpp")), ids=lambda path: path.stem)
def test_example_is_short(source):
    assert len(source.read_text().splitlines()) < (100 if source.stem == "own_source" else 80)


def test_demo():
    done = run("scoter", "sql", "--workers", "4", "--file", EXAMPLES / "demo.sql")
    assert (done.returncode, done.stderr) == (0, "")
    assert all(part in done.stdout for part in ("revenue", "127.0.0.1:", "Stage 0 · head"))


def test_tree_reduction():
    shown = example("tree_reduction")
    assert re.findall(r"· (\d+ tasks|head)", shown)[:4] == [
        "head",
        "2 tasks",
        "4 tasks",
        "16 tasks",
    ]
    assert [int(n) for n in re.findall(r"^\d\t(\d+)$", shown, re.M)][-3:] == [16, 4, 2]
    assert "Broadcast from" in shown
    assert "Shuffle from" in shown
    totals = plain_rows("SELECT count(*), avg(l_quantity), 'VIETNAM' FROM 'lineitem.parquet'")
    assert totals.strip()
    assert totals in shown


def test_own_source():
    shown = example("own_source")
    assert "GROUP BY 1" in shown
    assert "0\t300\t999\n1\t300\t997\n2\t300\t998" in shown
    assert "other\t3" in shown


def test_forced_broadcast():
    shown = example("forced_broadcast")
    assert shown.index("After mark_customers") < shown.index("After broadcast_marked")
    assert re.search(r"Join inner.*\n.*by o_custkey.*\n.*\n.*Broadcast from stage 2", shown)
    assert re.search(r"Stage 2 .*\n(.*Project.*\n)?.*Scan customer.* \[known small\]", shown)
    counts = plain_rows(
        """SELECT c_mktsegment, count(*) FROM 'orders.parquet'
        JOIN 'customer.parquet' ON o_custkey = c_custkey GROUP BY 1 ORDER BY 1"""
    )
    assert len(counts.splitlines()) == 5
    assert counts in shown


def test_custom_operator_on_every_kind_of_worker(cluster):
    library = processes.built("examples/libchecksum_operators.so")
    with processes.workers(2, "--operators", library) as able:
        for workers in ("2", "in-process:2", ",".join(worker.address for worker in able)):
            shown = example("custom_operator", library, workers)
            assert len(re.findall(r"Custom verify_checksum\n.*Shuffle", shown)) == 2
            assert shown.count("Shuffle") == 2
            assert "150000\tCustomer#" in shown
    unable = run(processes.built("examples/custom_operator"), library, cluster[0].address)
    assert "'add_checksum' isn't registered" in unable.stderr
    assert cluster[0].address in unable.stderr


def test_csv_to_parquet(tmp_path):
    (tmp_path / "a.csv").write_text(
        "ordered_at,customer,amount\n2024-01-01 09:00, Ann ,5\n2024-01-02 10:00,bob,-1\n"
    )
    (tmp_path / "b.csv").write_text("amount;customer;ordered_at\r\n7;ANN;2024-01-01 11:30\r\n")
    script = EXAMPLES / "csv_to_parquet.py"
    output = subprocess.check_output(["python", script, tmp_path, tmp_path / "out"], text=True)
    assert "wrote 2 rows" in output
    first_day = tmp_path / "out/day=2024-01-01/data_0.parquet"
    sql = f"SELECT customer, sum(amount) FROM '{first_day}' GROUP BY 1"
    assert processes.plain().execute(sql).fetchall() == [("ann", 12)]


def test_batch_inference(tmp_path):
    script, data = EXAMPLES / "batch_inference.py", os.environ["SCOTER_TPCH"]
    assert "150000 orders scored" in subprocess.check_output(
        ["python", script, data, tmp_path], text=True
    )
    sql = f"""SELECT corr(risk, (o_orderstatus <> 'F')::INT), count(DISTINCT o_orderkey)
        FROM '{tmp_path}/scores/*.parquet' JOIN '{data}/orders.parquet' ON "order" = o_orderkey"""
    ((fit, orders),) = processes.plain().execute(sql).fetchall()
    assert (fit > 0.8, orders) == (True, 150000)


def test_sessions(tmp_path):
    manual.write_samples(tmp_path)
    shown = subprocess.check_output(processes.built("examples/sessions"), cwd=tmp_path, text=True)
    assert "\n9\t1200000\n" in shown
    assert shown.endswith("FROM events is a query\nDROP VIEW events isn't a query\n")
    assert len(list(tmp_path.glob("out/day=*/*.parquet"))) == 3
