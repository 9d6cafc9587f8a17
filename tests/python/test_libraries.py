"""Ibis and SQLAlchemy over a connection with workers."""

import ibis
import pytest
import sqlalchemy as sa
from duckdb_engine import ConnectionWrapper

import scoter
from harness import manual

USED = "SELECT count(DISTINCT worker) FROM scoter_tasks() WHERE worker <> 'head'"


@pytest.fixture
def connection(tmp_path, monkeypatch):
    manual.write_samples(tmp_path)
    monkeypatch.chdir(tmp_path)
    with scoter.connect(workers=2) as opened:
        yield opened


def test_ibis(connection):
    backend = ibis.duckdb.from_connection(connection)
    events, users = map(backend.read_parquet, ("events/*.parquet", "users.parquet"))
    joined = events.join(users, "user_id")
    assert joined.filter(joined.country == "NO").count().execute() == 360000
    assert connection.execute(USED).fetchall() == [(2,)]


def test_sqlalchemy(connection):
    engine = sa.create_engine("duckdb://", creator=lambda: ConnectionWrapper(connection))
    events = sa.table("events", sa.column("user_id"))
    users = sa.table("users", sa.column("user_id"), sa.column("country"))
    query = sa.select(sa.func.count()).join_from(events, users, events.c.user_id == users.c.user_id)
    with engine.connect() as own:
        own.execute(sa.text("CREATE VIEW events AS FROM 'events/*.parquet'"))
        own.execute(sa.text("CREATE VIEW users AS FROM 'users.parquet'"))
        assert own.scalar(query.where(users.c.country == "NO")) == 360000
        assert own.scalar(sa.text(USED)) == 2
