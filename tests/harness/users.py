"""Named users of `scoter serve`."""

import json
from pathlib import Path
from typing import Any

from adbc_driver_flightsql import dbapi

from harness import flight_sql


def token_of(name: str) -> str:
    return f"token-of-{name}-for-tests"


def write_users(path: Path, **users: dict[str, Any]) -> Path:
    """Each has its usual token and the role write, unless it is given others."""
    full = {name: {"token": token_of(name), "role": "write", **own} for name, own in users.items()}
    path.write_text(json.dumps({"version": 1, "users": full}))
    path.chmod(0o600)
    return path


def log_in(address: str, name: str, autocommit: bool = True) -> dbapi.Connection:
    token = None if name == "shared" else token_of(name)
    return flight_sql.connect(address, token, autocommit=autocommit)
