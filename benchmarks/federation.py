"""Reading PostgreSQL beside psql, and TPC-H over four sources with pushdown on and off."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from harness import suites
from harness.answers import Answer, ask, difference
from harness.servers import Database, Servers
from harness.tpch_sources import spread_tpch

RUNS = 3
MOST_RATIO = 1.5
NOISE, NOISE_SECONDS = 1.1, 0.05
PUSHDOWN = "push_down, push_into_unions, regroup_unions, send_join_keys"


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_whole_table(head: duckdb.DuckDBPyConnection, postgres: Database) -> bool:
    copy = [*postgres.client(), "-c", "COPY lineitem TO STDOUT (FORMAT binary)"]
    head.execute(f"SET scoter_disabled_rules = '{PUSHDOWN}'")
    psql, scoter = [], []
    for _ in range(RUNS):
        psql.append(seconds_of(lambda: subprocess.run(copy, stdout=subprocess.DEVNULL, check=True)))
        scoter.append(
            seconds_of(lambda: head.execute("SELECT any_value(COLUMNS(*)) FROM lineitem"))
        )
    ((rows,),) = head.execute("SELECT rows FROM scoter_remote_queries()").fetchall()
    ratio = min(scoter) / min(psql)
    print(f"{rows:,} rows: psql {min(psql):.2f} s, Scoter {min(scoter):.2f} s: {ratio:.2f}x\n")
    return ratio <= MOST_RATIO


def is_slower(pushed: float, unpushed: float) -> bool:
    return pushed > NOISE * unpushed + NOISE_SECONDS


def run_once(head: duckdb.DuckDBPyConnection, sql: str, disabled: str) -> tuple[float, int, Answer]:
    """The seconds, the rows that came from sources, and the answer."""
    head.execute(f"SET scoter_disabled_rules = '{disabled}'")
    start = time.perf_counter()
    answer = ask(head, sql)
    seconds = time.perf_counter() - start
    ((rows,),) = head.execute(
        "SELECT coalesce(sum(rows), 0) FROM scoter_remote_queries()"
    ).fetchall()
    return seconds, rows, answer


def run_queries(head: duckdb.DuckDBPyConnection, folder: Path) -> bool:
    plain = duckdb.connect().execute(suites.views(folder))
    print(f"{'':6}{'pushdown on':>27}{'pushdown off':>27}")
    wrong, slower, totals = 0, [], {"": (0.0, 0), PUSHDOWN: (0.0, 0)}
    for name, sql in suites.queries(folder).items():
        line = f"{name:6}"
        expected = ask(plain, sql)
        runs = {disabled: [run_once(head, sql, disabled)] for disabled in totals}
        # A close race is decided by the best of several runs.
        for _ in range(RUNS - 1 if runs[""][0][0] > runs[PUSHDOWN][0][0] else 0):
            for disabled, own in runs.items():
                own.append(run_once(head, sql, disabled))
        best = {disabled: min(own, key=lambda run: run[0]) for disabled, own in runs.items()}
        if is_slower(best[""][0], best[PUSHDOWN][0]):
            slower.append(name)
        for disabled, (seconds, rows, actual) in best.items():
            totals[disabled] = (totals[disabled][0] + seconds, totals[disabled][1] + rows)
            line += f"{seconds:8.2f} s{rows:12,} rows"
            if problem := difference(expected, actual, ordered=False):
                wrong += 1
                line += f" WRONG: {problem}"
        print(line, flush=True)
    print(
        "total " + "".join(f"{seconds:8.2f} s{rows:12,} rows" for seconds, rows in totals.values())
    )
    print(f"{wrong} wrong answers; slower with pushdown: {', '.join(slower) or 'none'}")
    return wrong == 0 and not slower


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench federation", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    folder = parser.parse_args().folder
    with Servers() as servers, duckdb.connect(config={"allow_unsigned_extensions": True}) as head:
        script, databases = spread_tpch(servers, folder)
        head.load_extension(
            subprocess.check_output(["scoter", "extension-path"], text=True).strip()
        )
        head.execute(script)
        return all([read_whole_table(head, databases["postgres"]), run_queries(head, folder)])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
