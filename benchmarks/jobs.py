"""Everyday jobs on four workers with little memory, of which one is killed in the middle."""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from memory import MOST_RATIO, take_peak

from harness import processes, suites
from harness.answers import Answer, Connection, ask, difference

WORKERS = 4
LIMIT = 600 * 10**6
WHEN_TO_KILL = 0.5  # of DuckDB's time


@dataclass
class Job:
    work: str
    input: str = ""  # which plain DuckDB makes first
    result: str = ""  # which plain DuckDB reads from the output


TOTALS = "SELECT o_orderpriority, count(*), sum(hash(o_comment)) FROM {} GROUP BY 1 ORDER BY 1"
JOBS = {
    "one CSV file": Job(
        TOTALS.format("'$IN/o.csv'"),
        "COPY (SELECT * REPLACE (o_comment || E'\\n\"' AS o_comment) FROM orders) TO '$IN/o.csv'",
    ),
    "one JSON file": Job(TOTALS.format("'$IN/o.json'"), "COPY orders TO '$IN/o.json'"),
    "a DuckDB file": Job(
        "ATTACH '$IN/o.db' (READ_ONLY); " + TOTALS.format("o.o WHERE o_comment ~ '.*[a-f].*ly.*'"),
        "ATTACH '$IN/o.db'; CREATE TABLE o.o AS FROM orders; DETACH o",
    ),
    "windows": Job(
        """SELECT sum(hash(o_orderkey, n, so_far, before)) FROM (
            SELECT o_orderkey, row_number() OVER w AS n, sum(o_totalprice) OVER w AS so_far,
                lag(o_comment, 3) OVER w AS before
            FROM orders WINDOW w AS (ORDER BY o_orderdate, o_orderkey))"""
    ),
    "a lopsided window": Job(
        """SELECT sum(hash(o_comment, n)) FROM (SELECT o_comment, rank() OVER (
            PARTITION BY o_custkey % 20 > 0 ORDER BY o_totalprice) AS n FROM orders)"""
    ),
    "quantiles": Job(
        """SELECT median(l_extendedprice), quantile_disc(l_comment, [0.1, 0.9]),
            mode(l_partkey % 1000 // 999), histogram(l_tax) FROM lineitem"""
    ),
    "sketches": Job(
        """SELECT round(approx_quantile(l_discount * 100, 0.5)), len(approx_top_k(l_comment, 9))
        FROM lineitem"""
    ),
    "a recursion": Job(
        """WITH RECURSIVE reached(part, steps) AS (
            SELECT p_partkey, 0 FROM part WHERE p_size = 1
            UNION SELECT l_partkey + l_suppkey, steps + 1
            FROM reached JOIN lineitem ON l_partkey = part WHERE steps < 4)
        SELECT steps, count(*), sum(part) FROM reached GROUP BY 1 ORDER BY 1"""
    ),
    "a sort into one file": Job(
        "COPY (FROM orders ORDER BY o_custkey, o_orderkey) TO '$OUT/o.parquet'",
        result="""SELECT sum(hash(file_row_number, o_orderkey, o_comment))
            FROM read_parquet('$OUT/o.parquet', file_row_number = true)""",
    ),
    "a lopsided write": Job(
        """COPY (SELECT *, if(o_custkey % 10 > 0, 0, o_orderkey % 50) AS p FROM orders)
        TO '$OUT/o' (FORMAT parquet, PARTITION_BY p)""",
        result="SELECT p, sum(hash(o_comment)) FROM '$OUT/o/*/*.parquet' GROUP BY 1 ORDER BY 1",
    ),
}


def holds(name: str, job: Job, views: str, folder: Path, kills: bool) -> bool:
    def placed(sql: str) -> str:
        return sql.replace("$IN", str(folder)).replace("$OUT", f"{folder}/out")

    def outcome(answer: Answer) -> Answer:
        if job.result and not answer.error:
            answer = ask(processes.plain(), placed(job.result))
        shutil.rmtree(folder / "out")
        return answer

    def timed(engine: Connection) -> tuple[Answer, float]:
        (folder / "out").mkdir()
        start = time.perf_counter()
        return ask(engine, placed(job.work)), time.perf_counter() - start

    with processes.plain() as writer:
        writer.execute(f"{views}; {placed(job.input)}")
    with processes.plain().execute(views) as plain:
        answer, plain_seconds = timed(plain)
    expected = outcome(answer)
    with processes.workers(WORKERS, "--threads", 1, "--memory-limit", f"{LIMIT}B") as workers:
        head = processes.head(workers, min_task_bytes="4MiB").execute(views)
        strike = threading.Timer(WHEN_TO_KILL * plain_seconds, workers[0].process.kill)
        if kills:
            strike.start()
        before = processes.cpu_seconds(workers)
        answer, seconds = timed(head)
        strike.cancel()
        alive = workers[kills:]
        after = processes.cpu_seconds(alive)
        used = [
            late - early
            for early, late in zip([before[0], *before[1 + kills :]], after, strict=True)
        ]
        peak = max(take_peak(worker.process.pid) for worker in alive) / LIMIT
        ((redone,),) = head.execute("SELECT count_if(attempt > 0) FROM scoter_tasks()").fetchall()
    problem = expected.error or difference(expected, outcome(answer), ordered=True)
    print(
        f"{name:21} {seconds:5.1f} s, {seconds / plain_seconds:.2f}x DuckDB's;",
        f"head {used[0] / sum(used):3.0%}, busiest worker {max(used[1:]) / sum(used):3.0%};",
        f"peak {peak:.2f}x the limit; {redone} attempts redone; {problem or 'right'}",
        flush=True,
    )
    return not problem and peak <= MOST_RATIO


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench jobs", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    parser.add_argument("--spare", action="store_true", help="kill no worker")
    parser.add_argument("--job", action="append", choices=JOBS, help="only this one")
    options = parser.parse_args()
    names, good = options.job or list(JOBS), 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            views = suites.views(options.folder)
            good += holds(name, JOBS[name], views, Path(scratch), not options.spare)
    print(f"{good} of {len(names)} right and within their memory")
    return good == len(names)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
