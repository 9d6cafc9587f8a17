"""TPC-H with 1% of its rows deleted, a table of many files, and a large write, in each lake."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import deltalake
import pyarrow.parquet as pq

from harness import lakes, processes, suites
from harness.answers import Connection, ask, difference
from harness.delta_vectors import delete_rows
from harness.store import Store, minio, proxy
from harness.watched import watched

KINDS = ["ducklake", "iceberg", "delta"]
PARTS = ["write", "tpch", "files"]
LATENCY = 0.03
MOST_RATIO, MOST_HEAD_READING, MOST_HEAD_WRITING = 1.1, 0.08, 0.1
MOST_WAIT, MOST_GROWTH = 2, 11


@dataclass
class Tables:
    """Tables of one kind below a folder or a URL. One connection at a time may use them."""

    place: str
    lake: lakes.Lake | None  # none for Delta, whose tables are attached one by one
    store: Store | None

    def attach(self, connection: Connection) -> Connection:
        return self.lake.attach(connection) if self.lake else connection.execute(lakes.LOAD)

    def name(self, connection: Connection, table: str) -> str:
        if self.lake:
            return self.lake.table(table)
        path = f"{self.place}/{table}"
        connection.execute(f"ATTACH IF NOT EXISTS '{path}' AS d_{table} (TYPE delta, READ_WRITE)")
        return f"d_{table}"

    def create(self, connection: Connection, table: str, rows: str) -> str:
        """Makes it empty, and gives the statement that fills it."""
        if self.lake:
            connection.execute(f"CREATE TABLE {self.lake.table(table)} AS {rows} LIMIT 0")
        else:
            schema = connection.execute(f"{rows} LIMIT 0").to_arrow_table().schema
            deltalake.DeltaTable.create(f"{self.place}/{table}", schema)
        return f"INSERT INTO {self.name(connection, table)} {rows}"

    def fill_partitions(self, connection: Connection, table: str, rows: str, key: str) -> None:
        if self.lake:
            insert = self.create(connection, table, rows)
            connection.execute(f"ALTER TABLE {self.lake.table(table)} SET PARTITIONED BY ({key})")
            connection.execute(f"SET threads = 1; {insert}")
        else:  # DuckDB by itself fails to write two partitions of Delta
            deltalake.write_deltalake(
                f"{self.place}/{table}",
                connection.execute(rows).to_arrow_table(),
                partition_by=key,
                storage_options=lakes.delta_options(self.store) if self.store else None,
            )

    def delete_some(self, connection: Connection, table: str) -> None:
        if self.lake:
            connection.execute(
                f"DELETE FROM {self.lake.table(table)} WHERE file_row_number % 100 = 99"
            )
        else:
            folder = Path(self.place, table)
            delete_rows(folder, lambda file: range(99, pq.read_metadata(file).num_rows, 100))


@contextmanager
def tables_of(kind: str, store: Store | None = None) -> Iterator[Tables]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        place = store.new_bucket() if store else f"{folder}/data"
        lake = lakes.ducklake(f"{folder}/lake.db", place) if kind == "ducklake" else None
        if kind == "iceberg":
            lake = lakes.iceberg(stack.enter_context(lakes.rest_catalog(place)), place)
        yield Tables(place, lake, store)


@contextmanager
def engine(tables: Tables, count: int) -> Iterator[tuple[Connection, list[processes.Worker]]]:
    """A head with so many workers of one thread, or plain DuckDB for none."""
    with (
        processes.workers(count, "--threads", 1) as workers,
        processes.head(workers, min_task_bytes="4MiB") if count else processes.plain() as own,
    ):
        yield tables.attach(own), workers


@contextmanager
def measured(workers: list[processes.Worker], figures: list[float]) -> Iterator[None]:
    """Adds the seconds, and the head's share of all CPU."""
    before, start = processes.cpu_seconds(workers), time.perf_counter()
    yield
    after = processes.cpu_seconds(workers)
    figures += [time.perf_counter() - start, (after[0] - before[0]) / (sum(after) - sum(before))]


def write(kind: str, folder: Path) -> bool:
    figures: list[float] = []
    digests = set()
    for count in (0, 2):
        with tables_of(kind) as tables, engine(tables, count) as (connection, workers):
            insert = tables.create(connection, "lineitem", f"FROM '{folder}/lineitem.parquet'")
            with measured(workers, figures):
                connection.execute(insert)
            digest = f"SELECT sum(hash(l)) FROM {tables.name(connection, 'lineitem')} AS l"
            digests.add(connection.execute(digest).fetchone())
    plain, _, seconds, head = figures
    print(
        f"{kind}: writing lineitem takes {seconds:.1f} s, {seconds / plain:.2f}x DuckDB's;",
        f"head {head:.1%};",
        "the same rows" if len(digests) == 1 else "WRONG",
        flush=True,
    )
    return len(digests) == 1 and seconds <= MOST_RATIO * plain and head <= MOST_HEAD_WRITING


def tpch(kind: str, folder: Path) -> bool:
    queries, names = suites.queries(folder), [file.stem for file in folder.glob("*.parquet")]
    figures: list[float] = []
    answers = []
    with tables_of(kind) as tables:
        with engine(tables, 0) as (writer, _):
            for name in names:
                writer.execute(tables.create(writer, name, f"FROM '{folder}/{name}.parquet'"))
                tables.delete_some(writer, name)
        for count in (0, 2, 8):
            with engine(tables, count) as (connection, workers):
                for name in names:
                    connection.execute(
                        f"CREATE VIEW {name} AS FROM {tables.name(connection, name)}"
                    )
                with measured(workers, figures):
                    answers.append([ask(connection, sql) for sql in queries.values()])
    right = sum(
        not expected.error and not any(difference(expected, own, ordered=False) for own in others)
        for expected, *others in zip(*answers, strict=True)
    )
    plain, _, seconds, _, _, head = figures
    print(
        f"{kind}: TPC-H on two workers takes {seconds:.1f} s, {seconds / plain:.2f}x DuckDB's;",
        f"on eight, head {head:.1%}; {right} of {len(queries)} right",
        flush=True,
    )
    return right == len(queries) and seconds <= MOST_RATIO * plain and head <= MOST_HEAD_READING


def scan_many(tables: Tables, secret: str, table: str) -> tuple[float, float, int]:
    """How much longer than DuckDB's listing the first task waits, all seconds, and the rows."""
    with tables.attach(processes.plain().execute(f"{lakes.LOAD}; {secret}")) as plain:
        start = time.perf_counter()
        # The lake goes through all of its list to find that no file has such a row.
        plain.execute(f"FROM {tables.name(plain, table)} WHERE k < 0").fetchall()
        listing = time.perf_counter() - start
    with (
        watched("--threads", 1) as first,
        watched("--threads", 1) as second,
        processes.head(f"{first.address},{second.address}") as head,
        ThreadPoolExecutor() as threads,
    ):
        tables.attach(head.execute(f"{lakes.LOAD}; {secret}"))
        start = time.perf_counter()
        sql = f"SELECT count(*) FILTER (k % 2 = 0) * 2 FROM {tables.name(head, table)}"
        rows = threads.submit(lambda: head.execute(sql).fetchall()[0][0])
        while not (
            rows.done() or first.logged("attempt_started") + second.logged("attempt_started")
        ):
            time.sleep(0.01)
        wait = time.perf_counter() - start - listing
        count = rows.result()
        return wait, time.perf_counter() - start, count


def many_files(kind: str, files: int) -> bool:
    counts = [files // 10, files]
    with minio() as store, proxy(store) as relay, tables_of(kind, store) as tables:
        with tables.attach(processes.plain().execute(store.create_secret())) as writer:
            for count in counts:
                rows = f"SELECT k // 100 AS file, k FROM range({count * 100}) AS r(k)"
                tables.fill_partitions(writer, f"t{count}", rows, "file")
        relay.spoil = lambda _: time.sleep(LATENCY)
        secret = store.create_secret(endpoint=relay.endpoint)
        (_, few, _), (wait, many, found) = (scan_many(tables, secret, f"t{n}") for n in counts)
    print(
        f"{kind}: of {files} files, the first task starts {wait:.1f} s after DuckDB's listing;",
        f"all take {many:.1f} s, {many / few:.1f}x a tenth;",
        "the count is right" if found == files * 100 else "WRONG",
        flush=True,
    )
    return found == files * 100 and wait <= MOST_WAIT and many <= MOST_GROWTH * few


def main() -> bool:
    parser = argparse.ArgumentParser(prog="./dev bench lakes", description=__doc__)
    parser.add_argument("folder", type=Path, help="TPC-H data")
    parser.add_argument("--lake", action="append", choices=KINDS, help="only this one")
    parser.add_argument("--part", action="append", choices=PARTS, help="only this one")
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    parts = {
        "write": lambda kind: write(kind, options.folder),
        "tpch": lambda kind: tpch(kind, options.folder),
        "files": lambda kind: many_files(kind, options.files),
    }
    held = [parts[part](kind) for part in options.part or PARTS for kind in options.lake or KINDS]
    print(f"{sum(held)} of {len(held)} hold their targets")
    return all(held)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
