"""Throw-away databases of each kind on loopback. Benchmarks use them too."""

import itertools
import os
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

# One suite tests all sources. A test that needs one of these runs on the kinds that declare it.
ABILITIES = {
    "postgres": {"server", "ranges", "date index", "time zones", "hash joins", "enums"},
    "mysql": {"server", "unsigned", "date index", "time zones", "hash joins", "enums"},
    "mariadb": {"server", "unsigned", "date index", "time zones", "enums"},
    "sqlite": set(),
}
KINDS = list(ABILITIES)
NOBODY = 65534  # no server runs as root
START_SECONDS = 90


def kinds_with(ability: str) -> list[str]:
    return [kind for kind in KINDS if ability in ABILITIES[kind]]


def type_of(kind: str) -> str:
    return "scoter_mysql" if kind == "mariadb" else f"scoter_{kind}"


@dataclass
class Database:
    kind: str
    name: str  # the path, for SQLite
    port: int = 0
    user: str = ""  # if not the server's owner
    extra: str = ""  # more of the connection text

    @property
    def location(self) -> str:
        if self.kind == "sqlite":
            return self.name
        owner, key = ("postgres", "dbname") if self.kind == "postgres" else ("root", "database")
        login = f"user={self.user or owner} {key}={self.name} {self.extra}"
        return f"host=127.0.0.1 port={self.port} {login}".strip()

    def attach(self, name: str, options: str = "") -> str:
        return f"ATTACH '{self.location}' AS {name} (TYPE {type_of(self.kind)}{options})"

    def client(self) -> list[str]:
        if self.kind == "postgres":
            return ["psql", "-XqAt", "-vON_ERROR_STOP=1", self.location]
        login = ["-h127.0.0.1", f"-P{self.port}", "-uroot", "--default-character-set=utf8mb4"]
        return [self.kind, "--no-defaults", "--local-infile", "-N", *login, self.name]

    def analyze(self, *tables: str) -> None:
        is_mysql = type_of(self.kind) == "scoter_mysql"
        self.run(f"ANALYZE TABLE {', '.join(tables)}" if is_mysql else "ANALYZE")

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

    def create(self, kind: str, script: str = "", options: str = "") -> Database:
        name = next(self._names)
        if kind == "sqlite":
            database = Database(kind, str(self.folder / name))
        else:
            first = self._first.get(kind) or self._start(kind)
            first.run(f"CREATE DATABASE {name} {options}")
            database = Database(kind, name, first.port)
        database.run(script)
        return database

    def pooler(self, database: Database, connections: int) -> Database:
        """The same database behind PgBouncer, which hands connections on after each transaction."""
        pooled = replace(database, port=free_port())
        settings = self.folder / f"{pooled.port}.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={database.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {pooled.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            f"default_pool_size = {connections}\n"
        )
        self._serve(["pgbouncer", str(settings)], pooled, signal.SIGKILL)
        return pooled

    def standby(self, database: Database) -> Database:
        """A copy of the database's whole PostgreSQL server, which follows it."""
        copy = replace(database, port=free_port())
        data = self.folder / str(copy.port)
        self._prepare(["pg_basebackup", "-d", database.location, "-RN", "-cfast", f"-D{data}"])
        serve = ["postgres", f"-D{data}", "-h127.0.0.1", f"-p{copy.port}", f"-k{data}", "-F"]
        self._serve(serve, copy, signal.SIGQUIT)
        return copy

    def _start(self, kind: str) -> Database:
        first, data = Database(kind, kind, free_port()), self.folder / kind
        # MySQL and MariaDB start by deleting temporary tables, other servers' too.
        scratch = self.folder / f"{kind}-scratch"
        scratch.mkdir(exist_ok=True)
        scratch.chmod(0o777)
        if kind == "postgres":
            create = ["initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-sync", f"-D{data}"]
            create += ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
            serve = ["postgres", f"-D{data}", "-h127.0.0.1", f"-p{first.port}", f"-k{data}", "-F"]
        elif kind == "mariadb":
            first.name = "mysql"
            own = ["--no-defaults", f"--datadir={data}", f"--tmpdir={scratch}"]
            create = ["mariadb-install-db", *own, "--auth-root-authentication-method=normal"]
            create += ["--skip-test-db"]
            serve = ["mariadbd", *own, "--bind-address=127.0.0.1", f"--port={first.port}"]
            serve += [f"--socket={data}/socket", "--character-set-server=utf8mb4"]
            serve += ["--innodb-flush-log-at-trx-commit=0"]
            serve += ["--loose-innodb-snapshot-isolation=1"]  # as newer versions have it
        else:
            mysqld = ["mysqld", "--no-defaults", f"--datadir={data}", "--skip-log-bin"]
            mysqld += [f"--tmpdir={scratch}"]
            create = [*mysqld, "--initialize-insecure"]
            serve = [*mysqld, "--bind-address=127.0.0.1", f"--port={first.port}", "--mysqlx=OFF"]
            serve += [
                f"--socket={data}/socket",
                "--local-infile",
                "--innodb-flush-log-at-trx-commit=0",
            ]
        self._prepare(create)
        if kind == "postgres":
            rules = data / "pg_hba.conf"
            rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        self._serve(serve, first, signal.SIGQUIT if kind == "postgres" else signal.SIGKILL)
        self._first[kind] = first
        return first

    def _prepare(self, command: list[str]) -> None:
        if self._spawn(command).wait():
            raise RuntimeError((self.folder / "log").read_text())

    def _serve(self, command: list[str], database: Database, end: signal.Signals) -> None:
        process = self.enter_context(self._spawn(command))
        self.callback(process.send_signal, end)
        self._wait_for(database)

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
