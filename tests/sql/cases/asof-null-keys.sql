-- DuckDB picks one of two as-of joins by the size of the left side, and they treat NULLs
-- differently. A task has fewer rows than the whole, and must still pick the same one.

-- tables
CREATE TABLE many AS SELECT i AS id, i % 7 AS g, nullif(i % 5, 2) AS t FROM range(100) AS r(i);
CREATE TABLE few AS FROM many WHERE id < 20;
CREATE TABLE quotes AS SELECT i % 7 AS g, i // 7 AS t FROM range(21) AS r(i);

-- query
FROM many AS a ASOF JOIN quotes AS b ON a.g = b.g AND a.t >= b.t

-- query
FROM few AS a ASOF LEFT JOIN quotes AS b ON a.g = b.g AND a.t < b.t
