"""Runs worker processes on loopback, and opens DuckDB with and without Scoter."""

import functools
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from harness.answers import Connection

os.environ["SCOTER_TOKEN"] = secrets.token_hex(16)
os.environ["SCOTER_CLIENT_TOKEN"] = secrets.token_hex(16)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@dataclass
class Worker:
    process: subprocess.Popen[str]
    address: str


@contextmanager
def worker(
    *options: object,
    listen: str = "127.0.0.1:0",
    prefix: Sequence[str] = (),
    role: str = "worker",
    **popen: Any,
) -> Iterator[Worker]:
    command = [*prefix, "scoter", role, "--listen", listen]
    if "--drain-seconds" not in options:
        command += ["--drain-seconds", "5"]
    if "--log-level" not in options:
        command += ["--log-level", "warning"]
    command += map(str, options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            assert line.startswith("listening on "), line
            yield Worker(process, line.split()[-1])
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(10)
            finally:
                process.kill()


@contextmanager
def workers(count: int, *options: object) -> Iterator[list[Worker]]:
    with ExitStack() as stack:
        yield [stack.enter_context(worker(*options)) for _ in range(count)]


def freeze(victim: subprocess.Popen[str]) -> None:
    """Returns once all its threads have stopped, which the signal alone doesn't wait for."""
    victim.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, victim.pid, os.WSTOPPED)


@contextmanager
def slowed(victim: subprocess.Popen[str], share: float = 0.1) -> Iterator[None]:
    """Lets a process run for only this share of each twentieth of a second."""
    done = threading.Event()

    def throttle() -> None:
        while not done.wait(0.05 * share):
            victim.send_signal(signal.SIGSTOP)
            time.sleep(0.05 * (1 - share))
            victim.send_signal(signal.SIGCONT)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def plain(database: str = ":memory:") -> Connection:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "allow_unsigned_extensions": True,
    }
    config["extension_directory"] = f"{sys.prefix}/duckdb/extensions"  # for httpfs
    return duckdb.connect(database, config=config)


def head(cluster: list[Worker] | str, database: str = ":memory:", **settings: object) -> Connection:
    """A connection that distributes all it can over `cluster`, a list of workers or a setting."""
    if isinstance(cluster, list):
        cluster = ",".join(member.address for member in cluster)
    connection = plain(database).execute(f"LOAD '{extension_path()}'")
    return configure(connection, **{"workers": cluster, "min_task_bytes": 0, **settings})


def configure(connection: Connection, **settings: object) -> Connection:
    for name, value in settings.items():
        connection.execute(f"SET scoter_{name} = {value!r}")
    return connection


def load(connection: Connection, column: str = "queries") -> Any:
    """The sum of a column of scoter_workers()."""
    return connection.execute(f"SELECT sum({column}) FROM scoter_workers()").fetchall()[0][0]


def cpu_seconds(cluster: Sequence[Worker]) -> list[float]:
    """As the kernel counts them: of this process, which is the head, and then of each worker."""
    clocks = [~member.process.pid << 3 | 2 for member in cluster]  # see clock_getcpuclockid(3)
    return [time.process_time(), *map(time.clock_gettime, clocks)]


@functools.cache
def extension_path() -> str:
    return subprocess.check_output(["scoter", "extension-path"], text=True).strip()


def built(name: str) -> Path:
    """A file in the build folder."""
    return Path(extension_path()).parent.parent / name


def plugin() -> Path:
    """That of harness/test_plugin.cpp."""
    return built("tests/libtest_plugin.so")


def is_running(process_id: int | str) -> bool:
    try:
        status = Path(f"/proc/{process_id}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(")")[2].split()[0] != "Z"


def eventually(condition: Callable[[], object], seconds: float = 30) -> bool:
    """Whether something that another process does comes true."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
