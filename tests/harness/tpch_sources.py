"""Spreads TPC-H over PostgreSQL, MySQL, SQLite and Parquet."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from harness.servers import Database, Servers

# SQLite has neither decimals nor dates, so it gets tables whose queries use none.
PLACES = {
    "postgres": ["lineitem", "orders"],
    "mysql": ["customer", "supplier"],
    "sqlite": ["part", "nation"],
    "parquet": ["partsupp", "region"],
}


def load(database: Database, file: Path, scratch: Path) -> None:
    table, text = file.stem, scratch / "rows.tsv"
    columns = duckdb.sql(f"DESCRIBE '{file}'").fetchall()
    types = ", ".join(
        f"{name} {kind.replace('VARCHAR', 'VARCHAR(200)')}" for name, kind, *_ in columns
    )
    database.run(f"CREATE TABLE {table} ({types});")
    if database.kind == "sqlite":
        rows = duckdb.sql(f"SELECT COLUMNS(*)::VARCHAR FROM '{file}'").fetchall()
        with closing(sqlite3.connect(database.name)) as connection, connection:
            connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows
            )
        return
    duckdb.sql(
        f"COPY (FROM '{file}') TO '{text}' (FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '')"
    )
    if database.kind == "postgres":
        database.run(f"COPY {table} FROM '{text}'; VACUUM ANALYZE {table};")
    else:
        database.run(f"LOAD DATA LOCAL INFILE '{text}' INTO TABLE {table}; ANALYZE TABLE {table};")
    text.unlink()


def spread_tpch(servers: Servers, folder: Path) -> tuple[str, dict[str, Database]]:
    """Returns the script that makes a view of each table, and the databases."""
    script, databases = "", {}
    for kind, tables in PLACES.items():
        if kind != "parquet":
            databases[kind] = servers.create(kind)
            script += databases[kind].attach(f"in_{kind}") + ";"
        for table in tables:
            file = folder / f"{table}.parquet"
            if kind != "parquet":
                load(databases[kind], file, servers.folder)
            origin = f"'{file}'" if kind == "parquet" else f"in_{kind}.{table}"
            columns = duckdb.sql(
                f"DESCRIBE '{file}'"
            ).fetchall()  # SQLite's integers are all BIGINT
            typed = ", ".join(f"{name}::{own} AS {name}" for name, own, *_ in columns)
            script += f"CREATE VIEW {table} AS SELECT {typed} FROM {origin};"
    return script, databases
