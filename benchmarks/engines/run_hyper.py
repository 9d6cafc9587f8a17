"""Hyper, over the Parquet files as external tables."""

import pyarrow as pa
from serving import serve, tables
from tableauhyperapi import (
    Connection,
    Date,
    HyperProcess,
    Telemetry,
    escape_name,
    escape_string_literal,
)


def answer(sql: str) -> pa.Table:
    with connection.execute_query(sql) as result:
        names = [column.name.unescaped for column in result.schema.columns]
        rows = [[own.to_date() if isinstance(own, Date) else own for own in row] for row in result]
    return pa.table([pa.array([row[i] for row in rows]) for i in range(len(names))], names=names)


hyper = HyperProcess(Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU, parameters={"log_config": ""})
connection = Connection(hyper.endpoint)
for name, path in tables().items():
    connection.execute_command(
        f"CREATE TEMPORARY EXTERNAL TABLE {escape_name(name)} FOR {escape_string_literal(path)}"
    )
serve(answer)
