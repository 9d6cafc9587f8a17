"""Two lakes that get the same statements, one from plain DuckDB and one from a head."""

from pathlib import Path

from harness import processes
from harness.answers import ask, difference
from harness.lakes import Lake
from harness.pair import Pair, explain

ROWS = """SELECT i, (i % 7)::INT AS k, 's' || i % 100 AS s,
    DATE '2024-01-01' + (i % 90)::INT AS day,
    CASE WHEN i % 5 > 0 THEN {'a': i, 'b': [i % 3]} END AS n FROM range(30000) AS r(i)"""


class Twins(Pair):
    """Both have their lake as the default schema, and ROWS in files as `memory.rows`."""

    def __init__(self, cluster: list[processes.Worker], folder: Path, lakes: list[Lake]) -> None:
        super().__init__(cluster, folder, stage_tasks=4)
        self.lakes = lakes
        self.kind = lakes[0].kind
        self.table("rows", ROWS)
        for lake, connection in zip(lakes, (self.plain, self.head), strict=True):
            lake.attach(connection).execute(f"USE lake.{lake.schema}")
        if self.kind == "ducklake":
            self.execute("CALL lake.set_option('parquet_row_group_size', 2048)")

    def create(self, name: str, definition: str) -> None:
        for lake in self.lakes:
            lake.table(name)
        self.execute(f"CREATE TABLE {name} {definition}")

    def change(self, sql: str, table: str = "t", writes: bool = True) -> None:
        """Asserts that workers make the change, and that DuckDB then reads the same from both."""
        for lake in self.lakes:
            lake.table(table)
        assert ("Write parquet" in explain(self.head, sql)) == writes, sql
        self.same(sql)
        self.stored(f"FROM {table}")

    def stored(self, sql: str) -> list:
        """The rows that DuckDB's own plan reads from both."""
        (workers,) = self.head.execute("SELECT current_setting('scoter_workers')").fetchone()
        expected = ask(self.plain, sql)
        actual = ask(processes.configure(self.head, workers=""), sql)
        processes.configure(self.head, workers=workers)
        assert expected.error is None
        assert difference(expected, actual, ordered=False) is None, sql
        return actual.rows
