"""Loading TPC-H's lineitem from Parquet into PostgreSQL, beside psql with a ready binary file."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import processes
from harness.servers import Database, Servers

RUNS = 3
MOST_RATIO = 1.2
DIGEST = "SELECT count(*), sum(hashtext(t::text)) FROM t"


def timed(database: Database, load: Callable[[], object]) -> float:
    database.run("TRUNCATE t; CHECKPOINT")
    start = time.perf_counter()
    load()
    return time.perf_counter() - start


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench insert", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    rows = f"FROM '{parser.parse_args().folder}/lineitem.parquet'"
    with Servers() as servers, processes.head("") as head:
        database, text, binary = servers.create("postgres"), *map(servers.folder.joinpath, "tb")
        head.execute(f"{database.attach('db')}; CREATE TABLE db.t AS {rows} LIMIT 0")
        # psql's file doesn't come from the code that is measured.
        head.execute(f"COPY ({rows}) TO '{text}' (FORMAT csv, HEADER false)")
        database.run(f"COPY t FROM '{text}' (FORMAT csv); COPY t TO '{binary}' (FORMAT binary)")
        expected = database.run(DIGEST)
        copy = [*database.client(), "-c", f"\\copy t FROM '{binary}' (FORMAT binary)"]
        psql, scoter = [], []
        for _ in range(RUNS):
            psql.append(timed(database, lambda: subprocess.run(copy, check=True)))
            scoter.append(timed(database, lambda: head.execute(f"INSERT INTO db.t {rows}")))
        is_right = database.run(DIGEST) == expected
    ratio = min(scoter) / min(psql)
    print(
        f"{int(expected.split('|')[0]):,} rows, {'the same' if is_right else 'WRONG'}: "
        f"psql {min(psql):.2f} s, Scoter {min(scoter):.2f} s: {ratio:.2f}x"
    )
    return is_right and ratio <= MOST_RATIO


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
