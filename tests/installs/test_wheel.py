"""Installs the wheel as README.md#scoter and install.md#the-wheel say, and uses it alone."""

import re
import shutil
import zipfile

import pytest

from harness import certificates, manual
from harness.installation import DEVELOPMENT, JOIN, USED, Installation
from harness.manual import ROOT

(WHEEL,) = (ROOT / "build/wheel").glob("*.whl")
QUERIES = f"""
session = scoter.Session(workers=2)
print(session.sql({JOIN!r}).to_arrow()[0][0], session.execute({USED!r})[0][0])
session.create_function("twice", lambda n: {{"n": 2 * n}}, ["BIGINT"], "STRUCT(n BIGINT)")
print(session.execute("SELECT max(twice(user_id).n - 2 * user_id) FROM 'events/*.parquet'")[0][0])
print(session.execute({USED!r})[0][0])
connection = scoter.connect(workers=2)
print(*connection.execute({JOIN!r}).fetchone(), *connection.execute({USED!r}).fetchone())
"""
ANSWERS = ["360000", "2", "0", "2", "360000", "2"]


def venv(root, python):
    own = Installation(root)
    script = manual.texts("install.md#the-wheel")[0].replace("scoter-env", str(own.prefix))
    own.install(script.replace("python3 ", f"{python} "), ROOT)
    manual.write_samples(root)
    return own


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """In a venv of the system's Python."""
    own = venv(tmp_path_factory.mktemp("wheel"), "/usr/bin/python3")
    yield own
    shutil.rmtree(own.root)


def test_joins_and_functions(installed):
    assert installed.python(f"import scoter{QUERIES}").split() == ANSWERS


@pytest.mark.parametrize("version", ["3.10", "3.12", "3.14"])
def test_other_pythons(tmp_path, version):
    Installation(tmp_path).install(
        f"micromamba create --yes --quiet -p ./python -c conda-forge python={version}", tmp_path
    )
    own = venv(tmp_path, tmp_path / "python/bin/python")
    assert own.python(f"import scoter.testing{QUERIES}").split() == ANSWERS
    shutil.rmtree(tmp_path)


def test_commands(installed):
    assert re.search(r"(?s)nation.*revenue.*127\.0\.0\.1:.*Stage 0", installed.use("scoter demo"))
    sql = f"{JOIN}; {USED};"
    shown = installed.use(f'echo ".mode csv\n.headers off\n{sql}" | scoter shell --workers 2')
    assert shown.split() == ["360000", "2"]
    load = "LOAD '$(scoter extension-path)'; SET scoter_workers = 2"
    shown = installed.use(f'duckdb -unsigned -csv -noheader -c "{load}; {sql}"')
    assert shown.split() == ["360000", "2"]


def test_a_worker_by_hand_has_the_wheels_python(installed):
    code = f"""import scoter, subprocess, sys
variables = {{"HOME": "{installed.root}"}}
command = ["{installed.prefix}/bin/scoter", "worker", "--python", "--listen", "127.0.0.1:0"]
worker = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)
session = scoter.Session([worker.stdout.readline().split()[-1]])
session.create_function("prefix", lambda n: sys.prefix, ["BIGINT"], "VARCHAR")
print(session.execute("SELECT min(prefix(user_id)) FROM 'events/*.parquet'")[0][0])
print(session.execute({USED!r})[0][0])"""
    assert installed.python(code).split() == [str(installed.prefix), "1"]


@pytest.mark.parametrize("kind", ["postgres", "mysql", "sqlite"])
def test_sources(installed, servers, kind):
    database = servers.create(kind, "CREATE TABLE t (n int); INSERT INTO t VALUES (3), (4)")
    attach = database.attach("db")
    if kind == "mysql":  # whose way to log in is a plug-in of the client
        database.run("CREATE USER wheel IDENTIFIED WITH caching_sha2_password BY 'p'")
        database.run("GRANT ALL ON *.* TO wheel")
        attach = attach.replace("user=root", "user=wheel password=p")
    code = f"""import scoter
for own in (scoter.connect(2), scoter.Session(2)):
    own.execute({attach!r})
    own.sql("SELECT sum(n) * 111 FROM db.t").show()"""
    assert installed.python(code, has_network=True).count(" 777 ") == 2


def test_s3(installed, store):
    bucket = store.new_bucket()
    code = f"""import scoter
session = scoter.Session(2)
session.execute({store.create_secret()!r})
written = session.read_parquet("events/*.parquet").write_parquet("{bucket}/events")
connection = scoter.connect(2).execute({store.create_secret()!r})
read = connection.execute("SELECT count(hash(e)) FROM '{bucket}/events/*.parquet' e").fetchone()
print(read == (written,), *connection.execute({USED!r}).fetchone())"""
    assert installed.python(code, has_network=True).split() == ["True", "2"]


def test_the_systems_certificates_are_trusted(installed):
    authority = certificates.Authority(installed.root / "tls")
    options = " ".join(map(str, authority.options()))
    installed.install("openssl rehash tls", installed.root)
    script = f"""export SCOTER_TLS_CA=system
scoter worker --listen 127.0.0.1:7400 {options} >out &
until grep -q listening out; do sleep 0.1; done
ask() {{ scoter sql --workers 127.0.0.1:7400 --format csv "SELECT state FROM scoter_workers()"; }}
ask; mount --bind tls /etc/ssl/certs; ask"""
    assert installed.use(script).split() == ["state", "unreachable", "state", "ready"]


def test_errors_cross_between_the_two_cxx_libraries(installed):
    """DuckDB skips its last checkpoint while it believes an exception to be in flight."""
    code = """import duckdb, os, scoter
connection = scoter.connect(2, "own.db", config={"threads": 1})
for sql in ("SET scoter_workers = 'x'", "FROM 'events/*.parquet' WHERE error(kind) = 1",
            "COPY (SELECT 1) TO '/no/folder/a.csv'", "SET scoter_min_task_bytes = 'many'"):
    try:
        connection.execute(sql).fetchall()
    except duckdb.Error as error:
        print(type(error).__name__)
import ctypes
print(ctypes.CDLL("libstdc++.so.6")._ZSt19uncaught_exceptionsv())"""
    *errors, in_flight = installed.python(code).split()
    assert (len(errors), in_flight) == (4, "0")


@pytest.fixture(scope="module")
def with_others(installed):
    others = "grpcio 'psycopg[binary]' 'ray[default]'"
    installed.install(f"{installed.prefix}/bin/pip install --quiet {others}", installed.root)
    return installed


@pytest.mark.parametrize("order", ["scoter, {}", "{}, scoter"])
def test_beside_other_packages(with_others, servers, order):
    database = servers.create("postgres", "CREATE TABLE t (n int); INSERT INTO t VALUES (7)")
    code = f"""import {order.format("ray, grpc, psycopg, pyarrow.flight, pyarrow.parquet")}
{QUERIES}
import concurrent.futures
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
port = server.add_insecure_port("127.0.0.1:0")
server.start()
grpc.channel_ready_future(grpc.insecure_channel(f"127.0.0.1:{{port}}")).result(30)
print(*psycopg.connect({database.location!r}).execute("SELECT n FROM t").fetchone())
connection.execute({database.attach("db")!r})
print(*connection.execute("SELECT n FROM db.t").fetchone())
print(session.from_arrow(pyarrow.parquet.read_table("users.parquet")[:5]).to_arrow().num_rows)
server.stop(0)"""
    assert with_others.python(code, has_network=True).split() == [*ANSWERS, "7", "7", "5"]


def test_ray_sends_the_wheel_to_its_nodes(with_others):
    root, example = with_others.root, *manual.texts("clusters.md#scoter-on-the-nodes")
    shutil.copy(WHEEL, root)
    with_others.install(
        f"""/usr/bin/python3 -m venv node
node/bin/pip install --quiet 'ray[default]'
node/bin/pip download --quiet --dest packages {WHEEL.name}""",
        root,
    )
    (root / "job.py").write_text(f"""{example}
import os
session.create_function("place", lambda n: __import__("scoter").__file__, ["BIGINT"], "VARCHAR")
print(session.execute(f"SELECT min(place(user_id)) FROM '{{os.getcwd()}}/events/*.parquet'")[0][0])
""")
    shown = with_others.use(f"""export PIP_NO_INDEX=1 PIP_FIND_LINKS={root}/packages
mkdir -p /tmp/ray; mount -t tmpfs none /tmp/ray  # or later runs of Ray look for this cluster
ray get-auth-token --generate >/dev/null
PATH=$PWD/node/bin:$PATH ray start --head --include-dashboard=false --num-cpus 2 >/dev/null
RAY_ADDRESS=auto python job.py""")
    assert re.search(r"/py_modules_files/.*/scoter/__init__\.py", shown)


def test_it_has_licences_and_no_path_of_the_build():
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        libraries = [name for name in names if "-scoter.so" in name]
        assert [name for name in libraries if bytes(DEVELOPMENT) in wheel.read(name)] == []
    for package in ("libarrow", "libgrpc", "openssl", "libpq", "mariadb", "libstdcxx", "duckdb"):
        found = [name for name in names if f"/licenses/bundled/{package}-" in name]
        assert any(not name.endswith("SPDX") for name in found), package
