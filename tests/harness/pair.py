"""A head and a plain DuckDB over the same files, to be asked the same questions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import processes
from harness.answers import Connection, ask, difference


@dataclass
class Stage:
    number: int
    text: str


def explain(connection: Connection, sql: str) -> str:
    return "\n".join(text for _, text in connection.execute(f"EXPLAIN {sql}").fetchall())


def tasks(connection: Connection) -> dict[int, int]:
    """For each stage of the last statement, how many tasks ran on workers."""
    sql = """SELECT stage, count(DISTINCT task) FROM scoter_tasks() WHERE worker <> 'head'
        GROUP BY 1 ORDER BY 1"""
    return dict(connection.execute(sql).fetchall())


def sent(connection: Connection) -> tuple[int, int] | None:
    """How many statements the last one sent to sources, and how many rows came back."""
    sql = "SELECT count(*), coalesce(sum(rows), 0) FROM scoter_remote_queries()"
    return connection.execute(sql).fetchone()


def stages(connection: Connection, sql: str) -> list[Stage]:
    boxes = re.findall(r"┌─ Stage (\d+) (.*?)└─", explain(connection, sql), re.S)
    return [Stage(int(number), text) for number, text in boxes]


def analyzed(connection: Connection, sql: str, error: Exception | None) -> str:
    """Asserts that EXPLAIN ANALYZE of `sql` fails as `error` says, and returns its report."""
    answer = ask(connection, f"EXPLAIN ANALYZE {sql}")
    assert type(answer.error) is type(error), (sql, answer.error)
    assert str(answer.error).partition("\n")[0] == str(error).partition("\n")[0], sql
    return "".join(text for _, text in answer.rows)


def write_files(connection: Connection, query: str, folder: Path, files: int) -> str:
    """Writes the rows of `query` in order, and returns the pattern that reads them back."""
    folder.mkdir(parents=True)
    connection.execute(f"CREATE TEMP TABLE rows_to_write AS {query}")
    ((rows,),) = connection.execute("SELECT count(*) FROM rows_to_write").fetchall()
    step = max(1, -(-rows // files))
    for start in range(0, max(rows, 1), step):
        part = f"FROM rows_to_write LIMIT {step} OFFSET {start}"
        connection.execute(f"COPY ({part}) TO '{folder}/{start:08}.parquet'")
    connection.execute("DROP TABLE rows_to_write")
    return f"{folder}/*.parquet"


class Pair:
    def __init__(
        self, cluster: list[processes.Worker] | str, folder: Path, **settings: Any
    ) -> None:
        self.folder = folder
        self.plain = processes.plain()
        self.head = processes.head(cluster, **settings)

    def close(self) -> None:
        self.plain.close()
        self.head.close()

    def execute(self, sql: str) -> None:
        self.plain.execute(sql)
        self.head.execute(sql)

    def table(self, name: str, query: str, files: int = 3) -> None:
        pattern = write_files(self.plain, query, self.folder / name, files)
        self.execute(f"CREATE VIEW \"{name}\" AS FROM '{pattern}'")

    def same(self, sql: str, ordered: bool = False, distributed: bool = True) -> list[Any]:
        """Asserts that both give the same rows, and returns them."""
        expected, actual = ask(self.plain, sql), ask(self.head, sql)
        assert expected.error is None
        assert difference(expected, actual, ordered) is None, sql
        assert bool(tasks(self.head)) == distributed, sql
        return actual.rows

    def same_error(self, sql: str) -> tuple[Exception, Exception | None]:
        """Asserts that both fail with the same class and message, and returns both errors."""
        expected, actual = ask(self.plain, sql), ask(self.head, sql)
        assert expected.error is not None
        assert difference(expected, actual, ordered=False) is None, sql
        return expected.error, actual.error
