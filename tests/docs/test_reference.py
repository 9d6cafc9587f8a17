"""Whatever a user can name stands in the docs."""

import re
import subprocess

import pytest

import scoter
from harness import processes
from harness.manual import ROOT
from harness.watched import watched


def missing(names, *pages):
    text = "".join((ROOT / "docs" / page).read_text() for page in pages)
    assert names
    return [name for name in names if not re.search(rf"[`\[ .]{re.escape(name)}\b(?!-)", text)]


def test_settings_functions_and_their_columns():
    with processes.head("") as head, processes.plain() as plain:

        def added(table, column):
            sql = f"SELECT DISTINCT {column} FROM {table}()"
            return {n for (n,) in {*head.sql(sql).fetchall()} - {*plain.sql(sql).fetchall()}}

        assert missing(added("duckdb_settings", "name"), "reference.md") == []
        assert missing(added("duckdb_functions", "function_name"), "reference.md") == []
        for function in ("tasks", "remote_queries", "rules", "plugins", "workers"):
            assert missing(head.sql(f"FROM scoter_{function}()").columns, "reference.md") == []
        assert missing(head.sql("FROM scoter_queries()").columns, "users.md") == []


@pytest.mark.parametrize("command", ["", "sql", "shell", "worker", "serve"])
def test_flags_and_variables(command):
    usage = subprocess.check_output(["scoter", *command.split(), "--help"], text=True)
    assert missing(set(re.findall(r"--[a-z-]+|SCOTER_\w+", usage)), "reference.md") == []


@pytest.mark.parametrize("role", ["worker", "serve"])
def test_metrics(role):
    with watched(role=role) as process:
        names = process.metrics()
    short = [name.split("_", 2)[2].removesuffix("_total") for name in names]
    assert missing(short, "operations.md") == []


def test_headers_and_python_names():
    assert missing([path.name for path in ROOT.glob("include/scoter/*")], "reference.md") == []
    modules = [f"scoter.{path.stem}" for path in ROOT.glob("python/scoter/[!_]*.py")]
    assert missing([*scoter.__all__, *modules], "reference.md") == []
    kinds = (scoter.Session, scoter.DataFrame, scoter.Groups, scoter.Expression)
    methods = [name for kind in kinds for name in vars(kind) if not name.startswith("_")]
    assert missing(methods, "reference.md", "dataframes.md") == []
