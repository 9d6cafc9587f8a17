-- DuckDB drops the inputs of a union that it knows to be empty, and may leave just one.

-- tables
CREATE TABLE t AS SELECT i AS id FROM range(20) AS r(i);

-- query
SELECT id FROM t WHERE 1 = 2 UNION ALL SELECT id FROM t

-- query
SELECT id % 3 FROM t UNION SELECT id FROM t WHERE false
