import json
import os
import re
import signal
import subprocess

import pytest

from harness import processes
from harness.pair import write_files


def run(*words, stdin="", **options):
    return subprocess.run(
        words, input=stdin, capture_output=True, text=True, check=False, **options
    )


def output(*words, **options):
    done = run(*words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def script(tmp_path):
    pattern = write_files(processes.plain(), "FROM range(1000) AS r(i)", tmp_path / "t", 4)
    return f"""SET scoter_min_task_bytes = 0; SELECT sum(i) AS total FROM '{pattern}';
        SELECT count(DISTINCT worker) AS workers FROM scoter_tasks() WHERE stage > 0;"""


def test_sql_from_an_argument_a_file_or_standard_input(script, tmp_path):
    (tmp_path / "it's.sql").write_text(script)
    command = "scoter", "sql", "--workers", "2", "--format", "csv"
    expected = ["total", "499500", "workers", "2"]
    assert output(*command, script).split() == expected
    assert output(*command, "-f", tmp_path / "it's.sql").split() == expected
    assert output(*command, stdin=script).split() == expected


def test_shell_has_scoter_loaded(script):
    shown = output("scoter", "shell", "--workers", "2", stdin=f".mode list\n{script}")
    assert shown.split() == ["total", "499500", "workers", "2"]


def test_stock_duckdb_loads_the_extension(script):
    load = f"LOAD '{processes.extension_path()}'; SET scoter_workers = '4';"
    assert output("duckdb", "-unsigned", "-list", "-c", load + script).split()[1::2] == [
        "499500",
        "4",
    ]


def test_demo(tmp_path):
    shown = subprocess.check_output(
        ["scoter", "demo"], env=os.environ | {"TMPDIR": str(tmp_path)}, text=True
    )
    assert len(set(re.findall(r"127\.0\.0\.1:\d+", shown))) == 4
    assert re.search(r"(?s)nation.*revenue.*Stage 0", shown)
    assert list(tmp_path.glob("scoter-demo-*")) == []


def test_formats():
    sql = "SELECT 1 AS n, 'a,\"b\"' AS s, NULL AS nothing"
    assert '│ a,"b" ' in output("scoter", "sql", sql)
    assert output("scoter", "sql", "--format", "csv", sql) == 'n,s,nothing\n1,"a,""b""",\n'
    as_json = "scoter", "sql", "--format", "json"
    assert json.loads(output(*as_json, sql)) == [{"n": 1, "s": 'a,"b"', "nothing": None}]
    assert json.loads(output(*as_json, f"{sql} WHERE false")) == []
    sql = """SET TimeZone = 'Asia/Tokyo';
        SELECT {l: ['nan'::DOUBLE, 1], d: -0.5::DECIMAL(2, 2), s: chr(10),
            t: to_timestamp(0)} AS v"""
    expected = {"l": ["nan", 1], "d": -0.5, "s": "\n", "t": "1970-01-01 09:00:00+09"}
    assert json.loads(output(*as_json, sql)) == [{"v": expected}]
    assert len(json.loads(output(*as_json, "FROM test_all_types()"))) == 3


def test_pivot_and_returning_print_their_rows():
    sql = "CREATE TABLE t (k TEXT); INSERT INTO t VALUES ('a') RETURNING k; PIVOT t ON k"
    assert output("scoter", "sql", "--format", "csv", sql).split() == ["k", "a", "a", "1"]


def test_late_error_prints_no_partial_answer():
    sql = "SELECT CASE WHEN i < 900000 THEN i ELSE error('late') END FROM range(1000000) r(i)"
    done = run("scoter", "sql", "--format", "csv", sql)
    assert (done.returncode, done.stdout, "late" in done.stderr) == (1, "", True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_sql_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "q.sql").write_text("-- é\nSELECT 'é'\nAS s", encoding=encoding, newline="\r\n")
    assert output("scoter", "sql", "--format", "csv", "-f", tmp_path / "q.sql") == "s\né\n"


def test_database_file_keeps_its_tables(tmp_path):
    command = "scoter", "sql", "--format", "csv", "--database", tmp_path / "d.duckdb"
    output(*command, "CREATE TABLE t AS SELECT 7 AS i")
    assert output(*command, "FROM t") == "i\n7\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["sql", "SELECT nothing; SELECT 1"], "Binder Error"),
        (["sql", "--workers", "it's", "SELECT 1"], "'it's' isn't an address"),
        (["sql", "-f", "missing.sql"], "missing.sql"),
        (["sql", "--format", "xml", "SELECT 1"], "xml"),
        (["worker", "--listen", "7400"], "expected HOST:PORT"),
        (["worker", "--listen", "0.0.0.0:0"], "--trusted-network"),
        (["worker", "--threads", "0"], "--threads"),
        (["worker", "--memory-limit", "lots"], "lots"),
        (["worker", "--spill-in", "missing"], "missing"),
        (["worker", "--load", "./missing.duckdb_extension"], "missing.duckdb_extension"),
        (["worker", "--operators", "missing.so"], "missing.so"),
        (["fly"], "fly"),
    ],
)
def test_bad_arguments_fail_with_their_cause(tmp_path, words, cause):
    done = run("scoter", *words, cwd=tmp_path)
    assert done.returncode > 0
    assert cause in done.stderr
    assert done.stdout == ""


def test_worker_on_a_taken_port(cluster):
    done = run("scoter", "worker", "--listen", cluster[0].address)
    assert done.returncode == 1
    assert "the port is taken" in done.stderr


def test_worker_prints_one_line_and_ends_cleanly(tmp_path):
    with processes.worker(env={**os.environ, "TMPDIR": tmp_path}) as worker:
        assert len(list(tmp_path.iterdir())) == 1
        worker.process.send_signal(signal.SIGTERM)
        assert (worker.process.stdout.read(), worker.process.wait()) == ("", 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["sql", "shell", "worker", "serve", "extension-path"])
def test_help_lists_each_command_and_shows_an_example(command):
    assert command in output("scoter", "--help")
    assert "Example:" in output("scoter", command, "--help")
