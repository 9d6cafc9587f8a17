"""ClickHouse in one process, with the settings that give standard SQL's NULLs and sets."""

from chdb.session import Session
from serving import serve, tables

session = Session()
session.query(
    "SET join_use_nulls = 1, group_by_use_nulls = 1, aggregate_functions_null_for_empty = 1,"
    " union_default_mode = 'DISTINCT', intersect_default_mode = 'DISTINCT',"
    " except_default_mode = 'DISTINCT', joined_subquery_requires_alias = 0"
)
for name, path in tables().items():
    session.query(f"CREATE VIEW {name} AS SELECT * FROM file('{path}', Parquet)")
serve(lambda sql: session.query(sql, "ArrowTable"))
