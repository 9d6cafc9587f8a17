"""Statements that change a table of another extension, which looks for its own scan in the plan."""

import pytest

from harness.pair import explain

NEWS = "(SELECT k, count(*) AS n FROM a GROUP BY k) AS news"
STATEMENTS = [
    f"""MERGE INTO other.t USING {NEWS} ON t.k = news.k
        WHEN MATCHED THEN UPDATE SET n = news.n WHEN NOT MATCHED THEN INSERT""",
    f"UPDATE other.t SET n = news.n + 1 FROM {NEWS} WHERE t.k = news.k",
    "UPDATE other.t SET n = (SELECT count(*) FROM b WHERE b.k < t.k) WHERE k % 2 = 0",
    "INSERT INTO other.t SELECT t.k + 1000, count(*) FROM other.t JOIN a USING (k) GROUP BY ALL",
    """WITH own AS MATERIALIZED (FROM other.t) INSERT INTO other.t
        SELECT DISTINCT x.k + 5000, y.n FROM own x JOIN own y USING (k) JOIN b USING (k)""",
    "CREATE TABLE other.u AS SELECT k, count(*) AS n FROM other.t JOIN b USING (k) GROUP BY k",
    "DELETE FROM other.t WHERE k IN (SELECT k FROM b WHERE g = 1)",
    "DELETE FROM other.t USING b WHERE t.k = b.k AND b.g = 2",
]


@pytest.fixture(params=["ducklake", "postgres_scanner"])
def other(request, ab, servers):
    for name, connection in (("plain", ab.plain), ("head", ab.head)):
        if request.param == "ducklake":
            place = f"'ducklake:{ab.folder}/{name}.db' AS other"
        else:
            place = f"'{servers.create('postgres').location}' AS other (TYPE postgres)"
        connection.execute(f"LOAD {request.param}; ATTACH {place}")
    ab.execute("CREATE TABLE other.t AS SELECT i + 20 AS k, 0::BIGINT AS n FROM range(900) r(i)")
    return ab


def test_changes_are_those_of_duckdb(other):
    for statement in STATEMENTS:
        other.same(statement)
        other.same("FROM other.t UNION ALL SELECT 0, count(DISTINCT k) FROM a")
    other.same("FROM other.u UNION ALL SELECT 0, count(DISTINCT k) FROM a")


@pytest.mark.parametrize("other", ["postgres_scanner"], indirect=True)
def test_only_a_change_keeps_the_join_on_the_head(other):
    join = "SELECT k, count(*) FROM other.t JOIN a USING (k) GROUP BY k"
    reason = "another extension may look for its scan"
    assert reason in explain(other.head, f"INSERT INTO other.t {join}")
    assert reason not in explain(other.head, join)
    assert reason not in explain(other.head, f"CREATE TABLE own AS {join}")
