"""DuckDB's next major version, on all cores."""

import duckdb
from serving import serve, tables

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
for name, path in tables().items():
    connection.read_parquet(path).create_view(name)
serve(lambda sql: connection.execute(sql).to_arrow_table())
