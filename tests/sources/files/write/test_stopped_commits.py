"""Stops a write at each step of its commit, in each mode, by an error, a cancel and a kill."""

import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from harness import processes
from harness.store import proxy

MODES = ["error", "overwrite", "overwrite_or_ignore", "append", "overwrite_partitions"]
WAYS = ["error", "cancel", "kill"]
FRAME = """
import sys, scoter
session = scoter.Session()
session.execute(sys.argv[1])
session.sql(sys.argv[2]).write_csv(sys.argv[3], "p", "overwrite_partitions")
print("done", flush=True)
"""


class Case:
    """Old and new rows by a seed. One partition is only old, one is both, and one is only new."""

    def __init__(self, mode, way, setup="SET threads = 1"):
        self.random = random.Random(f"{mode} {way}")
        gone, both, added = self.random.sample(range(10), 3)
        old = {f"p={gone}/data_0.csv": 1, f"p={both}/data_0.csv": 2, f"p={both}/other.csv": 3}
        self.old = {} if mode == "error" else old
        staying = {"overwrite_or_ignore": [1, 3], "append": [1, 2, 3], "overwrite_partitions": [1]}
        self.old_rows, self.new_rows = sorted(self.old.values()), [*staying.get(mode, []), 8, 9]
        self.query = f"FROM (VALUES (8, {both}), (9, {added})) t(i, p)"
        self.mode, self.way, self.setup = mode, way, setup

    def steps(self):
        """Python is slow to start, and its mode commits as the others do, so that takes a few."""
        if self.mode != "overwrite_partitions":
            return itertools.count()
        return itertools.count(self.random.randrange(7), 7)

    def signal(self):
        if self.way == "cancel" and self.mode != "overwrite_partitions":
            return self.random.choice([signal.SIGINT, signal.SIGTERM])
        return {"error": 0, "cancel": signal.SIGINT, "kill": signal.SIGKILL}[self.way]

    def start(self, target, **popen):
        option = "" if self.mode == "error" else f", {self.mode}"
        copy = f"COPY ({self.query}) TO '{target}' (FORMAT csv, PARTITION_BY p{option})"
        command = ["scoter", "sql", f"{self.setup}; {copy}"]
        if self.mode == "overwrite_partitions":
            command = [sys.executable, "-c", FRAME, self.setup, self.query, str(target)]
        return subprocess.Popen(
            ["env", "--default-signal=INT", *command],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen,
        )

    def allowed(self, status, output):
        if status == 0 or "done" in output:
            return [self.new_rows]
        return [self.old_rows, self.new_rows] if self.way == "kill" else [self.old_rows]


def rows(connection, folder):
    sql = "SELECT regexp_extract(content, '\\d+')::INT FROM read_text(?) ORDER BY 1"
    return [i for (i,) in connection.execute(sql, [f"{folder}/**/*.csv"]).fetchall()]


@pytest.fixture
def readers():
    with processes.plain() as plain, processes.head("") as head:
        yield plain, head


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("swaps", [True, False])
def test_on_disk(readers, tmp_path, swaps, mode, way):
    (plain, head), case, out, outcomes = readers, Case(mode, way), tmp_path / "out", []
    preload = f"{os.getenv('LD_PRELOAD', '')} {processes.built('tests/libstop_at_step.so')}"
    for step in case.steps():
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        for name, row in case.old.items():
            (out / name).parent.mkdir(exist_ok=True)
            (out / name).write_text(f"i\n{row}\n")
        stop = {"LD_PRELOAD": preload, "STOP_AT": str(step), "STOP_BY": str(int(case.signal()))}
        # The folder that a process works in can't be swapped.
        writer = case.start(out, env=os.environ | stop, cwd=tmp_path if swaps else out)
        output, errors = writer.communicate()
        allowed = case.allowed(writer.returncode, output)
        if swaps or way != "kill":
            assert rows(plain, out) in allowed, (step, errors)
        if way == "cancel":
            assert not list(tmp_path.rglob(".scoter*")), step
        outcomes.append(rows(head, out))
        assert outcomes[-1] in allowed, (step, errors)
        assert rows(plain, out) == outcomes[-1], step
        assert not list(tmp_path.rglob(".scoter*")), step
        if "stopped" not in errors:
            break
    assert case.old_rows in outcomes
    assert outcomes[-1] == case.new_rows


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mode", MODES)
def test_in_s3(readers, store, mode, way):
    (plain, head), bucket, outcomes = readers, store.new_bucket(), []
    for connection in readers:
        connection.execute(store.create_secret())
    with proxy(store) as relay:
        case = Case(mode, way, store.create_secret(endpoint=relay.endpoint))
        for step in case.steps():
            out, changes, stopped = f"{bucket}/{step}", itertools.count(), threading.Event()
            for name, row in case.old.items():
                plain.execute(f"COPY (SELECT {row} AS i) TO '{out}/{name}'")
            writer = case.start(out)

            def stop(request, step=step, changes=changes, stopped=stopped, writer=writer):
                if request.method in ("GET", "HEAD") or next(changes) != step:
                    return None
                stopped.set()
                if way == "error":
                    return 403
                writer.send_signal(case.signal())
                time.sleep(0.02)
                return 503 if way == "kill" else None

            relay.spoil = stop
            output, errors = writer.communicate()
            assert processes.eventually(lambda: not relay.running)
            allowed = case.allowed(writer.returncode, output)
            if way != "kill":
                assert rows(plain, out) in allowed, (step, errors)
            if way == "cancel":
                assert not [key for key in store.keys(out) if ".scoter" in key], step
            outcomes.append(rows(head, out))
            assert outcomes[-1] in allowed, (step, errors)
            assert rows(plain, out) == outcomes[-1], step
            if way == "kill":
                assert not [key for key in store.keys(out) if ".scoter" in key], step
            if not stopped.is_set():
                break
    assert case.old_rows in outcomes
    assert outcomes[-1] == case.new_rows


def torn_folder(folder, record):
    """As a head left it that died after it had replaced a.csv and added b.csv."""
    staging = folder / ".scoter-staging"
    (staging / "old").mkdir(parents=True)
    (staging / "0f").mkdir()
    for path, row in {"a.csv": 8, "b.csv": 9, "c.csv": 2, staging / "old/0.replaced": 1}.items():
        (folder / path).write_text(f"i\n{row}\n")
    (staging / "record").write_text(record)


STORED = (Path(__file__).parent / "stored/record-1.json").read_text()


def test_stored_record_of_format_1_is_undone(readers, tmp_path):
    torn_folder(tmp_path, STORED)
    assert rows(readers[1], tmp_path) == [1, 2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "c.csv"]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (STORED.replace('"format":1', '"format":2'), "has format 2"),
        (STORED[:40], "is damaged"),
        (STORED.replace('"b.csv"', '"../b.csv"'), "outside its folder"),
    ],
    ids=["later", "cut", "escaping"],
)
def test_record_that_cant_be_followed_changes_nothing(readers, tmp_path, record, cause):
    torn_folder(tmp_path, record)
    with pytest.raises(Exception, match=cause):
        rows(readers[1], tmp_path)
    assert rows(readers[0], tmp_path) == [2, 8, 9]
