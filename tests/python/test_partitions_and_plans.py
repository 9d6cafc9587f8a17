import json

import pytest

import scoter
from scoter import Plan

FRAMES = {
    "scan": lambda f: f,
    "union": lambda f: f.union(f.filter("k > 1")),
    "union of counts": lambda f: f.repartition(2).union(f.repartition(5)).select("i", "random()"),
    "union of unions": lambda f: (
        f.union(f.repartition(4)).filter("i % 9 > 0").union(f.repartition(2))
    ),
    "union by keys": lambda f: f.repartition(2).union(f.repartition(5)).repartition(by="i"),
    "union into three": lambda f: f.union(f).repartition(3),
    "union of sorts": lambda f: f.sort("i DESC").union(f.sort("k", "i")),
    "few groups": lambda f: f.aggregate("count(*)", group_by="i % 3000"),
    "join": lambda f: f.join(f.select("i", "k AS j"), "i").filter("i % 500 = 0"),
    "sort": lambda f: f.sort("i DESC"),
    "sort, kept": lambda f: f.sort("i DESC").repartition(by="i"),
    "unnest of sorts": lambda f: f.sort("i").union(f.sort("k", "i")).select("s", "unnest([i, k])"),
    "limits in one": lambda f: f.limit(10).union(f.limit(5)).repartition(1),
    "limit": lambda f: f.limit(10),
    "no arguments": lambda f: f.repartition(8).repartition(),
}
COUNTS = {
    "unnest of sorts": 6,
    "union": 6,
    "union of counts": 7,
    "union by keys": 7,
    "union of unions": 9,
    "no arguments": 8,
}
LAST_TASKS = """SELECT count(DISTINCT (stage, task)) FROM scoter_tasks() WHERE stage IN
    (SELECT unnest(inputs) FROM scoter_tasks() WHERE stage = 0)"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("partitions")
    rows = "SELECT i, i % 7 AS k, md5(i::TEXT) AS s FROM range(90000) AS r(i)"
    with scoter.Session() as session:
        session.execute(f"COPY ({rows}) TO '{path}/t.parquet' (ROW_GROUP_SIZE 10000)")
        session.execute(f"COPY ({rows}) TO '{path}/t.csv.gz'")
    return path


@pytest.fixture
def own():
    with scoter.Session("in-process:3") as session:
        session.execute("SET scoter_min_task_bytes = '100KB'")
        session.execute("SET scoter_disabled_features = 'finer_tasks'")
        yield session


@pytest.mark.parametrize("name", [*FRAMES, "compressed"])
def test_count_tasks_and_files_agree(own, folder, tmp_path, name):
    rows = own.sql(f"FROM '{folder}/t.{'parquet' if name in FRAMES else 'csv.gz'}'")
    frame = FRAMES.get(name, FRAMES["scan"])(rows)
    written = frame.write_parquet(tmp_path / "out")
    count = frame.num_partitions()
    assert count == COUNTS.get(name, count) == len(list((tmp_path / "out").iterdir()))
    assert (count == 1) == name.startswith("limit")
    for _ in range(2):
        assert len(frame.to_arrow()) == written
        assert count == 1 or own.execute(LAST_TASKS)[0].to_pylist() == [count]


def test_union_reads_back_in_order(own, folder, tmp_path):
    rows = own.read_parquet(folder / "t.parquet")
    frame = rows.union(own.sql("SELECT -1, -1, 'one'")).union(rows.repartition(12))
    frame.write_parquet(tmp_path / "out")
    assert frame.num_partitions() == len(list((tmp_path / "out").iterdir())) == 16
    assert own.read_parquet(tmp_path / "out").to_arrow() == frame.to_arrow()


def test_plan_is_a_value_that_python_walks(own, folder):
    sql = f"SELECT i % 50000, count(*) AS n FROM '{folder}/t.parquet' GROUP BY 1"
    plan = own.sql(sql).plan()
    assert [(s.number, s.tasks, s.on_head) for s in plan.stages] == [
        (0, 1, True),
        (2, 3, False),
        (1, 3, False),
    ]
    assert [node.reads for node in plan.walk() if node.name == "Read"] == [2, 1]
    assert [n.columns for n in plan.walk() if n.text == "Scan t.parquet"] == [("i",)]
    explained = own.execute(f"EXPLAIN (FORMAT json) {sql}")[1][0].as_py()
    assert [stage["tasks"] for stage in json.loads(explained)] == [1, 3, 3]
    assert {plan, Plan.from_json(explained), Plan.from_json(plan.to_json())} == {plan}
    assert plan != own.sql(sql.replace("50000", "40000")).plan()


def test_plan_that_duckdb_keeps(own):
    plan = own.sql("SELECT sum(i) FROM range(9) AS r(i)").plan()
    assert [stage.on_head for stage in plan.stages] == [True]
    assert [node.name for node in plan.walk()][-1] == "RANGE"
    assert Plan.from_json(plan.to_json()) == plan
    with pytest.raises(ValueError, match="isn't the JSON of a plan"):
        Plan.from_json('{"name": 1}')
