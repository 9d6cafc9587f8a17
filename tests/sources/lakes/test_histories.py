"""A random history of changes, and then each of its versions, compared with plain DuckDB."""

from random import Random

import pytest
from pyiceberg.catalog.rest import RestCatalog

from harness import processes


class History:
    def __init__(self, random, kind):
        self.random = random
        self.kind = kind
        self.numbers = ["k"]  # the columns that may change, in the table's order
        self.narrow = {"k"}
        self.steps = 0

    def some(self, rows="t"):
        """A condition for a few rows, many, a run of them, or none."""
        first = self.random.randrange(30000)
        return self.random.choice(
            [
                f"{rows}.i % {self.random.choice([2, 30, 9000])} = 1",
                f"{rows}.i BETWEEN {first} AND {first + self.random.choice([3, 5000])}",
                f"{rows}.s = 's{first % 110}'",
            ]
        )

    def source(self):
        columns = f"i + {self.steps * 1000} AS i, k, s"
        return f"(SELECT {columns} FROM memory.rows WHERE {self.some('rows')})"

    def next(self):
        self.steps += 1
        number, new = self.random.choice(self.numbers), f"c{self.steps}"
        kinds = ["insert", "delete", "update", "merge", "add", "rename", "drop", "widen", "other"]
        match self.random.choice(kinds + kinds[:4]):
            case "insert":
                return f"INSERT INTO t (i, {number}, s) FROM {self.source()}"
            case "delete":
                return f"DELETE FROM t WHERE {self.some()}"
            case "update":
                return f"UPDATE t SET {number} = i % {self.steps + 1} WHERE {self.some()}"
            case "merge":
                return f"""MERGE INTO t USING {self.source()} AS r ON t.i = r.i
                    WHEN MATCHED THEN UPDATE SET {number} = r.k
                    WHEN NOT MATCHED THEN INSERT (i, s) VALUES (r.i, r.s)"""
            case "rename":
                self.numbers[self.numbers.index(number)] = new
                return f"ALTER TABLE t RENAME {number} TO {new}"
            case "drop" if len(self.numbers) > 1:
                self.numbers.remove(number)
                return f"ALTER TABLE t DROP {number}"
            case "widen" if number in self.narrow:
                self.narrow.remove(number)
                return f"ALTER TABLE t ALTER {number} TYPE BIGINT"
            case "other" if self.kind == "ducklake":
                calls = ["merge_adjacent_files", "rewrite_data_files", "flush_inlined_data"]
                call = self.random.choice(calls)
                more = ", delete_threshold => 0.01" if call.startswith("rewrite") else ""
                return f"CALL ducklake_{call}('lake'{more})"
        self.numbers.append(new)
        self.narrow.add(new)
        default = f" DEFAULT {self.steps}" if self.kind == "ducklake" else ""
        return f"ALTER TABLE t ADD {new} INT{default}"


def versions(twins, address):
    if twins.kind == "iceberg":
        table = RestCatalog("tests", uri=address).load_table(f"{twins.lakes[1].schema}.t")
        return [snapshot.snapshot_id for snapshot in table.snapshots()]
    sql = "SELECT snapshot_id FROM lake.snapshots() WHERE snapshot_id > 1"
    return [version for (version,) in twins.head.execute(sql).fetchall()]


@pytest.mark.parametrize("seed", range(2))
def test_history(twins, catalog, seed):
    history = History(Random(f"{twins.kind}{seed}"), twins.kind)
    twins.execute("INSERT INTO t FROM memory.rows")
    for _ in range(12):
        sql = history.next()
        twins.execute(sql)
        assert twins.stored("SELECT count(*), sum(hash(t)) FROM t"), sql
    alone = processes.configure(twins.head.cursor(), workers="")
    for version in versions(twins, catalog[0]):
        rows = f"{twins.lakes[1].table('t')} AS t AT (VERSION => {version})"
        sql = f"SELECT count(*), sum(hash(t)) FROM {rows} WHERE {history.some()} OR i % 3 = 0"
        assert twins.head.execute(sql).fetchall() == alone.execute(sql).fetchall(), sql
