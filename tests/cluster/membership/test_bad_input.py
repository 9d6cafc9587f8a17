"""Each fault gives a prompt error that names it, and the next query works."""

import os
import socket
from pathlib import Path

import duckdb
import pytest

from harness.pair import write_files
from harness.processes import configure

SUM = "SELECT sum(i) FROM t"


@pytest.fixture
def t(pair):
    pair.table("t", "SELECT i, i::VARCHAR AS s FROM range(6000) AS r(i)")
    return pair


@pytest.mark.parametrize(
    "value",
    [
        "(CASE WHEN i = 5000 THEN 'x' ELSE s END)::INTEGER",
        "CASE WHEN i = 5000 THEN error('row ' || i || ' is \"bad\"') ELSE i END",
        "CASE WHEN i = 5000 THEN 9223372036854775807 ELSE 0 END + i",
        "sqrt(CASE WHEN i = 5000 THEN -1 ELSE i END)",
    ],
)
def test_sql_error_keeps_its_type_and_message(t, value):
    expected, actual = t.same_error(f"SELECT sum({value}) FROM t")
    assert str(actual) == str(expected)
    t.same(SUM)


def test_unreachable_worker(t, cluster):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(duckdb.IOException, match=f"Can't reach worker {address}"):
            configure(t.head, workers=address).execute(SUM)
        configure(t.head, workers=f"{cluster[0].address},{address}")
        t.same(SUM)
        states = t.head.execute("SELECT state FROM scoter_workers()").fetchall()
    assert states == [("ready",), ("unreachable",)]


def test_address_that_never_answers(t):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(duckdb.IOException, match=f"Can't reach worker {address}"):
            configure(t.head, workers=address, heartbeat_seconds=1).execute(SUM)


@pytest.mark.parametrize("token", ["a-wrong-secret", ""])
def test_wrong_token(t, cluster, monkeypatch, token):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(t.folder))
    right = os.environ["SCOTER_TOKEN"]
    monkeypatch.setenv("SCOTER_TOKEN", token)
    with pytest.raises(duckdb.IOException, match=r"127\.0\.0\.1:\d+ refused the token") as refusal:
        t.head.execute(SUM)
    assert right not in str(refusal.value)
    assert "a-wrong-secret" not in str(refusal.value)
    monkeypatch.undo()
    t.same(SUM)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("workers", "four", "'four' isn't an address"),
        ("workers", "-1", "'-1' isn't an address"),
        ("workers", "100000", "limit of 256"),
        ("workers", "127.0.0.1", "isn't an address"),
        ("workers", "127.0.0.1:70000", "isn't an address"),
        ("workers", "127.0.0.1:1,127.0.0.1:1", "listed twice"),
        ("workers", ",", "names no worker"),
        ("min_task_bytes", -1, "number of bytes"),
        ("broadcast_bytes", "plenty", "number of bytes"),
        ("stage_tasks", 10**9, "from 0 to 10000"),
        ("stage_tasks", 1.5, "whole number"),
        ("reduce_fan_in", 1, "2 or more"),
        ("disabled_rules", "shuffle, nonsense", "no rule 'nonsense'"),
        ("disabled_features", "prefetch, nonsense", "no feature 'nonsense'"),
        ("compression", "zstd", "'auto', 'on' or 'off'"),
        ("disabled_rules", "enforce", "need the rule 'enforce'"),
    ],
)
def test_bad_setting_is_refused_and_changes_nothing(t, name, value, cause):
    with pytest.raises(duckdb.InvalidInputException, match=f"scoter_{name}.*{cause}"):
        configure(t.head, **{name: value})
    t.same(SUM)


@pytest.mark.parametrize(
    ("change", "cause"),
    [(Path.unlink, "Can't see the file"), (Path.touch, "isn't the one that the query was planned")],
)
def test_file_that_a_worker_does_not_see_as_planned(t, change, cause):
    pattern = write_files(t.plain, "FROM range(2000000)", t.folder / "many", 40)
    last = max((t.folder / "many").iterdir())
    # Tasks start only a little ahead of the reader, so the last file is still unread.
    result = configure(t.head, stage_tasks=40).execute(f"FROM '{pattern}'")
    assert result.fetchone() == (0,)
    change(last)
    with pytest.raises(duckdb.Error, match=cause) as failure:
        result.fetchall()
    assert str(last) in str(failure.value)
    assert "on worker 127.0.0.1" in str(failure.value)
    t.same(SUM)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"not Parquet at all",
        lambda data: data[:4] + b"\xff" * 200 + data[204:],
        lambda data: data[:40] + b"\xff" * 2000 + data[2040:],
        lambda data: data[:-100] + b"\xff" * 92 + data[-8:],
    ],
    ids=["cut short", "another format", "page header", "page", "footer"],
)
def test_corrupt_file_is_named(t, damage):
    file = max((t.folder / "t").iterdir())
    sound = file.read_bytes()
    file.write_bytes(damage(sound))
    _, error = t.same_error(SUM)
    assert file.name in str(error)
    file.write_bytes(sound)
    t.plain.execute("SET enable_external_file_cache = false")  # it misses so quick a change
    t.same(SUM)


def test_no_workers_without_external_access(t):
    t.execute(f"SET allowed_directories = ['{t.folder}']; SET enable_external_access = false")
    t.same(SUM, distributed=False)
    with pytest.raises(duckdb.PermissionException, match="enable_external_access"):
        configure(t.head, workers="2")
