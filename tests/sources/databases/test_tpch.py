import os
from pathlib import Path

from harness.answers import ask, difference
from harness.processes import configure
from harness.tpch_sources import spread_tpch


def test_tpch_over_all_sources(pair, servers):
    folder = Path(os.environ["SCOTER_TPCH"])
    pair.head.execute(spread_tpch(servers, folder)[0])
    for path in folder.glob("*.parquet"):
        pair.plain.execute(f"CREATE VIEW {path.stem} AS FROM '{path}'")
    queries = sorted(folder.glob("queries/*.sql"))
    assert len(queries) == 22
    for head in (pair.head, configure(pair.head.cursor(), workers="")):
        for query in queries:
            sql = query.read_text()
            assert difference(ask(pair.plain, sql), ask(head, sql), ordered=False) is None, (
                query.name
            )
