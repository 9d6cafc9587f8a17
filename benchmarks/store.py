"""A scan of 20,000 small Parquet files from an S3 store that answers after 30 ms."""

import argparse
import sys
import time

from harness import processes
from harness.answers import Connection
from harness.store import Proxy, minio, proxy

FOLDERS, ROWS = 40, 1000
LATENCY = 0.03


def scan(name: str, connection: Connection, relay: Proxy, pattern: str, files: int) -> bool:
    relay.requests.clear()
    start = time.perf_counter()
    ((rows,),) = connection.execute(
        f"SELECT count(k) FILTER (k % 2 = 0) FROM '{pattern}'"
    ).fetchall()
    seconds = time.perf_counter() - start
    print(
        f"{name}: {files} files in {seconds:.1f} s, {files / seconds:.0f} a second,",
        f"with {len(relay.requests) / files:.2f} requests for each",
        flush=True,
    )
    return bool(rows == files * ROWS // 2)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench store", description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    each = parser.parse_args().files // FOLDERS
    with minio() as store, proxy(store) as relay, processes.workers(2, "--threads", 1) as workers:
        bucket = store.new_bucket()
        writer = processes.plain().execute(store.create_secret())
        rows = f"SELECT k // {ROWS} AS file, k FROM range({each * ROWS}) AS r(k)"
        for folder in range(FOLDERS):
            writer.execute(
                f"COPY ({rows}) TO '{bucket}/{folder}' (PARTITION_BY file, FORMAT parquet)"
            )
        relay.spoil = lambda _: time.sleep(LATENCY)
        secret = store.create_secret(endpoint=relay.endpoint)
        plain = processes.plain().execute(secret)
        head = processes.head(workers, min_task_bytes="4MiB").execute(secret)
        # Without opening files ahead, all of them would take ten minutes.
        right = [
            scan("Scoter", head, relay, f"{bucket}/**/*.parquet", each * FOLDERS),
            scan("DuckDB", plain, relay, f"{bucket}/0/**/*.parquet", each),
        ]
    print("the counts are", "right" if all(right) else "WRONG")
    return all(right)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
