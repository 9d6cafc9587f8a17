"""Runs each file of cases/ on Scoter and on plain DuckDB. docs/testing.md has the format."""

from pathlib import Path

import pytest

from harness import processes
from harness.answers import ask, difference
from harness.case_files import sections
from harness.pair import analyzed, explain, tasks, write_files

CASES = sorted((Path(__file__).parent / "cases").glob("*.sql"))

# Files per table, and the settings that push the planner into each shape of plan.
LAYOUTS = {
    "default": (3, {}),
    "shuffle": (7, {"broadcast_bytes": 0, "stage_tasks": 5}),
    "broadcast": (4, {"broadcast_bytes": 1 << 40, "stage_tasks": 7, "reduce_fan_in": 2}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(pair, case, layout):
    files, settings = LAYOUTS[layout]
    processes.configure(pair.head, **settings)
    pair.plain.execute("SET threads = 1")  # with more, its outer join on two inequalities may crash
    with processes.plain() as writer:
        for _, sql in sections(case, "tables"):
            writer.execute(sql)
        for (name,) in writer.execute("SHOW TABLES").fetchall():
            pattern = write_files(writer, f'FROM "{name}"', pair.folder / name, files)
            pair.execute(f"CREATE VIEW \"{name}\" AS FROM '{pattern}'")
    for _, sql in sections(case, "session"):
        pair.execute(sql)
    for words, sql in sections(case, "query"):
        expected = ask(pair.plain, sql)
        assert (expected.error is not None) == ("error" in words), sql
        actual = ask(pair.head, sql)
        assert difference(expected, actual, "ordered" in words) is None, sql
        assert tasks(pair.head), sql
        if layout == "shuffle":
            report = analyzed(pair.head, sql, actual.error)
            # Of a PIVOT that must first find its columns, DuckDB returns no report at all.
            assert actual.error or "Stage 1" in report or not explain(pair.plain, sql), sql
