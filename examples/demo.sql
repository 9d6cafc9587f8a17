-- The five nations with the most revenue in 1995. Run it in a folder of TPC-H data.
CREATE VIEW revenue AS
SELECT n_name AS nation, count(*) AS items, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM 'lineitem.parquet'
JOIN 'orders.parquet' ON l_orderkey = o_orderkey
JOIN 'customer.parquet' ON o_custkey = c_custkey
JOIN 'nation.parquet' ON c_nationkey = n_nationkey
WHERE o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1995-12-31'
GROUP BY n_name
ORDER BY revenue DESC
LIMIT 5;

FROM revenue;

SELECT stage, task, worker, rows_scanned, rows_in, rows_out, round(seconds, 3) AS seconds
FROM scoter_tasks();

EXPLAIN FROM revenue;
