"""Projects TPC-H to many machines: measures each task here, and simulates the schedule there."""

import argparse
import json
import subprocess
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from harness import processes, suites
from harness.answers import Connection

LINK = {"latency": 0.0002, "link_bytes_per_second": 10e9 / 8}
SLOW_SHARE = 0.1
TASKS = """SELECT stage, any_value(inputs), list(cpu_seconds ORDER BY task), avg(bytes_out)
    FROM scoter_tasks() WHERE error IS NULL GROUP BY stage"""


@dataclass
class Costs:
    """Of one query, in seconds of CPU time."""

    planning: float
    head: float
    workers: float
    stages: list[dict[str, Any]]

    def tasks(self) -> int:
        return sum(len(stage["seconds"]) for stage in self.stages[1:])


def costs_of(head: Connection, workers: list[processes.Worker], sql: str) -> Costs:
    start = time.process_time()
    head.execute(f"EXPLAIN {sql}").fetchall()
    before = processes.cpu_seconds(workers)
    head.execute(sql).fetchall()
    own, *others = (a - b for a, b in zip(processes.cpu_seconds(workers), before, strict=True))
    found = {stage: rest for stage, *rest in head.execute(TASKS).fetchall()}
    ran = defaultdict(lambda: ([], [0.0], 0), found)
    # What a worker spends outside of DuckDB's operators is shared out evenly.
    timed = [seconds for stage in found if stage > 0 for seconds in found[stage][1]]
    rest = max(0, sum(others) - sum(timed)) / max(1, len(timed))
    last = max([0, *found, *(stage for inputs, _, _ in found.values() for stage in inputs)])
    stages = [
        {
            "inputs": [[stage, number == 0] for stage in ran[number][0]],
            "seconds": [seconds + rest for seconds in ran[number][1]],
            "bytes": ran[number][2],
        }
        for number in range(last + 1)
    ]
    planning = min(before[0] - start, own)
    return Costs(planning, own - planning, sum(others), stages)


def simulated(queries: list[Costs], slowness: list[float], times: int = 1) -> float:
    """With `times` the data, each stage that has a task for every other worker has as many more."""

    def grown(stage: dict[str, Any]) -> dict[str, Any]:
        is_wide = 2 * len(stage["seconds"]) * times >= len(slowness)
        more = stage["seconds"] * times if is_wide else [s * times for s in stage["seconds"]]
        return stage | {"seconds": more}

    scenarios = [
        LINK
        | {
            "head_seconds_per_task": costs.head / max(1, costs.tasks()),
            "slowness": slowness,
            "stages": [costs.stages[0], *map(grown, costs.stages[1:])],
        }
        for costs in queries
    ]
    printed = subprocess.check_output(
        [processes.built("tests/simulate")], input=json.dumps(scenarios), text=True
    )
    return sum(map(float, printed.split())) + times * sum(costs.planning for costs in queries)


def wall_seconds(head: Connection, queries: list[str]) -> float:
    start = time.perf_counter()
    for sql in queries:
        head.execute(sql).fetchall()
    return time.perf_counter() - start


def measure(folder: Path, count: int, checks: bool) -> list[Costs]:
    limit = psutil.virtual_memory().total // 2 // count
    queries = list(suites.queries(folder).values())
    with processes.workers(count, "--threads", 1, "--memory-limit", f"{limit}B") as workers:
        head = processes.head(workers, min_task_bytes="4MiB").execute(suites.views(folder))
        wall_seconds(head, queries[:1])
        processes.configure(head, disabled_features="second_attempts")
        costs = [costs_of(head, workers, sql) for sql in queries]
        processes.configure(head, disabled_features="")
        for slowness in (1, 1 / SLOW_SHARE) if checks else ():
            with (
                processes.slowed(workers[0].process, SLOW_SHARE) if slowness > 1 else nullcontext()
            ):
                measured = wall_seconds(head, queries)
            predicted = simulated(costs, [slowness] + [1] * (count - 1))
            print(
                f"{count} workers, one {slowness:.0f}x slow: predicted {predicted:.1f} s,",
                f"measured {measured:.1f} s",
                flush=True,
            )
    return costs


def project(costs: list[Costs], machines: int, times: int = 1) -> None:
    even = [1.0] * (machines * times)
    one_slow = [1 / SLOW_SHARE, *even[1:]]
    print(
        f"Projected to {len(even)} machines and {times}x the data:",
        f"{simulated(costs, even, times):.1f} s, and {simulated(costs, one_slow, times):.1f} s",
        "with a slow one",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench projection SF", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--machines", type=int, nargs="+", default=[12, 100], help="to project to")
    options = parser.parse_args()
    measure(options.data, 2, checks=True)  # as many as have a core each
    for machines in options.machines:
        costs = measure(options.data, machines, checks=False)
        print(
            f"{machines} workers, measured: {sum(own.tasks() for own in costs)} tasks;",
            f"CPU of the workers {sum(own.workers for own in costs):.1f} s,",
            f"of the head {sum(own.planning + own.head for own in costs):.1f} s",
        )
        project(costs, machines)
    project(costs, machines, 10)


if __name__ == "__main__":
    main()
