"""The recipes do what docs/recipes.md says, also when they run again."""

import csv
import subprocess
import sys

import pytest

from harness import manual, processes


@pytest.fixture
def run(tmp_path):
    manual.write_samples(tmp_path)

    def rows_printed_by(text):
        is_python = text.startswith("import")
        command = [sys.executable, "-"] if is_python else ["scoter", "sql", "--format", "csv"]
        output = subprocess.check_output(command, input=text, cwd=tmp_path, text=True)
        return list(csv.reader(output.splitlines(keepends=True)))

    return rows_printed_by


def test_one_day_runs_again(run, tmp_path):
    (recipe,) = manual.texts("recipes.md#run-one-day-again")
    run(recipe.replace("2024-01-02", "2024-01-01"))
    run(recipe)
    with (tmp_path / "orders/1.csv").open("a") as file:
        file.write("9,1,2024-01-02 10:00:00\n")
    run(recipe)
    days = f"SELECT day(day), count(*) FROM '{tmp_path}/by_day/*/*.parquet' GROUP BY 1 ORDER BY 1"
    assert processes.plain().execute(days).fetchall() == [(1, 5), (2, 6)]


def test_a_load_asks_only_for_new_rows(run, tmp_path, servers):
    shop = servers.create("postgres", "CREATE TABLE orders AS SELECT generate_series(1, 50) AS id")
    first, later = (
        text.replace("host=127.0.0.1 user=me dbname=shop", shop.location)
        for text in manual.texts("recipes.md#load-only-the-new-rows-from-postgresql")
    )
    run(first)
    shop.run("INSERT INTO orders VALUES (51), (52)")
    assert [run(later)[-1][0] for _ in range(2)] == ["2", "0"]
    loaded = processes.plain().execute(f"FROM '{tmp_path}/loaded/*.parquet' ORDER BY id")
    assert loaded.fetchall() == [(n,) for n in range(1, 53)]


def test_each_stage_of_a_slow_query_is_shown(run):
    (recipe,) = manual.texts("recipes.md#why-is-a-query-slow")
    *_, header, first, second, third = run(recipe)
    stages = [dict(zip(header, row, strict=True)) for row in (first, second, third)]
    assert sorted(stage["stage"] for stage in stages) == ["0", "1", "2"]
    assert all(float(stage["skew"]) >= 1 and stage["failures"] == "0" for stage in stages)


def test_the_architecture_shows_the_real_stages(run):
    (sql,) = manual.texts("architecture.md#one-query")
    drawing = run(sql)[-1][-1].strip()
    assert drawing.count("Stage") == 3
    assert drawing in (manual.ROOT / "docs/architecture.md").read_text()
