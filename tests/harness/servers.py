"""Throw-away PostgreSQL, MySQL and SQLite databases on loopback. Benchmarks use them too."""

import itertools
import os
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

KINDS = ["postgres", "mysql", "sqlite"]
NOBODY = 65534  # neither server runs as root
START_SECONDS = 90


@dataclass
class Database:
    kind: str
    name: str  # the path, for SQLite
    port: int = 0

    @property
    def location(self) -> str:
        if self.kind == "sqlite":
            return self.name
        login = "postgres dbname" if self.kind == "postgres" else "root database"
        return f"host=127.0.0.1 port={self.port} user={login}={self.name}"

    def attach(self, name: str, options: str = "") -> str:
        return f"ATTACH '{self.location}' AS {name} (TYPE scoter_{self.kind}{options})"

    def client(self) -> list[str]:
        if self.kind == "postgres":
            return ["psql", "-XqAt", "-vON_ERROR_STOP=1", self.location]
        login = ["-h127.0.0.1", f"-P{self.port}", "-uroot", "--default-character-set=utf8mb4"]
        return ["mysql", "--no-defaults", "--local-infile", "-N", *login, self.name]

    def run(self, script: str) -> str:
        """Runs statements with the database's own client, and returns what that prints."""
        if self.kind == "sqlite":
            with closing(sqlite3.connect(self.name)) as database:
                database.executescript(script)
            return ""
        done = subprocess.run(
            self.client(), input=script, text=True, capture_output=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{self.kind}: {done.stderr.strip()}")
        return done.stdout.strip()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Servers(ExitStack):
    """Starts each server on first use, and stops them all on exit."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.folder.chmod(0o777)
        self._log: IO[str] = self.enter_context((self.folder / "log").open("a"))
        self._first: dict[str, Database] = {}
        self._names = (f"db{number}" for number in itertools.count())

    def create(self, kind: str, script: str = "") -> Database:
        name = next(self._names)
        if kind == "sqlite":
            database = Database(kind, str(self.folder / name))
        else:
            first = self._first.get(kind) or self._start(kind)
            first.run(f"CREATE DATABASE {name}")
            database = Database(kind, name, first.port)
        database.run(script)
        return database

    def _start(self, kind: str) -> Database:
        first, data = Database(kind, kind, free_port()), self.folder / kind
        if kind == "postgres":
            create = ["initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-sync", f"-D{data}"]
            create += ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
            serve = ["postgres", f"-D{data}", "-h127.0.0.1", f"-p{first.port}", f"-k{data}", "-F"]
        else:
            mysqld = ["mysqld", "--no-defaults", f"--datadir={data}", "--skip-log-bin"]
            create = [*mysqld, "--initialize-insecure"]
            serve = [*mysqld, "--bind-address=127.0.0.1", f"--port={first.port}", "--mysqlx=OFF"]
            serve += [f"--socket={data}/socket", "--local-infile"]
        if self._spawn(create).wait():
            raise RuntimeError((self.folder / "log").read_text())
        if kind == "postgres":
            rules = data / "pg_hba.conf"
            rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        process = self.enter_context(self._spawn(serve))
        self.callback(process.send_signal, signal.SIGQUIT if kind == "postgres" else signal.SIGKILL)
        self._wait_for(first)
        self._first[kind] = first
        return first

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        user = NOBODY if os.geteuid() == 0 else None
        return subprocess.Popen(
            command, user=user, cwd=self.folder, stdout=self._log, stderr=self._log
        )

    def _wait_for(self, database: Database) -> None:
        deadline = time.monotonic() + START_SECONDS
        while subprocess.run(
            database.client(), input=b"", capture_output=True, check=False
        ).returncode:
            if time.monotonic() > deadline:
                raise RuntimeError((self.folder / "log").read_text())
            time.sleep(0.2)
