"""`scoter serve`, through Arrow's own JDBC driver."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.users import token_of, write_users


@pytest.mark.parametrize("login", ["token={}", f"user=any&password={token_of('ann')}"])
def test_values_updates_and_metadata(serve, login, tmp_path):
    users = write_users(tmp_path / "users.json", ann={"catalogs": ["memory"], "max_queries": 1})
    server = serve("--max-sessions", 4, "--users", users)
    url = f"jdbc:arrow-flight-sql://{server.address}?useEncryption=false&{login}"
    command = [
        *("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=Asia/Tokyo"),
        *("--add-opens=java.base/java.nio=ALL-UNNAMED", "-cp", os.environ["FLIGHT_SQL_JDBC"]),
        Path(__file__).with_name("Jdbc.java"),
        url.format(os.environ["SCOTER_CLIENT_TOKEN"]),
    ]
    variables = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    done = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=300)
    assert done.stdout == "done\n", done.stdout + done.stderr
