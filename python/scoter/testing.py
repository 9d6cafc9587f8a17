"""Tests a rule from a text file of queries and plans, as Scoter tests its own.

The file is named after the rule. It may begin with statements that make its tables. Each case is a
line `-- fires: why` or `-- idle: why`, any lines of `SET`, a query, and the stages that it gets.
"""

import difflib
import os
import pathlib
import re

import duckdb

__all__ = ["check_rule"]

_START = re.compile(r"^(?=-- (?:fires|idle):)", re.M)
_CASE = re.compile(r"-- (fires|idle):.*\n((?:SET .*\n)*)((?:[^┌\n].*\n)+)")


def check_rule(
    connection: duckdb.DuckDBPyConnection,
    file: str | os.PathLike[str],
    *,
    settings: str = "",
    rewrite: bool = False,
) -> None:
    """Raises AssertionError unless each case fires or idles as it says, and has its stages.

    Each is planned on a new cursor, after the statements of `settings`. With `rewrite`, the stages
    are written into the file instead of being compared.
    """
    path = pathlib.Path(file)
    given = path.read_text(encoding="utf-8-sig")
    tables, *cases = _START.split(given)
    connection.execute(tables)
    planned = [_planned(connection, path.stem, case, settings) for case in cases]
    if {case.partition(":")[0] for case in cases} != {"-- fires", "-- idle"}:
        raise AssertionError(f"{path} needs a case with `-- fires:` and one with `-- idle:`")
    found = tables + "\n".join(planned)
    if rewrite:
        path.write_text(found, encoding="utf-8")
    elif found.rstrip() != given.rstrip():
        lines = difflib.unified_diff(
            given.splitlines(), found.splitlines(), str(path), "planned", lineterm=""
        )
        raise AssertionError("\n".join(["The stages have changed:", *lines]))


def _planned(connection: duckdb.DuckDBPyConnection, rule: str, case: str, settings: str) -> str:
    title = case.partition("\n")[0]
    parts = _CASE.match(case + "\n")
    if not parts:
        raise AssertionError(f"No query follows `{title}`")
    verdict, own_settings, query = parts.groups()
    with connection.cursor() as cursor:
        if not cursor.execute("FROM scoter_rules() WHERE name = ?", [rule]).fetchall():
            raise AssertionError(f"There is no rule '{rule}', after which the file is named")
        cursor.execute(f"SET scoter_explain_rules = true; {settings}; {own_settings}")
        shown = "".join(text for _, text in cursor.execute(f"EXPLAIN {query}").fetchall())
    history, first, stages = shown.partition("┌─ Stage 0")
    if not stages:
        raise AssertionError(f"DuckDB keeps its own plan for `{title}`:\n{shown}")
    if (f"┌─ After {rule}\n" in history) != (verdict == "fires"):
        raise AssertionError(f"{rule} {'is idle' if verdict == 'fires' else 'fires'} for `{title}`")
    return f"{parts[0]}{first}{stages}"
