"""Runs the examples of the README and the docs."""

import re
import subprocess
import sys

import pytest

from harness import manual, processes
from harness.manual import ROOT

# What each prints, or leaves in its folder or its bucket.
EXPECTED = {
    ("README.md#scoter", "sql"): r"NO,360000\n(.*\n)*2,1,0,127\.0\.0\.1:",
    ("README.md#scoter", "python"): r"orders_by_day/day=2024-01-03/data_0\.parquet",
    ("dataframes.md#dataframes-and-files", "python"): r"(?s)revenue.*out/day=2024-01-02/data_0",
    ("dataframes.md#partitions", "sql"): r"4,3,2024-01-03 09:00:00",
    ("dataframes.md#keeping-rows-on-the-workers", "python"): r"sum\(amount\)",
    ("dataframes.md#s3", "python"): r"logs/day=2024-01-01/data_0\.parquet",
    ("dataframes.md#expressions", "python"): r"(?s)revenue.*customer",
    ("python.md#functions-for-sql", "python"): r"(?s)grade\(amount\).*small",
    ("python.md#batches-and-groups", "python"): r"customer.*gross",
    ("python.md#ibis", "python"): r"(?s)kind +rows.*order +\d+",
    ("python.md#sqlalchemy", "python"): r"^\d{6,}",
    ("sessions.md#statements", "python"): r"dml \['main.totals'\] \['orders'\] \('least',\)",
    ("writing.md#writing-files", "python"): r"by_day/day=2024-01-02/data_0\.parquet",
    ("federation.md#databases-as-sources", "sql"): r"(?s)Ann,12\n.*shop,.*SELECT",
    ("federation.md#connecting", "sql"): r"Success\ntrue",
    ("federation.md#types", "sql"): r"id,VARCHAR",
    ("changing-sources.md#changing-databases", "sql"): r"sum\(n\)\n360000\n",
    ("changing-sources.md#scoter_query", "sql"): r"orders_customer_idx",
    ("users.md#queries", "sql"): r"\d+,finished,.*count",
    ("install.md#stock-duckdb", "sh"): r"(?s)Scoter .* on DuckDB v1\.5\.5.*broadcast_join",
}
ELSEWHERE = {
    "architecture.md#one-query": "docs/test_recipes.py",
    "clusters.md#secrets": "deploy/test_deployments.py",
    "clusters.md#a-few-machines": "deploy/test_deployments.py",
    "clusters.md#kubernetes": "deploy/test_deployments.py",
    "clusters.md#ray": "python/test_ray.py",
    "dbt.md#dbt": "examples/test_dbt.py",
    "dbt.md#models-in-a-lake": "examples/test_dbt.py",
    "extending.md#a-first-rule": "examples/test_plugins.py",
    "extending.md#testing-a-rule": "examples/test_plugins.py",
    "README.md#scoter": "installs/test_wheel.py",
    "clusters.md#scoter-on-the-nodes": "installs/test_wheel.py",
    "install.md#the-wheel": "installs/test_wheel.py",
    "install.md#the-conda-package": "installs/test_installs.py",
    "install.md#pip-from-source": "installs/test_installs.py",
    "install.md#cmake": "installs/test_installs.py",
    "lakes.md#a-first-table": "docs/test_lakes.py",
    "lakes.md#iceberg-and-delta": "docs/test_lakes.py",
    "lakes.md#frames": "docs/test_lakes.py",
    "operations.md#flight-sql": "deploy/test_deployments.py",
    "users.md#the-file": "server/test_users.py",
    "recipes.md#run-one-day-again": "docs/test_recipes.py",
    "recipes.md#load-only-the-new-rows-from-postgresql": "docs/test_recipes.py",
    "recipes.md#why-is-a-query-slow": "docs/test_recipes.py",
}
RUNNERS = {
    "sql": ["scoter", "sql", "--format", "csv"],
    "python": [sys.executable, "-"],
    "sh": ["bash", "-e"],
}


def with_sources(text, servers):
    orders = (
        "CREATE TABLE orders (customer int, amount int); INSERT INTO orders VALUES (1, 5), (1, 7)"
    )
    customers = (
        "CREATE TABLE customers (id int, name text); INSERT INTO customers VALUES (1, 'Ann')"
    )
    shop = servers.create("postgres", orders)
    login = f"HOST '127.0.0.1', PORT '{shop.port}', DATABASE '{shop.name}', USER 'postgres'"
    for written, real in {
        "host=127.0.0.1 user=me dbname=shop": shop.location,
        "host=127.0.0.1 user=me database=crm": servers.create("mysql", customers).location,
        "notes.db": servers.create("sqlite", "CREATE TABLE notes (id int)").location,
        "HOST 'db', DATABASE 'shop', USER 'me'": login,
    }.items():
        text = text.replace(written, real)
    return text


def with_store(text, store, bucket):
    with processes.plain() as plain:
        plain.execute(store.create_secret())
        plain.execute(f"COPY (SELECT '2024-01-01' AS day, 1 AS n) TO '{bucket}/2024/a.json'")
    place = f"ENDPOINT '{store.endpoint}', URL_STYLE 'path', USE_SSL false"
    text = text.replace("KEY_ID '…', SECRET '…'", f"KEY_ID '{store.key}', SECRET '{store.secret}'")
    return re.sub("s3://(lake|logs)", bucket, text.replace("REGION 'eu-west-1'", place))


@pytest.mark.parametrize(("place", "language"), EXPECTED)
def test_example_runs(place, language, tmp_path, servers, store):
    (text,) = [b.text for b in manual.blocks() if (b.place, b.language) == (place, language)]
    manual.write_samples(tmp_path)
    bucket = store.new_bucket()
    if "ATTACH" in text:
        text = with_sources(text, servers)
    if "s3://" in text:
        text = with_store(text, store, bucket)
    done = subprocess.run(
        RUNNERS[language],
        input=text,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    left = [*map(str, tmp_path.glob("*/day=*/*")), *store.keys(bucket)]
    assert re.search(EXPECTED[place, language], done.stdout + "\n".join(left)), done.stdout


@pytest.mark.parametrize("block", manual.blocks(), ids=lambda b: f"{b.place}-{b.language}")
def test_every_example_is_covered(block):
    if block.language in ("cpp", "cmake", "yaml"):
        patterns = ["**/*.cpp", "*/CMakeLists.txt", "dbt/*.yml"]
        sources = [path for pattern in patterns for path in (ROOT / "examples").glob(pattern)]
        wanted = "".join(block.text.split())
        assert any(wanted in "".join(source.read_text().split()) for source in sources)
    elif block.text.startswith("./dev "):
        usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
        assert all(f"\n  {line.split()[1]} " in usage for line in block.text.splitlines())
    elif (block.place, block.language) not in EXPECTED:
        assert block.place in (ROOT / "tests" / ELSEWHERE[block.place]).read_text()


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in map(manual.anchor, re.findall(r"^#+ (.*)", target.read_text(), re.M))
