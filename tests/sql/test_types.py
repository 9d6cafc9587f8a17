"""Every type passes through an exchange unchanged, and equal keys meet."""

import pytest

from harness import processes
from harness.processes import configure

ALL_TYPES = [
    name for name, *_ in processes.plain().execute("DESCRIBE FROM test_all_types()").fetchall()
]


@pytest.mark.parametrize("name", ALL_TYPES)
def test_type_as_a_key_and_as_a_value(pair, name):
    configure(pair.head, broadcast_bytes=0)
    pair.table("t", "SELECT i, i % 3 AS n FROM range(12) AS r(i)")
    pair.execute(
        f"""CREATE TABLE kinds AS SELECT row_number() OVER () - 1 AS n, "{name}" AS v
            FROM test_all_types();
        CREATE VIEW u AS SELECT i, v FROM t JOIN kinds USING (n)"""
    )
    pair.same("SELECT v::VARCHAR, count(*), min(i) FROM u GROUP BY v")
    pair.same("SELECT x.i, y.i, y.v::VARCHAR FROM u x JOIN u y ON x.v IS NOT DISTINCT FROM y.v")
    pair.same("SELECT i, v::VARCHAR FROM (FROM u ORDER BY v DESC, i)", ordered=True)
    pair.same("SELECT min(v)::VARCHAR, arg_max(v, i)::VARCHAR, count(DISTINCT v) FROM u")


def test_variant(ab):
    configure(ab.head, broadcast_bytes=0)
    ab.same(
        """WITH v AS MATERIALIZED (SELECT k, CASE g WHEN 0 THEN s::VARIANT WHEN 1 THEN l::VARIANT
            WHEN 2 THEN {d: d}::VARIANT WHEN 3 THEN id::VARIANT END AS v FROM a)
        SELECT v::VARCHAR, variant_typeof(v), b.id FROM v JOIN b USING (k)"""
    )


@pytest.mark.parametrize("collation", ["NOCASE", "NOACCENT.NOCASE", "de"])
def test_collated_text(pair, collation):
    configure(pair.head, broadcast_bytes=0)
    pair.table("t", "SELECT i, ['a', 'A', 'ä', 'b', 'B', 'z'][i % 6 + 1] AS s FROM range(60) r(i)")
    pair.execute(f"CREATE VIEW u AS SELECT i, s COLLATE {collation} AS s FROM t")
    pair.same("SELECT min(i), count(*) FROM u GROUP BY s")
    pair.same("SELECT x.i, y.i FROM u AS x JOIN u AS y USING (s)")
    pair.same("SELECT count(DISTINCT s), lower(strip_accents(min(s))), arg_max(i, (s, i)) FROM u")
    pair.same(
        "SELECT count(*) FROM (SELECT s FROM u WHERE i < 9 EXCEPT SELECT s FROM u WHERE i > 57)"
    )
    pair.same("SELECT i, count(*) OVER (PARTITION BY s) FROM u")
    pair.same("SELECT i FROM u ORDER BY s, i", ordered=True)
    pair.same("SELECT i FROM u ORDER BY s DESC, i LIMIT 25", ordered=True)


def test_values_of_100_mb(pair):
    pair.table("t", "FROM range(3) AS r(i)")
    sql = """SELECT i, length(s), s[-3:], count(*) OVER (PARTITION BY i % 2, s[1])
        FROM (SELECT i, max(repeat(i::VARCHAR, 100_000_000)) AS s FROM t GROUP BY i)"""
    pair.same(sql)
    (moved,) = pair.head.execute("SELECT max(bytes_out) FROM scoter_tasks()").fetchone()
    assert moved > 100_000_000
