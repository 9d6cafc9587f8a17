"""Workers that a head starts for itself."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import duckdb
import pytest

from harness import processes
from harness.pair import tasks
from harness.processes import configure, eventually, is_running


def listed(connection, columns):
    return connection.execute(f"SELECT {columns} FROM scoter_workers()").fetchall()


@pytest.fixture
def local(pair):
    configure(pair.head, workers="2")
    pair.table("t", "FROM range(1000) AS r(i)")
    return pair


def test_connections_of_a_process_share_one_pool(local):
    first = listed(local.head, "process")
    assert len(set(first)) == 2
    assert listed(configure(local.head, workers="2"), "process") == first
    with processes.head("2") as other:
        assert listed(other, "process") == first


def test_workers_listen_on_loopback_with_a_token_of_their_own(local):
    for (address,) in listed(local.head, "worker"):
        assert address.startswith("127.0.0.1:")
        with pytest.raises(duckdb.IOException, match="refused the token"):
            configure(local.head, workers=address).execute("SELECT sum(i) FROM t")


def test_workers_share_the_heads_cores_and_memory(local):
    local.head.execute("SET threads = 6; SET memory_limit = '1GB'")
    local.same("SELECT sum(i) FROM t")
    assert listed(local.head, "threads, memory_limit") == [(3, 500_000_000)] * 2


def test_dead_worker_is_replaced(local):
    (victim,), _ = listed(local.head, "process")
    os.kill(victim, signal.SIGKILL)
    os.waitid(os.P_PID, victim, os.WEXITED | os.WNOWAIT)
    local.same("SELECT sum(i) FROM t")
    assert tasks(local.head) == {1: 2}


def test_every_worker_spills_into_a_private_folder(local):
    folders = {Path(folder) for (folder,) in listed(local.head, "spill_folder")}
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700] * 2


@pytest.mark.parametrize("killed", [False, True])
def test_workers_end_with_their_head(killed):
    command = ["scoter", "shell", "--workers", "2"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as head:
        head.stdin.write(".mode csv\nSELECT process, spill_folder FROM scoter_workers();\n")
        head.stdin.flush()
        _, *workers = (head.stdout.readline().strip().split(",") for _ in range(3))
        assert all(is_running(process) and Path(folder).is_dir() for process, folder in workers)
        if killed:
            head.kill()
    assert eventually(lambda: not any(is_running(process) for process, _ in workers))
    assert not any(Path(folder).exists() for _, folder in workers)
