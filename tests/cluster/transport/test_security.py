"""Tokens and TLS between all processes, workers that are confined to folders, and signatures."""

import os
import subprocess

import duckdb
import pytest

import scoter
from harness import processes
from harness.certificates import Authority
from harness.pair import tasks
from harness.processes import configure

SHUFFLE = "SELECT i % 100, median(i) FROM t GROUP BY 1"


@pytest.fixture
def t(pair):
    pair.table("t", "FROM range(6000) AS r(i)")
    return pair


@pytest.fixture
def authority(tmp_path, monkeypatch):
    own = Authority(tmp_path / "own")
    monkeypatch.setenv("SCOTER_TLS_CA", str(own.root))
    return own


def use(t, workers):
    return configure(t.head, workers=",".join(worker.address for worker in workers))


def test_token_is_made_on_first_use(t, home, monkeypatch):
    with processes.workers(2) as both:
        use(t, both)
        t.same(SHUFFLE)
        assert [path.stat().st_mode & 0o777 for path in (home, *home.iterdir())] == [0o700, 0o600]
        monkeypatch.setenv("HOME", str(t.folder / "stranger"))
        with pytest.raises(duckdb.IOException, match="refused the token"):
            t.head.execute(SHUFFLE)


@pytest.mark.parametrize(("text", "mode", "cause"), [("abc", 0o644, "chmod"), ("", 0o600, "empty")])
def test_unsafe_file_is_refused(home, text, mode, cause):
    home.mkdir(parents=True)
    (home / "token").write_text(text)
    (home / "token").chmod(mode)
    done = subprocess.run(["scoter", "worker"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_signatures_are_checked_once_scoter_is_loaded(tmp_path):
    load = f"LOAD '{processes.built('tests/other.duckdb_extension')}'"
    # The second finds the first one's database open.
    for connection in [scoter.connect(database=tmp_path / "a.duckdb") for _ in "ab"]:
        with pytest.raises(duckdb.IOException, match="signature"):
            connection.execute(load)
    scoter.connect(config={"allow_unsigned_extensions": True}).execute(load)
    for command in (["shell"], ["sql"], ["worker", "--load", load.split("'")[1]]):
        done = subprocess.run(["scoter", *command], input=load, capture_output=True, text=True)
        assert "signature" in done.stderr


def test_shuffle_over_tls(t, authority):
    with processes.workers(2, *authority.options()) as both:
        use(t, both)
        t.same(SHUFFLE)
        assert tasks(t.head) == {1: 2, 2: 2}


def test_dns_name_is_the_one_that_certificates_need(t, authority):
    with processes.worker(*authority.options("DNS:localhost")) as worker:
        configure(t.head, workers=f"dns:localhost:{worker.address.split(':')[1]}")
        t.same(SHUFFLE)


@pytest.mark.parametrize("flaw", ["another authority", "another name", "no TLS"])
def test_head_refuses_a_worker(t, authority, flaw):
    options = {
        "another authority": Authority(t.folder / "other").options(),
        "another name": authority.options("DNS:other.invalid"),
        "no TLS": [],
    }
    with (
        processes.worker(*options[flaw]) as worker,
        pytest.raises(duckdb.IOException, match=f"Can't reach worker {worker.address}"),
    ):
        use(t, [worker]).execute(SHUFFLE)


def test_worker_refuses_a_head_without_tls(t, authority, monkeypatch):
    with processes.worker(*authority.options()) as worker:
        monkeypatch.delenv("SCOTER_TLS_CA")
        with pytest.raises(duckdb.IOException, match="SCOTER_TLS_CA"):
            use(t, [worker]).execute(SHUFFLE)


def test_workers_verify_each_other(t, authority):
    doubting = os.environ | {"SCOTER_TLS_CA": str(Authority(t.folder / "other").root)}
    options = authority.options()
    with processes.worker(*options) as first, processes.worker(*options, env=doubting) as second:
        use(t, [first, second])
        t.same(SHUFFLE)
        errors = t.head.execute("SELECT worker, error FROM scoter_tasks() WHERE error NOTNULL")
        assert any(w == second.address and first.address in e for w, e in errors.fetchall())


@pytest.mark.parametrize(
    ("role", "variable"), [("worker", "SCOTER_TOKEN"), ("serve", "SCOTER_CLIENT_TOKEN")]
)
@pytest.mark.parametrize("has", ["token", "TLS"])
def test_beyond_loopback_needs_both_token_and_tls(authority, role, variable, has):
    command = ["scoter", role, "--listen", "0.0.0.0:0", *(authority.options() * (has == "TLS"))]
    environment = os.environ | ({} if has == "token" else {variable: ""})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (1, "")
    assert variable in done.stderr
    assert "--trusted-network" in done.stderr


def test_confined_worker_stays_in_its_folders(t):
    t.table("secret", "SELECT 1 AS i")
    (t.folder / "t" / "link").symlink_to(t.folder / "secret")
    with processes.worker("--allow", t.folder / "t") as worker:
        use(t, [worker])
        t.same(SHUFFLE)
        for sql in (
            "FROM secret",
            f"FROM '{t.folder}/t/../secret/*.parquet'",
            f"FROM '{t.folder}/t/link/*.parquet'",
            f"COPY (SELECT i, i % 2 AS p FROM t) TO '{t.folder}/out' (PARTITION_BY p)",
        ):
            with pytest.raises(duckdb.PermissionException, match=f"on worker {worker.address}"):
                t.head.execute(sql)
    assert not [path for path in t.folder.glob("out/**/*") if path.is_file()]
