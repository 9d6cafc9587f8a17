-- A task may have so few rows that DuckDB would pick its nested loop, which misses matches of lists.

-- tables
CREATE TABLE l AS SELECT i AS id, [[1, 0], [], [NULL], [1], [1, 1], [0, 1]][i % 6 + 1] AS n FROM range(60) AS r(i);
CREATE TABLE r AS SELECT i AS id, [[], [0, NULL], [NULL], [1]][i % 4 + 1] AS n FROM range(400) AS r(i);

-- query
SELECT id, n > ALL (SELECT n FROM r WHERE id % 101 = 0) FROM l
