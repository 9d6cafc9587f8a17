"""Plans as wide and as deep as generated SQL makes them."""

import pytest

QUERIES = {
    "columns": f"SELECT {', '.join(f'sum(id + {i} * k)' for i in range(1000))} FROM a GROUP BY g",
    "branches": "SELECT sum(x) FROM ({})".format(
        " UNION ALL ".join(f"SELECT id + {i} AS x FROM b" for i in range(200))
    ),
    "joins": "SELECT count(*) FROM b "
    + " ".join(f"LEFT JOIN b b{i} USING (id)" for i in range(40)),
    "terms": f"SELECT max({' + '.join(['id * k'] * 400)}) FROM a",
    "list": f"SELECT count(*) FROM a WHERE id * 3 IN {tuple(range(0, 20000, 2))}",
    "shared inputs": "WITH c0 AS (SELECT id FROM b), {} FROM c25".format(
        ", ".join(f"c{i + 1} AS MATERIALIZED (FROM c{i} INTERSECT FROM c{i})" for i in range(25))
    ),
}


@pytest.mark.parametrize("many", QUERIES)
def test_query_with_many(ab, many):
    ab.same(QUERIES[many])
