"""How Scoter's costs change with the size of a query, the workers, the data and the tasks."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from harness import processes, suites
from harness.answers import Connection
from harness.pair import tasks, write_files

NATIONS = "SELECT r_name, count(*) FROM nation JOIN region ON n_regionkey = r_regionkey GROUP BY 1"


def seconds_of(connection: Connection, sql: str) -> float:
    start = time.perf_counter()
    connection.execute(sql).fetchall()
    return time.perf_counter() - start


def medians(sql: str, count: int, *connections: Connection) -> list[float]:
    runs = [[seconds_of(connection, sql) for connection in connections] for _ in range(count)]
    return [statistics.median(own) for own in zip(*runs, strict=True)]


def small_queries(workers: list[processes.Worker], folder: Path, runs: int) -> bool:
    plain = processes.plain().execute(suites.views(folder))
    idle = processes.head(workers, min_task_bytes="4MiB").execute(suites.views(folder))
    forced = processes.head(workers).execute(suites.views(folder))
    duckdb, kept, staged = medians(NATIONS, runs, plain, idle, forced)
    print(
        f"nation and region: DuckDB {duckdb * 1e3:.2f} ms; not distributed {kept * 1e3:.2f} ms;",
        f"in {len(tasks(forced))} stages {staged * 1e3:.1f} ms, {staged / duckdb:.1f}x",
        flush=True,
    )
    return kept <= max(duckdb + 1e-3, 1.05 * duckdb) and staged <= 2.5 * duckdb


def run_suite(folder: Path, *connections: Connection) -> tuple[list[float], int]:
    """Each connection's time for all queries, and the bytes that the last one moved."""
    totals, moved = [0.0] * len(connections), 0
    for sql in suites.queries(folder).values():
        for number, connection in enumerate(connections):
            totals[number] += seconds_of(connection, sql)
        rows = connections[-1].execute("SELECT bytes_out FROM scoter_tasks()").fetchall()
        moved += sum(size for (size,) in rows)
    return totals, moved


def cores_and_data(workers: list[processes.Worker], large: Path, small: Path) -> bool:
    def head(count: int, folder: Path) -> Connection:
        return processes.head(workers[:count], min_task_bytes="4MiB").execute(suites.views(folder))

    plain = [processes.plain().execute(f"SET threads = {n}; {suites.views(large)}") for n in (1, 2)]
    (one_thread, two_threads, one, two), moved = run_suite(
        large, *plain, head(1, large), head(2, large)
    )
    (tenth,), moved_for_tenth = run_suite(small, head(2, small))
    moved_for_tenth = max(moved_for_tenth, 1)  # little data stays on the head
    share = (one / two) / (one_thread / two_threads)
    print(
        f"a second core: DuckDB {one_thread:.1f} s to {two_threads:.1f} s,",
        f"Scoter {one:.1f} s to {two:.1f} s: {share:.2f} of DuckDB's speed-up",
    )
    print(
        f"{large.name} against {small.name}: {two / tenth:.1f}x the time,",
        f"{moved / moved_for_tenth:.1f}x the bytes ({moved / 1e6:.0f} MB)",
        flush=True,
    )
    return share >= 0.85 and max(two / tenth, moved / moved_for_tenth) <= 11


def many_tasks(workers: list[processes.Worker], scratch: Path, most: int) -> bool:
    """Each task writes to each partition, which is the worst case."""
    rows = f"SELECT hash(i) AS k FROM range({5000 * most}) AS r(i)"
    files = write_files(processes.plain(), rows, scratch / "keys", most)
    sql = f"SELECT sum(m) FROM (SELECT median(k % 7) AS m FROM '{files}' GROUP BY k)"
    costs = []
    for count in (most // 4, most):
        head = processes.head(workers, stage_tasks=count)
        before = processes.cpu_seconds(workers)
        seconds = seconds_of(head, sql)
        spent = [
            now - then for now, then in zip(processes.cpu_seconds(workers), before, strict=True)
        ]
        costs.append(sum(spent))
        sockets = max(len(psutil.Process(w.process.pid).net_connections()) for w in workers)
        print(
            f"{count} tasks a stage: {seconds:.1f} s, CPU {costs[-1]:.2f} s,",
            f"of which the head's {spent[0]:.2f} s;",
            f"{sockets} sockets in a worker",
            flush=True,
        )
        head.close()
    print(f"four times the tasks: {costs[1] / costs[0]:.1f}x the CPU", flush=True)
    return costs[1] / costs[0] <= 4.5


def many_partitions(
    workers: list[processes.Worker], folder: Path, scratch: Path, count: int
) -> bool:
    head = processes.head(workers, min_task_bytes="4MiB").execute(suites.views(folder))
    rows = f"SELECT *, l_partkey % {count} AS part FROM lineitem"
    sql = f"COPY ({rows}) TO '{scratch}/{{}}' (FORMAT parquet, PARTITION_BY part)"
    counts = []
    for name, engine in (
        ("DuckDB", processes.plain().execute(suites.views(folder))),
        ("Scoter", head),
    ):
        seconds = seconds_of(engine, sql.format(name))
        counts.append(len(list(scratch.glob(f"{name}/*/*"))))
        print(f"{count:,} partitions, {name}: {seconds:.1f} s, {counts[-1]} files", flush=True)
    return counts[1] < count * len(workers)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    parser.add_argument("large", type=Path, help="TPC-H data")
    parser.add_argument("small", type=Path, help="a tenth of it")
    parser.add_argument("--runs", type=int, default=300, help="of the small query")
    parser.add_argument("--parts", type=int, default=1000, help="tasks of a stage, and partitions")
    options = parser.parse_args()
    with processes.workers(2, "--threads", 1) as workers, tempfile.TemporaryDirectory() as scratch:
        verdicts = [
            small_queries(workers, options.small, options.runs),
            many_tasks(workers, Path(scratch), options.parts),
            many_partitions(workers, options.small, Path(scratch), options.parts),
            cores_and_data(workers, options.large, options.small),
        ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
