"""Installs Scoter into new environments as the manual says, and uses it without the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import manual
from harness.installation import DEVELOPMENT, JOIN, USED, Installation, outside
from harness.manual import ROOT

CACHE = {"SCOTER_CACHE": str(DEVELOPMENT.parent)}
DUCKDB = {"conda": "1.5.1", "pip": "1.5.5"}


@pytest.fixture(scope="module", autouse=True)
def package():
    if not (ROOT / "build/package").exists():
        subprocess.run([ROOT / "dev", "package"], env=outside() | CACHE, check=True)


@pytest.fixture(scope="module", params=["conda", "pip"])
def installed(request, tmp_path_factory):
    own = Installation(tmp_path_factory.mktemp(request.param), DUCKDB[request.param])
    place = {"conda": "install.md#the-conda-package", "pip": "install.md#pip-from-source"}[
        request.param
    ]
    own.install(*manual.texts(place), ROOT)
    manual.write_samples(own.root)
    if request.param == "pip":  # as INSTALL httpfs would
        shutil.copytree(DEVELOPMENT / "duckdb/extensions", own.root / ".duckdb/extensions")
    yield own
    shutil.rmtree(own.root)


def test_command(installed):
    sql = shlex.quote(f"{JOIN}; {USED}")
    shown = installed.use(f"scoter sql --workers 2 --format csv {sql}")
    assert shown.splitlines()[1::2] == ["360000", "2"]
    assert f"on DuckDB v{installed.duckdb}" in installed.use(
        *manual.texts("install.md#stock-duckdb")
    )


def test_python(installed):
    code = f"""import scoter
session = scoter.Session(workers=2)
print(session.sql({JOIN!r}).to_arrow()[0][0], session.execute({USED!r})[0][0])
print(session.execute("CREATE SECRET (TYPE s3)")[0][0])  # which needs httpfs
connection = scoter.connect(workers=2)
print(*connection.execute({JOIN!r}).fetchone(), *connection.execute({USED!r}).fetchone())"""
    assert installed.python(code).split() == ["360000", "2", "True", "360000", "2"]


@pytest.mark.parametrize("load", ["LOAD '$file'", "FORCE INSTALL '$file'; LOAD scoter"])
def test_stock_duckdb(installed, load):
    sql = f"SET extension_directory = 'extensions'; {load}; SET scoter_workers = 2; {JOIN}; {USED}"
    (preload,) = re.findall("^export .*", *manual.texts("install.md#stock-duckdb"), re.M)
    before = preload if installed.duckdb == DUCKDB["pip"] else ""
    shown = installed.use(
        f'{before}\nfile=$(scoter extension-path); duckdb -unsigned -csv -noheader -c "{sql}"'
    )
    assert shown.split() == ["360000", "2"]


@pytest.mark.parametrize("version", ["1.5.5", "1.5.1", "1.4.4"])
def test_duckdb_from_pypi(installed, version):
    script = f"{installed.prefix}/bin/python -m venv {version}\n"
    installed.install(
        f"{script}{version}/bin/pip install --quiet duckdb=={version}", installed.root
    )
    code = f"""import duckdb
connection = duckdb.connect(config={{"allow_unsigned_extensions": True}})
try:
    connection.load_extension("{installed.prefix}/lib/scoter.duckdb_extension")
    connection.execute("SET scoter_workers = 2")
    print(*connection.execute({JOIN!r}).fetchone(), *connection.execute({USED!r}).fetchone())
except duckdb.Error as error:
    print(error)"""
    expected = (
        "^360000 2$"
        if version == installed.duckdb
        else f"built specifically for DuckDB version 'v{installed.duckdb}'"
    )
    assert re.search(expected, installed.python(code, f"{version}/bin/python"))


def test_cmake_project(installed):
    installed.install("micromamba install --yes -n scoter -c conda-forge gxx=14 cmake ninja", ROOT)
    shutil.copytree(ROOT / "examples", installed.root / "examples")
    shutil.copytree(os.environ["SCOTER_TPCH"], installed.root / "tpch")
    installed.use(*manual.texts("install.md#cmake"))
    shown = installed.use("cd tpch; ../build/examples/tree_reduction")
    assert re.search(r"(?s)· 16 tasks.*600572\t", shown)


def test_image_and_package_hold_no_tools(tmp_path):
    """Runs the Dockerfile's own commands, but not in a container."""
    dockerfile = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", "")
    shutil.copytree(ROOT / "build/package", tmp_path / "package")
    (command,) = re.findall(r"^RUN (.*)", dockerfile, re.M)
    image = Installation(tmp_path / "conda")
    # The clean-up would also empty the user's own cache.
    image.install(command.split("&&")[0].replace("/tmp/package", f"{tmp_path}/package"), tmp_path)
    assert b"Scoter" in subprocess.check_output([image.root / "bin/scoter", "--version"], env={})
    names = [json.loads(path.read_text())["name"] for path in image.root.glob("conda-meta/*.json")]
    tools = r"(gcc|gxx|binutils|sysroot|clang|cmake|ninja|postgresql|mysql|minio|gtest|pytest)"
    assert "scoter" in names
    assert [name for name in names if re.match(tools, name)] == []
