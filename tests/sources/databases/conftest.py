import pytest

from harness import processes


@pytest.fixture
def head():
    with processes.head("") as connection:
        yield connection


@pytest.fixture
def attach(servers, head):
    """Makes a database, and attaches it to `head`."""

    def create(kind, script, name="db", options=""):
        database = servers.create(kind, script)
        head.execute(database.attach(name, options))
        return database

    return create
