"""The processes that run Python: who may have them, and what happens when they fail."""

import ctypes
import importlib
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from harness import processes
from harness.frames import rows_of, workers_used
from harness.processes import eventually, is_running

ONE = pa.schema({"n": pa.int64()})


def spinning(folder):
    """A function that says who runs it, and then never lets go of the GIL."""

    def spin(i):
        (folder / f"{os.getpid()}.pid").touch()
        return sum(range(10**15))

    return spin


def spinners(folder):
    return [file.stem for file in folder.glob("*.pid")]


@pytest.mark.parametrize(
    ("crash", "cause"),
    [
        (lambda i: ctypes.string_at(0), r"signal 11 \(Segmentation fault\)"),
        (lambda i: os._exit(3), "status 3"),
        (lambda i: os._exit(4) if os.fork() else time.sleep(600), "status 4"),
    ],
)
def test_a_crash_fails_only_its_query(python_session, python_cluster, crash, cause):
    python_session.create_function("f", crash, [int], int)
    with pytest.raises(duckdb.IOException, match=rf"{cause} while it ran 'f' \(on worker 127"):
        python_session.execute("SELECT f(i) FROM t")
    python_session.create_function("f", lambda i: print(i) or i if i < 2 else i, [int], int)
    assert rows_of(python_session.sql("SELECT max(f(i)) FROM t")) == [(29999,)]
    assert [worker.process.poll() for worker in python_cluster] == [None, None]


@pytest.mark.parametrize("workers", ["", None])
def test_a_hang_is_cancelled(python_session, tmp_path, workers):
    python_session.create_function("spin", spinning(tmp_path), [int], int)
    if workers is not None:
        python_session.execute("SET scoter_workers = ''")
    python_session.execute("SET scoter_timeout_seconds = 2")
    for frame in (
        python_session.sql("SELECT spin(i) FROM t"),
        python_session.sql("FROM t WHERE i = spin(1)"),
        python_session.sql("SELECT list_transform([i], x -> spin(x)) FROM t"),
        python_session.table("t").map_batches(spinning(tmp_path), ONE),
    ):
        with pytest.raises(duckdb.InterruptException, match="scoter_timeout_seconds"):
            frame.to_arrow()
    assert eventually(lambda: not any(map(is_running, spinners(tmp_path))))


def test_a_dead_worker_takes_its_interpreters_along(python_session, tmp_path):
    with processes.worker("--python") as worker, ThreadPoolExecutor() as threads:
        python_session.execute(f"SET scoter_workers = '{worker.address}'")
        python_session.create_function("spin", spinning(tmp_path), [int], int)
        query = threads.submit(python_session.execute, "SELECT spin(i) FROM t")
        assert eventually(lambda: spinners(tmp_path))
        worker.process.kill()
        assert eventually(lambda: not any(map(is_running, spinners(tmp_path))))
        assert isinstance(query.exception(), duckdb.IOException)


def test_a_lost_workers_rows_are_made_again(python_session, python_cluster):
    with processes.worker("--python") as victim:
        addresses = ",".join(worker.address for worker in (victim, *python_cluster))
        python_session.execute(f"SET scoter_workers = '{addresses}'")
        doomed = victim.process.pid

        def copy(rows):
            if os.getppid() == doomed:
                os.kill(doomed, 9)
            return {"n": rows["i"]}

        assert rows_of(python_session.table("t").map_batches(copy, ONE)) == [
            (i,) for i in range(30000)
        ]
        assert victim.process.wait(10) == -9


@pytest.mark.parametrize("way", ["rows", "batches", "groups"])
def test_one_task_uses_all_cores(python_session, python_cluster, tmp_path, way):
    def slow(value):
        time.sleep(0.05)
        return os.getpid() if way == "rows" else {"n": [os.getpid()]}

    python_session.execute(f"SET scoter_workers = '{python_cluster[1].address}'")
    python_session.execute("SET scoter_stage_tasks = 1")
    python_session.create_function("slow", slow, [int], int)
    rows = python_session.table("t")
    frame = {
        "rows": rows.filter("i < 40").select("slow(i)"),
        "batches": rows.map_batches(slow, ONE, batch_size=1000),
        "groups": rows.group_by("k").map_groups(slow, ONE),
    }[way]
    assert len(set(rows_of(frame))) >= 3


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def f(i): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("only_here")
    del sys.modules["only_here"]


def test_a_missing_module_is_named_with_its_worker(python_session, module):
    for function in (module.f, lambda i: importlib.import_module("only_here")):
        python_session.create_function("f", function, [int], int)
        with pytest.raises(duckdb.IOException, match=r"module named 'only_here' \(on worker 127"):
            python_session.execute("SELECT f(i) FROM t")


def test_local_workers_have_the_heads_modules_as_they_are_now(python_session, module, tmp_path):
    python_session.execute("SET scoter_workers = 2")
    for expected in (1, 22):
        python_session.create_function("f", module.f, [int], int)
        assert rows_of(python_session.sql("SELECT DISTINCT f(i) FROM t")) == [(expected,)]
        assert workers_used(python_session) == 2
        (tmp_path / "only_here.py").write_text("def f(i): return 22")
        importlib.reload(module)


def test_functions_of_a_script():
    script = """import scoter
factor = 3
def times(i: int) -> int:
    return i * factor
session = scoter.Session(2)
session.create_function("times", times)
numbers = session.sql("FROM range(5000)").repartition(2)
print(numbers.aggregate("max(times(range))").to_arrow()[0][0])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "14997\n"


def test_a_forked_head_has_its_own():
    script = """import multiprocessing, os, scoter
def parent_of_interpreter(_):
    session = scoter.Session()
    session.create_function("parent", lambda: os.getppid(), [], int)
    return session.execute("SELECT parent()")[0][0].as_py() == os.getpid()
assert parent_of_interpreter(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(parent_of_interpreter, range(2)), parent_of_interpreter(0))"""
    shown = subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], text=True)
    assert shown == "[True, True] True\n"


def test_it_runs_in_the_heads_folder(python_session, tmp_path, monkeypatch):
    python_session.execute("SET scoter_workers = 2")
    for name in "ab":
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        python_session.create_function(name, lambda i: Path.cwd().name, [int], str)
    assert rows_of(python_session.sql("SELECT DISTINCT a(i), b(i) FROM t")) == [("a", "b")]


def test_the_current_folder_hides_no_module(python_session, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise SystemExit")
    with processes.worker("--python", cwd=tmp_path) as worker:
        python_session.execute(f"SET scoter_workers = '{worker.address}'")
        python_session.create_function("f", lambda i: i, [int], int)
        assert rows_of(python_session.sql("SELECT max(f(i)) FROM t")) == [(29999,)]


def test_other_workers_leave_python_to_the_head(python_session, python_cluster, cluster):
    addresses = f"{python_cluster[0].address},{cluster[0].address}"
    python_session.execute(f"SET scoter_workers = '{addresses}'")
    python_session.create_function("parent", lambda i: os.getppid(), [int], int)
    for frame in (
        python_session.sql("SELECT parent(i) FROM t"),
        python_session.table("t").map_batches(lambda _: {"n": [os.getppid()]}, ONE),
        python_session.table("t").group_by("k").map_groups(lambda _: {"n": [os.getppid()]}, ONE),
    ):
        assert set(rows_of(frame)) == {(os.getpid(),)}
        assert "not all workers were started with --python" in frame.explain()


def test_sql_can_name_no_code(python_session):
    sql = "SELECT scoter_python('f', 1)"
    with pytest.raises(duckdb.BinderException, match="SQL can't call scoter_python"):
        python_session.execute(sql)


def test_a_python_that_doesnt_work_is_named(python_session):
    python_session.create_function("f", lambda i: i, [int], int)
    for program, cause in (("/no/python", "Can't start Python"), ("false", "before it was ready")):
        with processes.worker(f"--python={program}") as worker:
            python_session.execute(f"SET scoter_workers = '{worker.address}'")
            with pytest.raises(duckdb.IOException, match=f"{cause}.*{worker.address}") as raised:
                python_session.execute("SELECT f(i) FROM t")
            assert program in str(raised.value)


def test_secrets_stay_out_of_plans_and_interpreters(python_session):
    secret = "hunter2"
    python_session.execute("SET scoter_workers = 2")
    python_session.create_function("f", lambda i: os.getenv("SCOTER_TOKEN", secret), [int], str)
    frame = python_session.sql("SELECT f(i) AS n FROM t")
    assert set(rows_of(frame)) == {(secret,)}
    mapped = frame.map_batches(lambda _: {"n": [len(secret)]}, ONE)
    shown = mapped.explain(each_rule=True) + repr(mapped.plan())
    assert not re.search(f"{secret}|{secret.encode().hex()}", shown)
    assert "'f'" in shown
