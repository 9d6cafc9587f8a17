"""Random tables as Parquet files: with NULLs, empty files, skew and keys of mixed types."""

from dataclasses import dataclass

TABLES = ["t0", "t1", "t2", "t3"]
INTEGERS = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DECIMAL(9, 1)", "DOUBLE", "UTINYINT"]
WORDS = "['', 'a', 'A', 'b', 'ab', 'é', 'a text that is longer than twelve bytes', 'B', 'z']"


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, text, date, time, flag or nested


COLUMNS = [
    Column("id", "number"),
    Column("k", "number"),
    Column("j", "number"),
    Column("v", "number"),
    Column("s", "text"),
    Column("d", "date"),
    Column("b", "flag"),
    Column("n", "nested"),
]


def _drawn(random, values):
    """An expression of `i` with about this many values, some NULL, and one perhaps far ahead."""
    salt = random.randrange(1 << 30)
    nulls, skew = random.choice([0, 0, 10, 40, 95]), random.choice([0, 0, 60])
    return (
        f"CASE WHEN hash(i, {salt}) % 100 < {nulls} THEN NULL"
        f" WHEN hash(i, {salt + 1}) % 100 < {skew} THEN 1"
        f" ELSE (hash(i, {salt + 2}) % {values})::INTEGER END"
    )


def _number(random, values):
    kind = random.choice(INTEGERS)
    return f"({_drawn(random, values)} - {0 if kind.startswith('U') else 2})::{kind}"


def write_tables(random, connection, folder):
    """Returns the script that makes a view of each table."""
    script = ""
    for table in TABLES:
        rows = random.choice([0, 1, 4, 15, 15, 40, 40, 90, 90])
        connection.execute(
            f"""CREATE OR REPLACE TEMP TABLE drawn AS SELECT i::INTEGER AS id,
                {_number(random, random.choice([4, 12, 40]))} AS k, {_number(random, 6)} AS j,
                {_number(random, 100)} AS v, {WORDS}[1 + {_drawn(random, 9)}] AS s,
                DATE '2024-02-25' + {_drawn(random, 10)} AS d, {_drawn(random, 2)} = 1 AS b,
                [{_drawn(random, 3)}, {_drawn(random, 2)}][:{_drawn(random, 3)}] AS n
            FROM range({rows}) AS numbers(i)"""
        )
        cuts = sorted(random.randint(0, rows) for _ in range(random.randint(0, 4)))
        for part, (first, last) in enumerate(zip([0, *cuts], [*cuts, rows], strict=True)):
            rows_of_part = f"FROM drawn WHERE id >= {first} AND id < {last} ORDER BY id"
            connection.execute(f"COPY ({rows_of_part}) TO '{folder}/{table}.{part}.parquet'")
        kind = "TABLE" if table == "t3" and random.random() < 0.5 else "VIEW"
        # With union_by_name DuckDB has statistics of all files, and narrows columns by them.
        files = f"'{folder}/{table}.*.parquet', union_by_name = {random.random() < 0.5}"
        script += f"CREATE {kind} {table} AS FROM read_parquet({files});"
    return script
