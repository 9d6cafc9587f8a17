"""DuckDB narrows keys by their statistics. Rows that met by a key stay where they are."""

import pytest

from harness.pair import explain
from harness.processes import configure

BY_NUMBER = "(SELECT k, count(*) AS n FROM narrow_file GROUP BY k)"
BY_TEXT = "(SELECT s, count(*) AS n FROM narrow GROUP BY s)"


@pytest.fixture
def keys(pair):
    configure(pair.head, broadcast_bytes=0, stage_tasks=4)
    tables = {
        "narrow": "SELECT 1000 + i % 200 AS k, 'w' || i % 90 AS s FROM range(9000) AS r(i)",
        "wide": """SELECT 900 + i % 999 + (i % 2) * 2560000 AS k,
            'w' || i * (1 + i % 2 * 9999999) AS s FROM range(3000) AS r(i)""",
    }
    for name, rows in tables.items():
        path = pair.folder / f"{name}.parquet"
        pair.plain.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 2048)")
        pair.execute(f"CREATE VIEW {name}_file AS FROM '{path}'")
    # Only DuckDB's own tables know the length of their text.
    pair.execute(
        """CREATE VIEW wide AS FROM wide_file; CREATE TABLE words AS FROM narrow_file LIMIT 200;
        CREATE VIEW narrow AS SELECT k, words.s FROM narrow_file JOIN words USING (k)"""
    )
    return pair


@pytest.mark.parametrize(
    ("sql", "shuffles"),
    [
        (f"SELECT rank() OVER (PARTITION BY k ORDER BY n) FROM {BY_NUMBER}", 1),
        ("SELECT a.k, median(b.k) FROM narrow_file a LEFT JOIN wide b USING (k) GROUP BY 1", 2),
        (f"FROM {BY_NUMBER} FULL JOIN wide USING (k)", 2),
        (f"SELECT rank() OVER (PARTITION BY s ORDER BY n) FROM {BY_TEXT}", 3),
        (f"FROM {BY_TEXT} FULL JOIN wide USING (s)", 5),  # longer text has no narrow form
    ],
)
def test_no_needless_shuffle(keys, sql, shuffles):
    assert "__internal_compress" in explain(keys.plain, f"(FORMAT json) {sql}")
    keys.same(sql)
    assert explain(keys.head, sql).count("Shuffle") == shuffles
