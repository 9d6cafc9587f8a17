"""Runs each file of cases/ on real databases, and on plain DuckDB with the same tables."""

from pathlib import Path

import pytest

from harness.answers import ask, difference
from harness.case_files import sections
from harness.pair import analyzed, sent
from harness.processes import configure

CASES = sorted((Path(__file__).parent / "cases").glob("*.sql"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(pair, servers, case):
    for (name, kind), script in sections(case, "source"):
        pair.head.execute(servers.create(kind, script).attach(name))
    for (name,), script in sections(case, "mirror"):
        pair.plain.execute(f"ATTACH ':memory:' AS {name}; USE {name}; {script}; USE memory")
    for _, sql in sections(case, "session"):
        pair.execute(sql)
    (workers,) = pair.head.execute("SELECT current_setting('scoter_workers')").fetchone()
    for words, sql in sections(case, "query"):
        expected = ask(pair.plain, sql)
        assert (expected.error is not None) == ("error" in words), sql
        for used in (workers, ""):
            actual = ask(configure(pair.head, workers=used), sql)
            assert difference(expected, actual, "ordered" in words) is None, sql
            statements, rows = sent(pair.head)
            analyzed(pair.head, sql, actual.error)
        wanted = {key: int(n) for key, n in (word.split("=") for word in words if "=" in word)}
        assert statements == wanted.get("remote", statements), sql
        assert rows <= wanted.get("rows", rows), sql
