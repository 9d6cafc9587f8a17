"""Polars' SQL, on its streaming engine."""

import polars as pl
from serving import serve, tables

context = pl.SQLContext({name: pl.scan_parquet(path) for name, path in tables().items()})
serve(lambda sql: context.execute(sql).collect(engine="streaming").to_arrow())
