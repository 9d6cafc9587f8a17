-- about: an operator that all three databases have is computed locally
-- source a postgres
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- mirror a
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- source b mysql
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- mirror b
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- source c sqlite
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- mirror c
CREATE TABLE t (id BIGINT, g BIGINT, s TEXT);
INSERT INTO t VALUES (1, 1, 'ab'), (2, 1, 'Ab'), (3, 2, 'a_!'), (4, NULL, NULL), (5, 2, 'é%'), (6, 3, 'ab'), (7, 3, ''), (9223372036854775807, 3, 'z');
-- query remote=1 rows=3
SELECT id FROM a.t WHERE id IN (1, 3, 5, 10, 20, 30, 40) AND id % 2 = 1
-- query remote=1 rows=3
SELECT id FROM a.t WHERE s LIKE '_b' AND upper(s) = 'AB'
-- query remote=1 rows=2
SELECT id FROM a.t WHERE contains(s, '_!') OR suffix(s, '%')
-- query remote=1 rows=4
SELECT DISTINCT g FROM a.t
-- query remote=1 rows=4
SELECT g, sum(id), count(DISTINCT s) FILTER (id > 1) FROM a.t GROUP BY g
-- query remote=1 rows=2
SELECT g FROM a.t INTERSECT SELECT id FROM a.t WHERE id > 1
-- query remote=1 rows=1
SELECT g FROM a.t EXCEPT SELECT id FROM a.t
-- query remote=1 rows=5
SELECT id FROM a.t WHERE id NOT IN (SELECT g FROM a.t WHERE g > 0)
-- query error
SELECT count(*) FROM a.t WHERE id + g > 0
-- query remote=1 rows=3
SELECT id FROM b.t WHERE id IN (1, 3, 5, 10, 20, 30, 40) AND id % 2 = 1
-- query remote=1 rows=3
SELECT id FROM b.t WHERE s LIKE '_b' AND upper(s) = 'AB'
-- query remote=1 rows=2
SELECT id FROM b.t WHERE contains(s, '_!') OR suffix(s, '%')
-- query remote=1 rows=4
SELECT DISTINCT g FROM b.t
-- query remote=1 rows=4
SELECT g, sum(id), count(DISTINCT s) FILTER (id > 1) FROM b.t GROUP BY g
-- query remote=1 rows=2
SELECT g FROM b.t INTERSECT SELECT id FROM b.t WHERE id > 1
-- query remote=1 rows=1
SELECT g FROM b.t EXCEPT SELECT id FROM b.t
-- query remote=1 rows=5
SELECT id FROM b.t WHERE id NOT IN (SELECT g FROM b.t WHERE g > 0)
-- query error
SELECT count(*) FROM b.t WHERE id + g > 0
-- query remote=1 rows=3
SELECT id FROM c.t WHERE id IN (1, 3, 5, 10, 20, 30, 40) AND id % 2 = 1
-- query remote=1 rows=3
SELECT id FROM c.t WHERE s LIKE '_b' AND upper(s) = 'AB'
-- query remote=1 rows=2
SELECT id FROM c.t WHERE contains(s, '_!') OR suffix(s, '%')
-- query remote=1 rows=4
SELECT DISTINCT g FROM c.t
-- query remote=1 rows=4
SELECT g, sum(id), count(DISTINCT s) FILTER (id > 1) FROM c.t GROUP BY g
-- query remote=1 rows=2
SELECT g FROM c.t INTERSECT SELECT id FROM c.t WHERE id > 1
-- query remote=1 rows=1
SELECT g FROM c.t EXCEPT SELECT id FROM c.t
-- query remote=1 rows=5
SELECT id FROM c.t WHERE id NOT IN (SELECT g FROM c.t WHERE g > 0)
-- query error
SELECT count(*) FROM c.t WHERE id + g > 0
