"""Many Flight SQL clients of several users on one server: errors, limits, memory and latency."""

import argparse
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow as pa
from adbc_driver_flightsql import dbapi

from harness import flight_sql, processes, suites
from harness.users import log_in, write_users

# Each user's clients, and its limit. The first has more clients than all others together.
USERS = {"batch": (20, 8), "ann": (4, 8), "bob": (4, 8), "cy": (4, 2)}
CLIENTS = [name for name, (clients, _) in USERS.items() for _ in range(clients)]
MOST_QUERIES = 12
CALLS_PER_SESSION = 20
MOST_GROWTH = 1.1
MOST_UNFAIRNESS = 0.8  # the median of a user with few clients, over that of the one with many
RUNNING = "SELECT user, count(*) FROM scoter_queries() WHERE state = 'running' GROUP BY user"
# What a dashboard asks: a lookup, a report, a join, and an extract of a few thousand rows.
QUERIES = {
    "lookup": "FROM orders WHERE o_orderkey = $1 * 32",
    "report": """SELECT o_orderpriority, count(*), sum(o_totalprice) FROM orders
        WHERE o_orderdate >= DATE '1997-01-01' + $1::INTEGER GROUP BY ALL""",
    "join": """SELECT c_mktsegment, count(*) FROM orders JOIN customer ON c_custkey = o_custkey
        WHERE c_nationkey = $1 GROUP BY ALL""",
    "extract": "SELECT c_custkey, c_name, c_acctbal FROM customer WHERE c_nationkey = $1",
}
VALUES = range(1, 21)

Expected = dict[tuple[str, int], pa.Table]
Call = tuple[str, float, str | None]  # the query, its seconds, and what was wrong


def in_order(table: pa.Table) -> pa.Table:
    """Answers stay in Arrow: making rows of them would take longer than the server does."""
    return table.sort_by(table.column_names[0])


def keep_asking(address: str, expected: Expected, until: float, seed: int) -> list[Call]:
    chance = random.Random(seed)
    calls: list[Call] = []
    while time.monotonic() < until:
        with log_in(address, CLIENTS[seed]) as client, client.cursor() as cursor:
            for name, value in chance.choices(list(expected), k=CALLS_PER_SESSION):
                start = time.monotonic()
                if start >= until:
                    break
                cursor.execute(QUERIES[name], (value,))
                answer = cursor.fetch_arrow_table()
                seconds = time.monotonic() - start
                is_right = in_order(answer).equals(expected[name, value])
                calls.append((name, seconds, None if is_right else f"{name} of {value} is wrong"))
    return calls


def run_client(address: str, expected: Expected, until: float, seed: int) -> list[Call]:
    try:
        return keep_asking(address, expected, until, seed)
    except dbapi.Error as error:  # which can't be sent to another process
        raise RuntimeError(str(error)) from None


def show_latency(name: str, seconds: list[float]) -> None:
    cuts = statistics.quantiles(seconds, n=100)
    print(f"{name:8}{len(seconds):7} calls, median {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s")


def show_users(calls: dict[str, list[Call]], peaks: Counter[str]) -> bool:
    """Whether each kept to its limit, and the one with many clients held up only itself."""
    medians = {name: statistics.median(call[1] for call in own) for name, own in calls.items()}
    for name, (clients, most) in USERS.items():
        print(
            f"{name:8}{len(calls[name]):7} calls of {clients} clients, "
            f"median {medians[name]:.2f} s, at most {peaks[name]} of {most} at once"
        )
    keeps_limits = all(peaks[name] <= most for name, (_, most) in USERS.items())
    return (
        keeps_limits and max(medians["ann"], medians["bob"]) <= MOST_UNFAIRNESS * medians["batch"]
    )


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench load", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    parser.add_argument("--seconds", type=int, default=600)
    options = parser.parse_args()
    plain = processes.plain().execute(suites.views(options.folder))
    expected = {
        (name, value): in_order(plain.execute(sql, (value,)).to_arrow_table())
        for name, sql in QUERIES.items()
        for value in VALUES
    }
    with tempfile.TemporaryDirectory() as scratch, processes.workers(2, "--threads", 1) as workers:
        init = Path(scratch, "init.sql")
        init.write_text(suites.views(options.folder))
        limited = {"role": "read", "catalogs": ["memory"], "folders": [str(options.folder)]}
        users = {name: {**limited, "max_queries": most} for name, (_, most) in USERS.items()}
        file = write_users(Path(scratch, "users.json"), admin={"role": "admin"}, **users)
        addresses = ",".join(worker.address for worker in workers)
        flags = ["--workers", addresses, "--init", init, "--allow", options.folder]
        flags += ["--users", file, "--max-queries", MOST_QUERIES]
        with (
            processes.worker(*flags, role="serve") as server,
            log_in(server.address, "admin") as admin,
            # As threads, the clients would wait for one interpreter instead of for the server.
            ProcessPoolExecutor(len(CLIENTS), multiprocessing.get_context("forkserver")) as pool,
        ):
            until = time.monotonic() + options.seconds
            clients = [
                pool.submit(run_client, server.address, expected, until, seed)
                for seed in range(len(CLIENTS))
            ]
            watched = [psutil.Process(own.process.pid) for own in (server, *workers)]
            samples, peaks = [], Counter[str]()
            for seconds_left in reversed(range(options.seconds)):
                samples.append([process.memory_info().rss for process in watched])
                peaks |= Counter(dict(flight_sql.rows(admin, RUNNING)))
                time.sleep(max(0, until - seconds_left - time.monotonic()))
    errors = [str(client.exception()) for client in clients if client.exception()]
    by_user: dict[str, list[Call]] = {name: [] for name in USERS}
    for name, client in zip(CLIENTS, clients, strict=True):
        by_user[name] += [] if client.exception() else client.result()
    calls = [call for own in by_user.values() for call in own]
    errors += [problem for _, _, problem in calls if problem]
    print(*errors[:10], sep="\n")
    for name in QUERIES:
        show_latency(name, [seconds for kind, seconds, _ in calls if kind == name])
    show_latency("all", [seconds for _, seconds, _ in calls])
    is_fair = show_users(by_user, peaks)
    fifth, growth = len(samples) // 5, 0.0
    for name, sizes in zip(("server", "worker", "worker"), zip(*samples, strict=True), strict=True):
        early, late = statistics.median(sizes[fifth : 2 * fifth]), statistics.median(sizes[-fifth:])
        growth = max(growth, late / early)
        print(f"{name}: {early / 1e6:.0f} MB in the second fifth, {late / 1e6:.0f} MB in the last")
    print(f"{len(errors)} errors; memory grew by at most {growth - 1:.0%}")
    return not errors and is_fair and growth <= MOST_GROWTH


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
