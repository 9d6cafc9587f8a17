"""Queries inside other statements, and what only the head has."""

import datetime

import duckdb
import pandas
import pyarrow
import pytest

from harness import processes
from harness.pair import explain, tasks
from harness.processes import configure

TOTALS = "(SELECT k, sum(d) AS total FROM a GROUP BY k)"


@pytest.mark.parametrize(
    "statement",
    [
        f"CREATE OR REPLACE TABLE own AS FROM {TOTALS}",
        f"INSERT INTO own FROM {TOTALS} WHERE k > 20",
        f"INSERT OR REPLACE INTO own FROM {TOTALS} WHERE k IS NOT NULL RETURNING *",
        "INSERT INTO own SELECT DISTINCT own.k + 100, 1 FROM own JOIN a USING (k)",
        f"UPDATE own SET total = t.total FROM {TOTALS} AS t WHERE own.k = t.k",
        "UPDATE own SET total = (SELECT max(d) FROM a WHERE a.k = own.k) RETURNING k, total",
        "DELETE FROM own WHERE k IN (SELECT k FROM b)",
        "DELETE FROM own USING b WHERE own.k = b.k AND b.g = 1 RETURNING own.k",
        f"""MERGE INTO own USING (FROM {TOTALS} WHERE k > 4) AS t ON own.k = t.k
            WHEN MATCHED AND t.k % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET total = t.total
            WHEN NOT MATCHED THEN INSERT WHEN NOT MATCHED BY SOURCE THEN UPDATE SET total = -1""",
    ],
)
@pytest.mark.parametrize("broadcast_bytes", [0, 1 << 40])
def test_writes(ab, statement, broadcast_bytes):
    configure(ab.head, broadcast_bytes=broadcast_bytes)
    ab.execute("CREATE TABLE own (k INT PRIMARY KEY, total DECIMAL(18, 2))")
    ab.execute("INSERT INTO own SELECT i, 0 FROM range(20) AS r(i)")
    ab.same(statement)
    ab.same("FROM own", distributed=False)


def test_writes_keep_insertion_order(ab):
    ab.same("CREATE TABLE own AS SELECT id FROM a WHERE g > 0")
    ab.same("INSERT INTO own SELECT id FROM b ORDER BY k, id")
    ab.same("FROM own", ordered=True, distributed=False)
    file = ab.folder / "out.csv"
    ab.head.execute(f"COPY (SELECT id FROM a) TO '{file}' (HEADER false)")
    assert tasks(ab.head)
    assert file.read_text().split() == [str(i) for i in range(600)]


def test_failed_write_changes_nothing(ab):
    ab.execute("CREATE TABLE own (id INT)")
    ab.same_error("INSERT INTO own SELECT CASE WHEN id = 599 THEN error('no') ELSE id END FROM a")
    assert ab.head.execute("FROM own").fetchall() == []


def test_open_transaction_sees_its_own_writes(ab):
    sql = "SELECT own.k, count(*) FROM own JOIN a USING (k) GROUP BY ALL"
    ab.execute("CREATE TABLE own AS SELECT 1 AS k; BEGIN; INSERT INTO own VALUES (2), (4)")
    ab.execute("DELETE FROM own WHERE k = 1")
    assert {k for k, _ in ab.same(sql)} == {2, 4}
    ab.execute("ROLLBACK")
    assert {k for k, _ in ab.same(sql)} == {1}


@pytest.mark.parametrize("frame", [pandas.DataFrame, pyarrow.table])
def test_registered_data_frame(ab, frame):
    for connection in (ab.plain, ab.head):
        connection.register("frame", frame({"k": [1, 2, 5], "name": ["x", None, "z"]}))
    ab.same("SELECT name, sum(d) FROM frame JOIN a USING (k) GROUP BY name")


def test_prepared_statement_is_planned_for_each_execution(ab):
    ab.execute("PREPARE q AS SELECT g, count(*) FROM a WHERE k > $1 GROUP BY g LIMIT $2")
    ab.execute("PREPARE fixed AS SELECT sum(id) FROM a")
    for count in (2, 5):
        configure(ab.head, stage_tasks=count)
        for sql in (f"EXECUTE q({count}, 9)", "EXECUTE fixed"):
            ab.same(sql)
            assert tasks(ab.head)[1] == count
    configure(ab.head, workers="")
    ab.same("EXECUTE fixed", distributed=False)


def test_parameters_from_a_client(ab):
    sql = "SELECT count(*) FROM a WHERE s <> ? AND k IN ?"
    for values in (["Text 1", [1, 2]], ["'; DROP VIEW a; --", [5]]):
        assert ab.head.execute(sql, values).fetchall() == ab.plain.execute(sql, values).fetchall()
        assert tasks(ab.head)
    ab.execute("CREATE TABLE own (n BIGINT)")
    ab.head.executemany("INSERT INTO own SELECT count(*) FROM a WHERE g < ?", [[1], [2], [3]])
    assert ab.head.execute("FROM own").fetchall() == [(120,), (240,), (360,)]


def test_function_of_another_extension(ab):
    extension = processes.built("tests/other.duckdb_extension")
    ab.execute(f"LOAD '{extension}'")
    sql = "SELECT sum(twice(id)) FROM a"
    ab.same(sql)
    assert "the workers lack the function twice" in explain(ab.head, sql)
    with processes.workers(2, "--unsigned", "--load", extension) as able:
        configure(ab.head, workers=",".join(worker.address for worker in able))
        ab.same(sql)
        assert "on the head" not in explain(ab.head, sql)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (
            "SELECT g, python_function(sum(id)) FROM a GROUP BY g",
            "lack the function python_function",
        ),
        (
            "SELECT count(*) FROM a WHERE python_function(k) > 5",
            "lack the function python_function",
        ),
        ("SELECT sum(nextval('numbers')) FROM a", "nextval() depends on the connection"),
        ("SELECT a.id, b.k FROM a POSITIONAL JOIN b", None),
        ("FROM (FROM a WHERE g = 1) POSITIONAL JOIN (FROM b WHERE g = 2)", "a row's position"),
        ("SELECT id FROM a LIMIT 10%", "its row count isn't a constant"),
        (
            """WITH RECURSIVE r(k) AS (SELECT min(k) FROM a
                UNION SELECT b.k FROM r JOIN b ON b.id = r.k) FROM r LIMIT 99999""",
            "a LIMIT may be all that ends the recursion",
        ),
    ],
)
def test_operator_on_the_head_over_distributed_inputs(ab, sql, reason):
    for connection in (ab.plain, ab.head):
        connection.create_function("python_function", lambda x: x + 1, ["HUGEINT"], "BIGINT")
    ab.execute("CREATE SEQUENCE numbers")
    ab.same(sql)
    assert (reason or "on the head") in explain(ab.head, sql)


def test_seeded_random_numbers_repeat(ab):
    ab.execute("SET threads = 1; SELECT setseed(0.25)")
    ab.same("SELECT id, random() FROM a", distributed=False)
    ab.same("FROM a USING SAMPLE 5", distributed=False)
    ab.same("SELECT sum(id) FROM a")


def test_now_is_the_start_of_the_transaction_everywhere(ab):
    ab.head.execute("BEGIN")
    (start,) = ab.head.execute("SELECT now()").fetchone()
    sql = "SELECT DISTINCT [now() + to_days((x - id)::INT) FOR x IN [id]][1] FROM a"
    assert ab.head.execute(sql).fetchall() == [(start,)]
    assert isinstance(start, datetime.datetime)
    assert tasks(ab.head)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("TimeZone = 'Asia/Kathmandu'", "hour(to_timestamp(id * 1000))"),
        ("Calendar = 'japanese'", "year(to_timestamp(id))"),
        ("default_collation = 'nocase'", "list_sort([s, lower(s) || 'a', 'U', 'a'])"),
        ("default_order = 'desc'", "list_sort(l)"),
        ("default_null_order = 'nulls_first'", "list_sort([k, 1])"),
        ("ieee_floating_point_ops = false", "id / (g::DOUBLE)"),
        ("integer_division = true", "id / 7"),
        ("old_implicit_casting = true", "length(id)"),
        ("scalar_subquery_error_on_multiple_rows = false", "(SELECT k FROM b WHERE b.k = a.k)"),
    ],
)
def test_setting_reaches_the_workers_and_no_other_query(ab, setting, value):
    sql = f"SELECT id, {value} FROM a"
    ab.execute(f"SET {setting}")
    ab.same(sql)
    assert "on the head" not in explain(ab.head, sql)
    ab.execute(f"RESET {setting.split()[0]}")
    try:
        ab.plain.execute(sql).fetchall()
    except duckdb.Error:
        ab.same_error(sql)
    else:
        ab.same(sql)


def test_tasks_describe_the_last_statement(ab):
    ab.same("SELECT count(id) FROM a WHERE id % 2 = 0")
    assert tasks(ab.head) == tasks(ab.head) == {1: 3}
    ab.head.execute("FROM scoter_rules()").fetchall()
    rows = "SELECT stage, sum(rows_in), sum(rows_out) FROM scoter_tasks() GROUP BY 1 ORDER BY 1"
    assert ab.head.execute(rows).fetchall() == [(0, 3, 1), (1, 0, 3)]
    ab.head.execute("SELECT 1").fetchall()
    assert ab.head.execute("FROM scoter_tasks()").fetchall() == []


def test_explain_analyze_runs_the_stages(ab):
    assert "Stage 1 · 3 tasks" in explain(ab.head, "ANALYZE SELECT sum(id) FROM a")
    assert tasks(ab.head) == {1: 3}


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM a JOIN own USING (k)",
        "SELECT count(*) FROM a JOIN (VALUES (1), (2)) v(k) USING (k)",
        "SELECT count(*) FROM a WHERE k + 1 IN (1, 3, 5, 7, 9, 11, 20)",
        "CREATE OR REPLACE TABLE other AS SELECT k, count(*) FROM a GROUP BY k",
        "INSERT INTO own SELECT DISTINCT k FROM a",
        "DELETE FROM own WHERE k IN (SELECT k FROM b)",
    ],
)
def test_explain_analyze_names_duckdbs_own_operators(ab, statement):
    ab.execute("CREATE TABLE own AS SELECT i AS k FROM range(7) r(i)")
    assert "(on the head: " in explain(ab.head, f"(ANALYZE, FORMAT html) {statement}")
    assert "Stage 1" in explain(ab.head, f"ANALYZE {statement}")


@pytest.mark.parametrize("how", ["EXPLAIN", "EXPLAIN ANALYZE"])
@pytest.mark.parametrize(
    ("sql", "min_task_bytes", "reason"),
    [
        ("SELECT count(DISTINCT s) FROM '{folder}/a.csv.gz'", 100, "it is compressed"),
        ("SELECT sum(id) FROM a", 1 << 30, "too small to split"),
        ("SELECT sum(k) FROM own", 0, "the table lives in the head"),
        ("SELECT 1", 0, "it reads no files"),
    ],
)
def test_explain_says_why_a_query_stays_on_the_head(ab, how, sql, min_task_bytes, reason):
    ab.execute(f"CREATE TABLE own AS FROM a; COPY a TO '{ab.folder}/a.csv.gz'")
    configure(ab.head, min_task_bytes=min_task_bytes)
    ((_, plan),) = ab.head.execute(f"{how} {sql.format(folder=ab.folder)}").fetchall()
    assert reason in plan.partition("(on the head: ")[2]
