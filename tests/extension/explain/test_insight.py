"""EXPLAIN ANALYZE, its page, the progress bar, health, metrics and logs."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import processes
from harness.pair import explain
from harness.processes import configure, eventually, load
from harness.watched import watched

QUERY = "SELECT i % 100 AS g, median(i) FROM t GROUP BY 1"


@pytest.fixture
def t(pair):
    pair.table("t", "FROM range(6000) AS r(i)")
    return pair


def test_analysis_shows_each_stage_and_its_operators(t):
    text = explain(t.head, f"ANALYZE {QUERY}")
    stages = dict(re.findall(r"┌─ Stage (\d+) (.*?)└─", text, re.S))
    assert re.search(
        r"3 tasks .* 6,000 rows .* spill 0 bytes · skew [\d.]+ · retries 0", stages["1"]
    )
    assert re.search(r"PARQUET.* 6,000 rows .*B .* ms", stages["1"])
    assert re.search(r"GROUP_BY.* 100 rows", stages["2"])
    assert "100 rows" in stages["0"]


def test_analysis_shows_retries(t, cluster):
    slow = "SELECT sum(hash(a.i, b.i)) FROM t AS a, t AS b"
    for _ in range(20):  # the signal may come after its task has ended
        with watched("--spill-in", t.folder) as mortal:
            configure(t.head, workers=f"{mortal.address},{cluster[0].address}")
            mortal.strike(signal.SIGKILL, 1)
            if re.search(r"retries [1-9]", explain(t.head, f"ANALYZE {slow}")):
                return
    pytest.fail("no retry was ever shown")


def test_page_stands_alone_and_keeps_text_as_text(t):
    file = t.folder / "page.html"
    sql = "ANALYZE SELECT max('<script>' || i) FROM t"
    assert "Stage 1" in explain(configure(t.head, analyze_page=str(file)), sql)
    page = file.read_text()
    assert page.count("<svg") == 2
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|https?://(?!www.w3.org)", page)
    assert explain(t.head, f"(ANALYZE, FORMAT html) {QUERY}").lower().startswith("<!doctype html>")


def test_progress_follows_the_tasks(pair):
    pair.table("t", "FROM range(6000) AS r(i)", 30)
    head = configure(pair.head, stage_tasks=30)
    head.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    sql = "SELECT sum(hash(i, j)) FROM (SELECT i, unnest(range(30000)) AS j FROM t)"
    seen = set()
    with ThreadPoolExecutor() as threads:
        query = threads.submit(head.execute, sql)
        eventually(lambda: seen.add(head.query_progress()) or query.done(), 120)
    # It passes through each quarter, though the result has one row.
    assert {percent // 25 for percent in seen if 0 < percent < 100} == {0, 1, 2, 3}


def test_worker_reports_on_itself(t):
    token = os.environ["SCOTER_TOKEN"]
    with watched() as worker:
        configure(t.head, workers=worker.address)
        t.same(QUERY)
        (query,) = t.head.execute("SELECT any_value(query) FROM scoter_tasks()").fetchone()
        t.same_error("SELECT error('a private value ' || i) FROM t WHERE i = 7")
        assert eventually(lambda: len(worker.logged("query_ended")) == 2)
        assert worker.get("/health") == (200, "ready\n")
        metrics = worker.metrics()
        assert load(t.head, "(state = 'ready')::INTEGER") == 1
    assert metrics["scoter_worker_queries_total"] == 2
    assert metrics["scoter_worker_failed_attempts_total"] == 1
    assert metrics["scoter_worker_scanned_rows_total"] == 6000
    assert worker.logged("query_ended")[0]["query"] == query
    assert not re.search(f"{token}|private", str(worker.events))


def test_log_that_nobody_reads_stops_no_query(t):
    with processes.worker("--log-level", "debug", stderr=subprocess.PIPE) as worker:
        configure(t.head, workers=worker.address, stage_tasks=200)
        t.same(QUERY)
