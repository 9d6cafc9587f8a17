-- about: long text is sorted by its start, and arithmetic never overflows an INT
-- source a mysql
CREATE TABLE t (id int, s text, p decimal(18,2));
INSERT INTO t VALUES (1, concat(repeat('x', 5000), 'b'), 1.50), (2147483647, concat(repeat('x', 5000), 'a'), 9999999999999999.99);
-- mirror a
CREATE TABLE t (id int, s text, p decimal(18,2));
INSERT INTO t VALUES (1, concat(repeat('x', 5000), 'b'), 1.50), (2147483647, concat(repeat('x', 5000), 'a'), 9999999999999999.99);
-- query ordered
SELECT id FROM a.t ORDER BY s LIMIT 1
-- query
SELECT count(DISTINCT s) FROM a.t
-- query
SELECT min(id) FROM a.t GROUP BY s
-- query error
SELECT count(*) FROM a.t WHERE id + id > 0
-- query error
SELECT sum(p * p) FROM a.t
