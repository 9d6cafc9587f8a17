"""Each benchmark runs to its end with right answers. At this size its times mean nothing."""

import os
import re
import subprocess
import sys

import pytest

from harness.manual import ROOT

TINY, SMALL = os.environ["SCOTER_TINY_TPCH"], os.environ["SCOTER_TPCH"]
RUNS = {
    "chaos": ([TINY, "--queries", 4], r"4 of 4 right, 0 hung, 0 left over"),
    "federation": ([TINY], r"(?s)60,175 rows: psql.*\n0 wrong answers"),
    "files": (["--files", 20], r"(?s)parquet +20 files.*csv +20 files.*10 times the files"),
    "insert": ([TINY], r"60,175 rows, the same"),
    "jobs": (
        [TINY, "--spare", "--job", "one CSV file", "--job", "a sort into one file"],
        "2 of 2 right",
    ),
    "lakes": (
        [TINY, "--files", 20, "--lake", "ducklake", "--lake", "delta"],
        r"(?s)(the same rows.*){2}(22 of 22 right.*){2}(the count is right.*){2}",
    ),
    "load": ([TINY, "--seconds", 5], r"(?s)at most [0-2] of 2.*\n0 errors"),
    "memory": ([SMALL], r"22 of 22 right"),
    "network": ([SMALL], r"22 of 22 right"),
    "persist": ([TINY], r"the same ranks"),
    "progress": ([TINY], r"mean gap"),
    "projection": ([SMALL, "--machines", 3], r"(?s)10x slow: predicted.*to 30 machines"),
    "python": (["--rows", 20000], r"(?s)DuckDB's time, right.*batches, Scoter"),
    "scale": ([SMALL, TINY, "--runs", 3, "--parts", 8], r"(?s)8 tasks.*8 files.*x the bytes"),
    "store": (["--files", 40], r"(?s)Scoter: 40 files.*DuckDB: 1 files.*the counts are right"),
    "suite": ([TINY, "--output", "."], r"Scoter: 22 of 22 right"),
    "write": ([TINY], r"the same rows"),
}


@pytest.mark.parametrize("name", RUNS)
def test_benchmark_runs(name, tmp_path):
    arguments, expected = RUNS[name]
    done = subprocess.run(
        [sys.executable, ROOT / f"benchmarks/{name}.py", *map(str, arguments)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": f"{ROOT / 'tests'}:{os.environ['PYTHONPATH']}"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stderr
    assert re.search(expected, done.stdout), done.stdout + done.stderr


def test_no_benchmark_is_left_out():
    programs = [path for path in ROOT.glob("benchmarks/*.py") if "__main__" in path.read_text()]
    assert {path.stem for path in programs} == set(RUNS)
