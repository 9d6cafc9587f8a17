import sys
from contextlib import closing

import pytest

pytest.register_assert_rewrite("harness")

from harness import processes  # noqa: E402
from harness.pair import Pair  # noqa: E402
from harness.servers import Servers  # noqa: E402
from harness.store import minio  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="rewrite the expected plans")


@pytest.fixture(scope="session")
def cluster():
    """Three workers that tests share, and must leave running. One has several threads."""
    with processes.workers(2, "--threads", 1) as small, processes.worker("--threads", 3) as large:
        yield [*small, large]


@pytest.fixture
def pair(cluster, tmp_path):
    with closing(Pair(cluster, tmp_path)) as both:
        yield both


@pytest.fixture(scope="session")
def servers():
    with Servers() as started:
        yield started


@pytest.fixture(scope="session")
def store():
    with minio() as started:
        yield started


@pytest.fixture
def installed_extensions(tmp_path, monkeypatch):
    """Makes the user one for whom `INSTALL` has nothing left to do."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".duckdb").symlink_to(f"{sys.prefix}/duckdb")


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The folder of the tokens of a user who has set none."""
    for name in ("SCOTER_TOKEN", "SCOTER_CLIENT_TOKEN", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".config/scoter"
