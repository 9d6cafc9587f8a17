from contextlib import closing

import pytest

from harness import lakes
from harness.twins import Twins


@pytest.fixture(scope="session")
def catalog(tmp_path_factory):
    """A REST catalog's address, and its warehouse on disk."""
    warehouse = tmp_path_factory.mktemp("warehouse")
    with lakes.rest_catalog(warehouse) as address:
        yield address, warehouse


def ducklakes(folder, options=""):
    return [lakes.ducklake(folder / f"{name}.db", folder / name, options) for name in "ab"]


@pytest.fixture
def ducklake(request, cluster, tmp_path):
    options = getattr(request, "param", "")
    with closing(Twins(cluster, tmp_path, ducklakes(tmp_path, options))) as both:
        yield both


@pytest.fixture
def iceberg(cluster, tmp_path, catalog):
    with closing(Twins(cluster, tmp_path, [lakes.iceberg(*catalog) for _ in "ab"])) as both:
        yield both


@pytest.fixture(params=["ducklake", "iceberg", "iceberg-3"])
def twins(request, cluster, tmp_path):
    """With the empty table `t`, whose deletes in Iceberg's third version are vectors."""
    kind, _, version = request.param.partition("-")
    if kind == "ducklake":
        own = ducklakes(tmp_path)
    else:
        own = [lakes.iceberg(*request.getfixturevalue("catalog")) for _ in "ab"]
    with closing(Twins(cluster, tmp_path, own)) as both:
        columns = "(i BIGINT, k INT, s TEXT, day DATE, n STRUCT(a BIGINT, b BIGINT[]))"
        both.create("t", columns + (f" WITH ('format-version' = '{version}')" if version else ""))
        yield both
