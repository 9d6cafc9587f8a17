"""Each file of plans/ shows where one rule fires and where it must not, with the stages.

When plans are meant to change, run `./dev test tests/planner/rules --rewrite` and read the diff.
"""

import re
from contextlib import closing
from pathlib import Path

import pytest

from harness import processes
from harness.pair import Pair, explain

FOLDER = Path(__file__).parent / "plans"
CASE = re.compile(r"^(-- (fires|idle): .*\n((?:SET .*\n)*)([^┌]+?\n))(?:[┌│└].*\n)*(?:\n|\Z)", re.M)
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
    FROM generate_series(1, 9000) AS i; CREATE TABLE events (id int, made timestamptz); ANALYZE;"""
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
    file, written, verdicts = FOLDER / f"{rule}.txt", [], set()
    for question, verdict, settings, sql in CASE.findall(file.read_text()):
        with processes.configure(tables.head.cursor(), workers="in-process:3") as head:
            others = set(EVERYWHERE) - {rule, NEEDS.get(rule)}
            processes.configure(
                head, disabled_rules=",".join(others), disabled_features="finer_tasks"
            )
            head.execute(
                f"SET scoter_min_task_bytes = 1000; SET scoter_explain_rules = true; {settings}"
            )
            history, first, stages = explain(head, sql).partition("┌─ Stage 0")
        assert (f"┌─ After {rule}\n" in history) == (verdict == "fires"), question
        assert stages, question
        written.append(question + first + stages)
        verdicts.add(verdict)
    assert verdicts == {"fires", "idle"}
    if request.config.getoption("rewrite"):
        file.write_text("\n".join(written))
    assert "\n".join(written) == file.read_text()
