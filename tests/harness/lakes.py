"""DuckDB's lake extensions, Apache's REST catalog, and a lake of each kind to attach."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.answers import Connection
from harness.store import Store

LOAD = "LOAD httpfs; LOAD avro; LOAD iceberg; LOAD delta; LOAD ducklake"


def extension(name: str) -> Path:
    """The file of one of DuckDB's extensions, for a database that doesn't know their folder."""
    return next(Path(sys.prefix, "duckdb/extensions").rglob(f"{name}.duckdb_extension"))


@contextmanager
def rest_catalog(warehouse: object, vends: Store | None = None) -> Iterator[str]:
    """Gives its address. It keeps the tables' metadata in memory."""
    command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += ["-Dslf4j.internal.verbosity=ERROR", "-cp", f"{os.environ['ICEBERG_JARS']}/*"]
    command += [str(Path(__file__).with_name("iceberg") / "Catalog.java"), str(warehouse)]
    if vends:
        command += [f"{name}={value}" for name, value in iceberg_properties(vends).items()]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        address = process.stdout.readline().strip() if process.stdout else ""
        if not address:
            raise RuntimeError("The REST catalog didn't start")
        yield address


def iceberg_properties(store: Store) -> dict[str, str]:
    return {
        "s3.access-key-id": store.key,
        "s3.secret-access-key": store.secret,
        "s3.endpoint": f"http://{store.endpoint}",
        "s3.path-style-access": "true",
        "s3.region": "us-east-1",
    }


def delta_options(store: Store) -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": store.key,
        "AWS_SECRET_ACCESS_KEY": store.secret,
        "AWS_ENDPOINT_URL": f"http://{store.endpoint}",
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
    }


@dataclass
class Lake:
    """What `attach` makes the default schema of a connection, as `lake.<schema>`."""

    kind: str
    attaching: str
    schema: str = "main"
    folder: str = ""  # of an Iceberg schema on disk

    def attach(self, connection: Connection) -> Connection:
        connection.execute(f"{LOAD}; {self.attaching}")
        return connection.execute(f"CREATE SCHEMA IF NOT EXISTS lake.{self.schema}")

    def table(self, name: str) -> str:
        """The full name for a table that may not exist yet."""
        if self.folder:  # the extension makes no folder for its manifests
            Path(self.folder, name, "metadata").mkdir(parents=True, exist_ok=True)
        return f"lake.{self.schema}.{name}"


def ducklake(catalog: object, data: object, options: str = "") -> Lake:
    return Lake("ducklake", f"ATTACH 'ducklake:{catalog}' AS lake (DATA_PATH '{data}/' {options})")


def iceberg(address: str, warehouse: object) -> Lake:
    schema = f"s{secrets.token_hex(4)}"
    attaching = f"ATTACH '' AS lake (TYPE iceberg, ENDPOINT '{address}', AUTHORIZATION_TYPE 'none')"
    folder = "" if "://" in str(warehouse) else f"{warehouse}/{schema}"
    return Lake("iceberg", attaching, schema, folder)
