"""How far DuckDB's progress bar lies from the share of a query's time, for TPC-H on two workers."""

import argparse
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import duckdb

from harness import processes, suites

MOST_MEAN_GAP = 15  # in points of percent
LEAST_END = 90


def follow(head: duckdb.DuckDBPyConnection, sql: str) -> tuple[float, float]:
    """The mean gap, and the last value that it showed."""
    samples = [(0.0, 0.0)]
    with ThreadPoolExecutor(1) as thread:
        start = time.perf_counter()
        query = thread.submit(lambda: head.execute(sql).fetchall())
        while not wait([query], 0.005).done:
            samples.append(
                (time.perf_counter() - start, max(head.query_progress(), samples[-1][1]))
            )
        seconds = time.perf_counter() - start
        query.result()
    gaps = [abs(shown - 100 * moment / seconds) for moment, shown in samples]
    return statistics.mean(gaps), samples[-1][1]


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench progress", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    folder = parser.parse_args().folder
    with processes.workers(2, "--threads", 1) as workers, processes.head(workers) as head:
        head.execute(f"RESET scoter_min_task_bytes; {suites.views(folder)}")
        head.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        gaps, ends = [], []
        for file in sorted(folder.glob("queries/*.sql")):
            head.execute(file.read_text()).fetchall()
            gap, end = follow(head, file.read_text())
            print(f"{file.stem}: {gap:4.1f} points off, and last at {end:.0f}%")
            gaps.append(gap)
            ends.append(end)
    gap, end = statistics.mean(gaps), statistics.median(ends)
    print(f"mean gap {gap:.1f} points, worst {max(gaps):.1f}; it ends at {end:.0f}% in the median")
    return gap <= MOST_MEAN_GAP and end >= LEAST_END


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
