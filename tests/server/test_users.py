"""The file of users, and what reading it again does."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import adbc_driver_manager as adbc
import pytest
from pyarrow import flight

from harness import manual
from harness.flight_sql import connect, rows
from harness.processes import eventually
from harness.users import log_in, token_of, write_users

TOKEN = "a-token-that-no-error-shows"


def test_hangup_reads_the_file_again(serve, tmp_path):
    path = write_users(tmp_path / "users.json", ann={}, bob={}, cy={})
    server = serve("--users", path)
    with (
        log_in(server.address, "ann") as ann,
        log_in(server.address, "bob") as bob,
        log_in(server.address, "cy") as cy,
        ThreadPoolExecutor() as threads,
    ):
        for client in (ann, cy):
            rows(client, "CREATE TEMP TABLE mine AS SELECT 1")
        running = threads.submit(rows, bob, "SELECT sum(hash(i)) FROM range(1e12::BIGINT) AS r(i)")
        assert eventually(lambda: server.metrics()["scoter_server_queries"] == 1)
        write_users(path, ann={"max_queries": 3}, cy={"role": "read"}, di={})
        assert server.reread()["event"] == "users_read"
        assert running.exception(60)
        assert rows(ann, "FROM mine") == [(1,)]
        for client, cause in ((bob, "Wrong token"), (cy, "rights have changed")):
            with pytest.raises(adbc.Error, match=cause):
                rows(client, "SELECT 1")
    path.write_text(f'{{"version": 1, "users": {{"eve": {{"token": "{TOKEN}}}}}')
    assert "line 1" in server.reread()["error"]
    for name in ("cy", "di", "shared"):
        with log_in(server.address, name) as client:
            assert rows(client, "SELECT DISTINCT user FROM scoter_queries()") == [(name,)]
    assert not any(token in json.dumps(server.events) for token in (TOKEN, token_of("ann")))


def test_session_is_its_users_alone(serve, tmp_path):
    server = serve("--users", write_users(tmp_path / "users.json", ann={}, bob={}))
    with flight.connect(f"grpc://{server.address}") as client:
        _, bearer = client.authenticate_basic_token("", token_of("ann"))
        stolen = bearer.replace(token_of("ann").encode(), token_of("bob").encode())
        assert list(
            client.list_actions(flight.FlightCallOptions(headers=[(b"authorization", bearer)]))
        )
        with pytest.raises(Exception, match="This session has ended"):
            client.list_actions(flight.FlightCallOptions(headers=[(b"authorization", stolen)]))


def test_file_as_an_editor_saves_it(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("SCOTER_CLIENT_TOKEN")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    path = write_users(tmp_path / "users.json")
    user = f'"Zoë": {{"token": "{TOKEN}", "role": "Read", "catalogs": ["MEMORY"]}}'
    path.write_text(f'\ufeff// Our team\r\n\r\n{{"users": {{{user}}}, "version": 1}}\r\n')
    with connect(serve("--users", path).address, TOKEN) as client:
        assert rows(client, "SELECT user, (SELECT count(*) FROM t) FROM scoter_queries()") == [
            ("Zoë", 6000)
        ]
    assert not (tmp_path / "scoter/client-token").exists()


def test_file_of_the_manual(serve, servers, tmp_path):
    (text,) = manual.texts("users.md#the-file")
    path = write_users(tmp_path / "users.json")
    path.write_text(text.replace("events", "data"))
    (tmp_path / "out/bob").mkdir()
    server = serve("--users", path, init=servers.create("sqlite").attach("shop"), cwd=tmp_path)
    with connect(server.address, json.loads(text)["users"]["bob"]["token"]) as bob:
        assert rows(bob, "CREATE TABLE shop.u AS FROM t") == [(6000,)]


def start_error(path, *flags):
    command = ["scoter", "serve", "--listen", "127.0.0.1:0", "--users", path, *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert TOKEN not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"role": "boss"}, "read, write or admin"),
        ({"token": "short"}, "16 to 1024"),
        ({"token": token_of("bob")}, "the same token"),
        ({"token": os.environ["SCOTER_TOKEN"]}, "the cluster's"),
        ({"catalog": ["memory"]}, "no other keys than"),
        ({"catalogs": "memory"}, "must be a list"),
        ({"catalogs": ["absent"]}, 'no database "absent"'),
        ({"writable_sources": ["memory"]}, "is no source"),
        ({"folders": ["/etc"]}, "No --allow"),
        ({"folders": ["out/*"]}, "is a pattern"),
        ({"role": "read", "writable_folders": ["out"]}, "the role read"),
        ({"max_queries": 0}, "above 0"),
        ({"max_queries": "4"}, "above 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_user_is_named(tmp_path, user, cause):
    error = start_error(write_users(tmp_path / "users.json", ann={"token": TOKEN, **user}, bob={}))
    assert cause in error
    assert '"ann"' in error


def test_wrong_file_is_named(tmp_path):
    path = write_users(tmp_path / "users.json", shared={})
    assert "that name is taken" in start_error(path)
    assert "--unconfined" in start_error(path, "--unconfined")
    for text, cause in [
        ("", "line 1"),
        (f'{{\n"version": 1, "{TOKEN}",\n}}', "line 2"),
        ('{"version": 2, "users": {}}', '"version": 1'),
        ('{"version": 1, "users": []}', "must be an object"),
        ('{"version": 1, "users": {"a": {}, "A": {}}}', '"A" stands twice'),
        ('{"version": 1e999}', "users.json"),
        ("[" * 100_000, "nested too deeply"),
    ]:
        path.write_text(text)
        assert cause in start_error(path), text[:50]
    path.chmod(0o644)
    assert "chmod 600" in start_error(path)
    assert "No such file" in start_error(tmp_path / "absent")
