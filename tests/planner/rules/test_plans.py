"""Each file of plans/ shows where one rule fires and where it must not, with the stages.

When plans are meant to change, run `./dev test tests/planner/rules --rewrite` and read the diff.
"""

from contextlib import closing
from pathlib import Path

import pytest

from harness import processes
from harness.pair import Pair
from scoter.testing import check_rule

FOLDER = Path(__file__).parent / "plans"
RULES = [
    name for (name,) in processes.head("").execute("SELECT name FROM scoter_rules()").fetchall()
]
# These would show in most plans: the files lie in the order of `id`, and count as large.
EVERYWHERE = [
    "use_file_layout",
    "stripe_scans",
    "sort_in_ranges",
    "append_totals",
    "windows_in_ranges",
    "share_lopsided_windows",
    "select_quantiles",
]
NEEDS = {"write_sorted_ranges": "sort_in_ranges"}
SMALL_SOURCE = "CREATE TABLE few (id BIGINT, s TEXT); INSERT INTO few VALUES (1, 'a'), (2, 'b');"
SOURCE = f"""{SMALL_SOURCE} CREATE TABLE many AS SELECT i::bigint AS id, i % 7 AS g
    FROM generate_series(1, 9000) AS i; CREATE TABLE events (id int, made timestamptz);
    CREATE TABLE pairs AS SELECT i AS id, i / 2 AS pair FROM generate_series(1, 300000) AS i;
    CREATE INDEX ON pairs (id); ANALYZE;"""
TABLES = {
    "big": "SELECT i AS id, i % 5000 AS k, i % 7 AS g FROM range(20000) AS r(i)",
    "peer": "SELECT i AS id, i % 4000 AS k, i % 9 AS g FROM range(18000) AS r(i)",
    "small": "SELECT i AS id, i % 3 AS g FROM range(10) AS r(i)",
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory, servers):
    with closing(Pair("in-process:3", tmp_path_factory.mktemp("plans"))) as pair:
        for name, rows in TABLES.items():
            path = pair.folder / f"{name}.parquet"
            pair.plain.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 2048)")
            pair.execute(f"CREATE VIEW {name} AS FROM '{path}'")
        packed = "SELECT i % 7 AS g, md5(i::TEXT) AS s FROM range(70000) AS r(i)"
        pair.plain.execute(f"COPY ({packed}) TO '{pair.folder}/packed.csv.gz'")
        pair.execute(f"CREATE VIEW packed AS FROM '{pair.folder}/packed.csv.gz'")
        pair.execute("CREATE TABLE own AS FROM range(5) AS r(id)")
        pair.head.execute(servers.create("postgres", SOURCE).attach("pg"))
        pair.head.execute(servers.create("sqlite", SMALL_SOURCE).attach("lite"))
        yield pair


@pytest.mark.parametrize("rule", RULES)
def test_rule(tables, rule, request):
    others = ",".join(set(EVERYWHERE) - {rule, NEEDS.get(rule)})
    settings = f"""SET scoter_workers = 'in-process:3'; SET scoter_min_task_bytes = 1000;
        SET scoter_disabled_rules = '{others}'; SET scoter_disabled_features = 'finer_tasks'"""
    rewrite = request.config.getoption("rewrite")
    check_rule(tables.head, FOLDER / f"{rule}.txt", settings=settings, rewrite=rewrite)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("Top (partial) 7", "Top (partial) 8", r"(?s)stages have changed.*\+│ Top \(partial\) 7"),
        ("-- fires", "-- idle", "split_top_n fires for `-- idle: the offset"),
        ("SELECT k FROM big", "SELECT 1 AS k", "DuckDB keeps its own plan"),
        ("\n-- idle:", "\n-- other:", "needs a case with"),
    ],
)
def test_helper_notices(tables, tmp_path, old, new, complaint):
    file = tmp_path / "split_top_n.txt"
    file.write_text((FOLDER / file.name).read_text().replace(old, new))
    settings = "SET scoter_workers = 'in-process:3'; SET scoter_min_task_bytes = 1000"
    with pytest.raises(AssertionError, match=complaint):
        check_rule(tables.head, file, settings=settings)
