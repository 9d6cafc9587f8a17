"""The example project, run by the real dbt."""

import json
import os
import shutil
import subprocess

from harness import manual, processes
from harness.isolation import isolated
from harness.watched import watched

ITEMS = """SELECT o_orderkey, o_custkey, o_orderdate, l_extendedprice * (1 - l_discount) AS revenue
    FROM '{0}/lineitem.parquet' JOIN '{0}/orders.parquet' ON l_orderkey = o_orderkey"""


@isolated
def test_profile_loads_a_plugin(tmp_path):
    project = shutil.copytree(manual.ROOT / "examples/dbt", tmp_path / "dbt")
    profile = project / "profiles.yml"
    config = f"scoter.dbt\n          config: {{plugins: ['{processes.plugin()}']}}"
    profile.write_text(profile.read_text().replace("scoter.dbt", config))
    command = ["dbt", "show", "--inline", "SELECT max(i) || '!' AS last FROM numbers('n')"]
    variables = os.environ | {"TPCH": os.environ["SCOTER_TPCH"]}
    assert "17999!" in subprocess.check_output(command, cwd=project, env=variables, text=True)


@isolated
def test_models_run_on_workers(tmp_path):
    project = shutil.copytree(manual.ROOT / "examples/dbt", tmp_path / "examples/dbt")
    tpch = os.environ["SCOTER_TPCH"]
    with watched("--threads", 1) as one, watched("--threads", 1) as two:

        def run(script):
            """What each worker's counters gained."""
            before = [worker.metrics() for worker in (one, two)]
            given = {"TPCH": tpch, "SCOTER_WORKERS": f"{one.address},{two.address}"}
            subprocess.run(
                ["bash", "-ec", script], cwd=tmp_path, env=os.environ | given, check=True
            )
            return [
                {name: value - old[name] for name, value in worker.metrics().items()}
                for worker, old in zip((one, two), before, strict=True)
            ]

        def check(*pairs):
            with processes.plain(str(project / "warehouse.duckdb")) as plain:
                plain.execute(f"SET file_search_path = '{project}'")
                plain.execute(f"CREATE TEMP VIEW expected AS {ITEMS.format(tpch)}")
                for model, sql in pairs:
                    rows = plain.sql(f"{model} ORDER BY ALL").fetchall()
                    assert rows == plain.sql(f"{sql} ORDER BY ALL").fetchall(), model

        for gained in run(manual.texts("dbt.md#dbt")[-1]):
            assert gained["scoter_worker_queries_total"] >= 6  # three models, twice
        check(
            ("FROM customer_revenue", "SELECT o_custkey, sum(revenue) FROM expected GROUP BY 1"),
            ("FROM daily_revenue", "SELECT o_orderdate, sum(revenue) FROM expected GROUP BY 1"),
            ("FROM items_by_year", "SELECT *, year(o_orderdate) FROM expected"),
        )

        # An incremental run keeps the days that it doesn't compute.
        run("cd examples/dbt; dbt run --select items daily_revenue --vars '{until: 1992-01-01}'")
        check(
            (
                "SELECT count(*) FROM daily_revenue",
                "SELECT count(DISTINCT o_orderdate) FROM expected",
            )
        )

        run("cd examples/dbt; dbt run --select items items_by_year --vars '{until: 1900-01-01}'")
        check(("SELECT count(*), count(revenue) FROM items_by_year", "SELECT 0, 0"))

        hook = "CREATE OR REPLACE TABLE attempts AS FROM scoter_tasks()"
        macro = project / "macros/parquet_folder.sql"
        after_the_copy = "  {% if existing and"
        macro.write_text(
            macro.read_text().replace(
                after_the_copy, f"{{% do run_query('{hook}') %}}{after_the_copy}"
            )
        )
        run("cd examples/dbt; dbt run --select items items_by_year")
        check(
            ("SELECT rows_scanned, rows_in FROM attempts WHERE worker = 'head'", "SELECT 0, 2"),
            ("SELECT count(*) FROM items_by_year", "SELECT count(*) FROM expected"),
        )


@isolated
def test_models_go_to_a_lake(tmp_path, installed_extensions):
    project = shutil.copytree(manual.ROOT / "examples/dbt", tmp_path / "examples/dbt")
    profile = project / "profiles.yml"
    profile.write_text(profile.read_text() + "        scoter_min_task_bytes: 0\n")
    tpch = os.environ["SCOTER_TPCH"]
    script = manual.texts("dbt.md#models-in-a-lake")[-1]
    subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"TPCH": tpch}, check=True
    )
    with processes.plain() as plain:
        plain.execute(f"""LOAD ducklake; ATTACH 'ducklake:{project}/lake.db' AS lake (
            DATA_PATH '{project}/lake.db.files/', OVERRIDE_DATA_PATH true)""")
        for model, key in (("customer_revenue", "o_custkey"), ("daily_revenue", "o_orderdate")):
            expected = (
                f"SELECT {key}, sum(revenue) FROM ({ITEMS.format(tpch)}) GROUP BY 1 ORDER BY 1"
            )
            assert (
                plain.sql(f"FROM lake.{model} ORDER BY 1").fetchall()
                == plain.sql(expected).fetchall()
            )
        assert len(plain.sql("SELECT DISTINCT filename FROM lake.customer_revenue").fetchall()) > 1


@isolated
def test_profile_declares_secrets_and_keeps_signatures_checked(tmp_path):
    def run(**more):
        output = {"type": "duckdb", "path": "w.duckdb", "plugins": [{"module": "scoter.dbt"}]}
        profile = {"p": {"target": "t", "outputs": {"t": output | more}}}
        (tmp_path / "profiles.yml").write_text(json.dumps(profile))
        return subprocess.run(["dbt", "run"], cwd=tmp_path, capture_output=True, text=True).stdout

    (tmp_path / "dbt_project.yml").write_text(json.dumps({"name": "p", "profile": "p"}))
    (tmp_path / "models").mkdir()
    (tmp_path / "models/seen.sql").write_text(
        """{{ config(materialized='table') }}
        SELECT type, current_setting('allow_unsigned_extensions') FROM duckdb_secrets()"""
    )
    secrets = [{"type": "s3", "key_id": "a", "secret": "b"}, {"type": "scoter_mysql", "user": "me"}]
    assert "Completed successfully" in run(secrets=secrets)
    with processes.plain(str(tmp_path / "w.duckdb")) as plain:
        assert plain.sql("FROM seen ORDER BY 1").fetchall() == [
            ("s3", False),
            ("scoter_mysql", False),
        ]
    unsigned = [str(processes.built("tests/other.duckdb_extension"))]
    own = {"extension_directory": str(tmp_path)}
    assert "signature" in run(extensions=unsigned, config_options=own)
