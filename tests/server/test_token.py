"""The token of a server's clients, where the user has set none."""

import adbc_driver_manager as adbc
import pytest

from harness import flight_sql, processes


def test_server_makes_a_token_of_its_own(pair, home):
    pair.table("t", "FROM range(6000) AS r(i)")
    sql = (
        f"SELECT count(*) FROM '{pair.folder}/t/*.parquet', scoter_workers() WHERE state = 'ready'"
    )
    with (
        processes.worker() as worker,
        processes.worker("-w", worker.address, "--allow", pair.folder, role="serve") as server,
    ):

        def ask(token):
            with flight_sql.connect(server.address, token.strip()) as client:
                return flight_sql.rows(client, sql)

        assert ask((home / "client-token").read_text()) == [(6000,)]
        for wrong in ("", (home / "token").read_text()):
            with pytest.raises(adbc.Error, match="Wrong token"):
                ask(wrong)
