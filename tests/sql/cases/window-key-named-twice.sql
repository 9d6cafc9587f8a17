-- DuckDB sorts once for windows whose keys it takes for the same, as it does (g, g) and (g, h).
-- Which of them wins depends on their order, and splitting windows changes that order.

-- tables
CREATE TABLE t AS SELECT i AS id, i % 2 AS g, i % 5 AS h FROM range(40) AS r(i);

-- query
SELECT id, count(id) OVER (PARTITION BY g, h), max(id) OVER (PARTITION BY g, g ORDER BY id),
       rank() OVER (PARTITION BY h ORDER BY id DESC)
FROM t
