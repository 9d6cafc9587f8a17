"""Workers on a real Ray cluster of two nodes."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import psutil
import pytest
import ray
from ray.cluster_utils import Cluster

import scoter.ray
from harness import manual, processes
from harness.isolation import isolated

MEMORY = 2**30
JOIN = """SELECT country, count(*) FROM '{0}/events/*.parquet' JOIN '{0}/users.parquet'
    USING (user_id) GROUP BY 1 ORDER BY 1"""


@contextmanager
def two_nodes():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short enough for a socket's path
        os.environ["RAY_TMPDIR"] = folder
        cluster = Cluster()
        try:
            for cpus in (1, 2):
                cluster.add_node(num_cpus=cpus, memory=MEMORY, include_dashboard=False)
            ray.init(address=cluster.address)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def free():
    resources = ray.available_resources()
    return resources.get("CPU", 0), resources.get("memory", 0)


def workers_of(session):
    rows = session.execute("FROM scoter_workers() WHERE state = 'ready'").to_pylist()
    return {row["worker"]: row for row in rows}


def workers_that_join(session, folder):
    counts = session.sql(JOIN.format(folder)).to_arrow().to_pydict()
    assert list(counts.values()) == [["NO", "SE"], [360_000, 840_000]]
    used = session.execute("SELECT worker FROM scoter_tasks() WHERE worker <> 'head'")
    return set(used["worker"].to_pylist())


def check_restarts(session, folder):
    address = next(iter(workers_of(session)))
    for victim in (psutil.Process, lambda worker: psutil.Process(worker).parent()):
        old = workers_of(session)[address]["process"]
        victim(old).send_signal(signal.SIGKILL)
        assert workers_that_join(session, folder)
        assert processes.eventually(
            lambda old=old: workers_of(session).get(address, {}).get("process", old) != old, 90
        )
        assert processes.eventually(lambda: address in workers_that_join(session, folder))


def check_refusals():
    with pytest.raises(TimeoutError, match="no room"):
        scoter.ray.start(timeout=5)
    with pytest.raises(RuntimeError, match="No node of Ray has 3 CPUs"):
        scoter.ray.start(cpus=3)
    with pytest.raises(ValueError, match="memory must be"):
        scoter.ray.start(memory=0)


def check_one_session(folder):
    with scoter.ray.start(plugins=[processes.plugin()]) as session:
        workers = workers_of(session)
        assert sorted((w["threads"], w["memory_limit"]) for w in workers.values()) == [
            (1, MEMORY),
            (2, MEMORY),
        ]
        assert processes.eventually(lambda: free() == (0, 0))
        assert workers_that_join(session, folder) == set(workers)
        stranger = scoter.Session(list(workers)).execute("SELECT error FROM scoter_workers()")
        assert all("refused the token" in error for error in stranger["error"].to_pylist())
        check_refusals()
        check_restarts(session, folder)
        assert session.execute("SELECT max(i) FROM numbers('n')")[0].to_pylist() == [17999]
        assert len(session.execute("FROM scoter_tasks() WHERE worker <> 'head'")) > 1
        last = [row["process"] for row in workers_of(session).values()]
    assert processes.eventually(lambda: free() == (3, 2 * MEMORY))
    assert not any(map(processes.is_running, last))


@isolated
def test_workers_start_restart_and_end(tmp_path):
    manual.write_samples(tmp_path)
    with two_nodes() as cluster:
        check_one_session(tmp_path)
        with pytest.raises(RuntimeError, match=r"didn't start.*no such folder"):
            scoter.ray.start(cpus=2, options=["--allow", str(tmp_path / "missing")])
        (example,) = manual.texts("clusters.md#ray")
        variables = os.environ | {"RAY_ADDRESS": cluster.address}
        shown = subprocess.check_output(
            [sys.executable, "-c", example], cwd=tmp_path, env=variables
        )
        assert b"1200000" in shown
        assert processes.eventually(lambda: free() == (3, 2 * MEMORY))
