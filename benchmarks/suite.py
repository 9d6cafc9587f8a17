"""Runs TPC-H or TPC-DS on DuckDB, Scoter and other engines, and checks the answers."""

import argparse
import json
import math
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
from chart import TITLES, common_seconds, draw
from engine import Cost, Death, Failure, started

from harness import suites

LEADS = {"vane": 1, "ballista": 2, "daft": 2, "spark": 2, "datafusion": 2}
PEER_TOLERANCE = 1e-4  # they round a decimal's mean or quotient after four more digits


def rows_of(table: pa.Table) -> list[tuple[Any, ...]]:
    def plain(value: Any) -> Any:
        if isinstance(value, bytes):  # a HUGEINT, as Vane gives it
            return int.from_bytes(value, "little", signed=True)
        return float(value) if isinstance(value, Decimal) else value

    rows = zip(*(map(plain, column.to_pylist()) for column in table.columns), strict=True)
    return sorted(rows, key=lambda row: [(value is None, value) for value in row])


def check(expected: pa.Table, actual: pa.Table, tolerance: float) -> None:
    def same(left: Any, right: Any) -> bool:
        if isinstance(left, float) and isinstance(right, float | int):
            return math.isclose(left, right, rel_tol=tolerance, abs_tol=tolerance)
        return bool(left == right)

    if len(expected) != len(actual) or (len(actual) and expected.shape != actual.shape):
        raise Failure(f"wrong answer: {actual.shape} rows and columns for {expected.shape}")
    for left, right in zip(rows_of(expected), rows_of(actual), strict=True):
        if not all(map(same, left, right)):
            raise Failure(f"wrong answer: {right} for {left}")


def measure(
    name: str, prefix: Path, options: argparse.Namespace, answers: dict[str, pa.Table]
) -> dict[str, Cost]:
    """The cost of each query that the engine gets right. The first engine's answers are right."""
    queries = suites.queries(options.data)
    waiting, costs = list(queries), dict[str, Cost]()
    tolerance = 1e-9 if name in ("duckdb", "scoter") else PEER_TOLERANCE
    for path in options.data.glob("*.parquet"):  # so that no engine waits for the disk
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
    with (options.output / f"{name}.log").open("w") as log:
        while waiting:
            with (
                tempfile.TemporaryDirectory() as scratch,
                started(name, prefix, options.data, Path(scratch), log) as engine,
            ):
                with suppress(Failure):  # warms it up
                    engine.ask(next(iter(queries.values())), options.patience)
                while waiting:
                    query = waiting.pop(0)
                    try:
                        runs = [
                            engine.ask(queries[query], options.patience)
                            for _ in range(options.runs)
                        ]
                        for table, _ in runs:
                            check(answers.setdefault(query, table), table, tolerance)
                    except Failure as failure:
                        print(f"{name:11}{query:5} failed: {failure!s:.160}", flush=True)
                        if isinstance(failure, Death):
                            break
                        continue
                    cost = costs[query] = min((cost for _, cost in runs), key=lambda c: c.seconds)
                    print(
                        f"{name:11}{query:5}{cost.seconds:8.2f} s{cost.cpu_seconds:8.2f} s of CPU",
                        f"{cost.network_bytes / 1e6:9.1f} MB",
                        flush=True,
                    )
    return costs


def report(results: dict[str, dict[str, Cost]], count: int) -> bool:
    holds = len(results["scoter"]) == count
    for name, costs in results.items():
        own, scoter = common_seconds(costs, results["scoter"])
        if not costs:
            print(f"{TITLES[name]}: failed")
            continue
        print(
            f"{TITLES[name]}: {len(costs)} of {count} right, in {own:.1f} s against Scoter's",
            f"{scoter:.1f} s: {own / scoter:.2f}x;",
            f"{sum(cost.cpu_seconds for cost in costs.values()):.0f} s of CPU;",
            f"{sum(cost.network_bytes for cost in costs.values()) / 1e6:.0f} MB on the network",
        )
        holds &= own / scoter >= LEADS.get(name, 0)
    return holds


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench tpch|tpcds SF", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "PREFIX"))
    parser.add_argument("--runs", type=int, default=1, help="of each query; the fastest counts")
    parser.add_argument("--patience", type=float, default=180, help="seconds for one query")
    parser.add_argument("--output", type=Path, required=True, help="for the chart and the logs")
    options = parser.parse_args()
    options.output = options.output.resolve()
    options.output.mkdir(parents=True, exist_ok=True)
    answers: dict[str, pa.Table] = {}
    results: dict[str, dict[str, Cost]] = {}
    for name, prefix in [("duckdb", sys.prefix), ("scoter", sys.prefix), *options.peer]:
        try:
            results[name] = measure(name, Path(prefix), options, answers)
        except (Failure, ValueError) as failure:
            print(f"{name} didn't start ({failure}): see {options.output / name}.log", flush=True)
            results[name] = {}
    figures = {name: {q: asdict(c) for q, c in costs.items()} for name, costs in results.items()}
    (options.output / "figures.json").write_text(json.dumps(figures, indent=1))
    count = len(suites.queries(options.data))
    draw(results, options.data.name, count, options.output / "chart.png")
    print(f"The chart is {options.output / 'chart.png'}")
    return report(results, count)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
