"""Connects the real ADBC driver to `scoter serve`."""

import os
from typing import Any

from adbc_driver_flightsql import DatabaseOptions, dbapi


def connect(
    address: str,
    token: str | None = None,
    scheme: str = "grpc",
    autocommit: bool = True,
    **options: str,
) -> dbapi.Connection:
    token = os.environ["SCOTER_CLIENT_TOKEN"] if token is None else token
    options[DatabaseOptions.AUTHORIZATION_HEADER.value] = f"Bearer {token}"
    return dbapi.connect(f"{scheme}://{address}", db_kwargs=options, autocommit=autocommit)


def rows(client: dbapi.Connection, sql: str, parameters: Any = None) -> list[tuple[Any, ...]]:
    with client.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()
