"""Time and memory for 2,000 and for 20,000 small files, which must grow in proportion."""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import duckdb

import scoter

FACTOR = 10
MOST_GROWTH = 1.3 * FACTOR


def measure(pattern: str, form: str) -> tuple[float, float]:
    """The seconds of a count and a run, and the megabytes by which they grow the head."""
    session = scoter.Session(workers=2)
    session.sql("FROM range(9)").repartition(2).to_arrow()
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    frame = getattr(session, f"read_{form}")(pattern)
    partitions = frame.num_partitions()
    (total,) = frame.aggregate("sum(i) AS total").to_arrow()["total"].to_pylist()
    seconds = time.perf_counter() - start
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    print(
        f"{form:8}{total // 45:7,} files, {partitions} tasks: {seconds:.2f} s, {megabytes:.0f} MB",
        flush=True,
    )
    return seconds, max(megabytes, 1)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench files", description=__doc__)
    parser.add_argument("--files", type=int, default=20_000, help="in the larger run")
    many_files = parser.parse_args().files
    growths: list[float] = []
    for form in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as folder:
            duckdb.execute(f"COPY (FROM range(10) AS r(i)) TO '{folder}/model' (FORMAT {form})")
            content, figures = Path(folder, "model").read_bytes(), []
            for count in (many_files // FACTOR, many_files):
                for number in range(count):
                    Path(folder, f"{number}.{form}").write_bytes(content)
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    figures.append(process.submit(measure, f"{folder}/*.{form}", form).result())
            growths += [many / few for few, many in zip(*figures, strict=True)]
    print(f"{FACTOR} times the files cost at most {max(growths):.1f} times as much")
    return max(growths) <= MOST_GROWTH


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
