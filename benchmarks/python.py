"""Python code on two one-thread workers, beside DuckDB's own functions, Ray Data and Daft."""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy
import pyarrow as pa

import scoter
from harness import isolation, processes

RUNS = 3
MOST_OF_DUCKDB = 0.6
# The peers run this text too.
NUMPY = "lambda x, y: numpy.sqrt(x * x + y * y) * numpy.log1p(x)"


def write_rows(folder: Path, rows: int) -> str:
    with processes.plain() as plain:
        plain.execute(f"""COPY (SELECT hash(i) % 1000 / 7 AS x, hash(-i) % 1000 / 3 AS y,
            'User ' || i % 9973 || '@Example.org' AS mail FROM range({rows}) t(i))
            TO '{folder}' (FORMAT parquet, ROW_GROUPS_PER_FILE 4)""")
    return f"{folder}/*.parquet"


def timed(name: str, run: Callable[[], float]) -> tuple[float, float]:
    """The median after a first run, and the answer."""
    seconds = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        answer = run()
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds[1:])
    print(f"{name}: {median:.2f} s; the first run {seconds[0]:.2f} s", flush=True)
    return median, answer


def by_rows(session: scoter.Session, files: str) -> bool:
    def score(mail: str, x: float) -> int:
        name, _, host = mail.lower().partition("@")
        return sum(map(ord, name)) % 97 + len(host) + int(x)

    sql = f"SELECT sum(score(mail, x))::BIGINT FROM '{files}'"
    session.create_function("score", score)
    with processes.plain() as plain:
        plain.execute("SET threads = 2").create_function("score", score)
        theirs, expected = timed("rows, DuckDB", lambda: plain.execute(sql).fetchall()[0][0])
    ours, answer = timed("rows, Scoter", lambda: session.execute(sql)[0][0].as_py())
    print(f"{ours / theirs:.2f}x DuckDB's time, {'right' if answer == expected else 'WRONG'}")
    return answer == expected and ours <= MOST_OF_DUCKDB * theirs


def by_batches(session: scoter.Session, files: str, peers: list[tuple[str, str]]) -> bool:
    function = eval(NUMPY, {"numpy": numpy})

    def run() -> float:
        frame = session.read_parquet(files).select("x", "y")
        mapped = frame.map_batches(
            lambda rows: {"z": function(rows["x"].to_numpy(), rows["y"].to_numpy())},
            pa.schema({"z": pa.float64()}),
        )
        return float(mapped.aggregate("sum(z)").to_arrow()[0][0].as_py())

    ours, answer = timed("batches, Scoter", run)
    holds = True
    ways = [(name, python, False) for name, python in peers]
    # In one process no row is copied. It has no workers, so it is shown, and is no target.
    ways += [(name, python, True) for name, python in peers if name == "daft"]
    for name, python, is_alone in ways:
        program = Path(__file__).parent / f"engines/map_{name}.py"
        command = [*isolation.PREFIX, python, str(program), files, NUMPY, str(RUNS + 1)]
        command += ["--alone"] * is_alone
        said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        seconds, expected = json.loads(said.splitlines()[-1])
        theirs, is_right = statistics.median(seconds[1:]), math.isclose(answer, expected)
        where = "in one process" if is_alone else "on Ray's workers"
        print(f"batches, {name} {where}: {theirs:.2f} s; the first run {seconds[0]:.2f} s")
        print(f"{ours / theirs:.2f}x its time, {'right' if is_right else 'WRONG'}")
        holds &= is_right and (is_alone or ours <= theirs)
    return holds


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench python", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000, help="batches get ten times as many")
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "PYTHON"))
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        processes.workers(2, "--threads", 1, "--python") as cluster,
        scoter.Session([worker.address for worker in cluster]) as session,
    ):
        holds = by_rows(session, write_rows(Path(folder, "few"), given.rows))
        many = write_rows(Path(folder, "many"), 10 * given.rows)
        return by_batches(session, many, given.peer) and holds


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
