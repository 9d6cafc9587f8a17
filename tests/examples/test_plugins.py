"""Builds the two plug-ins outside the checkout, against an installed Scoter, and uses that."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import duckdb
import pyarrow as pa
import pytest

import scoter
from harness import flight_sql, manual, processes
from harness.watched import watched

PAGES, PAGE_ROWS, TOKEN = 12, 500, "open-sesame"
CLICKS = [(time * 7 % 50, time, time % 13) for time in range(PAGES * PAGE_ROWS)]
# The service says that it has ten rows, so DuckDB hashes them in place of the visitors.
QUERY = """SELECT name, sum(time - before)::BIGINT, count(*) FROM (
    SELECT *, lag(time) OVER (PARTITION BY visitor ORDER BY time) AS before
    FROM {clicks} WHERE time >= 100 AND price > 2) AS steps
    JOIN (SELECT i AS cost, 'p' || i % 3 AS name FROM range(200) AS r(i)) ON price = cost
    GROUP BY name ORDER BY name"""


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlparse(self.path)
        self.server.paths.append(self.path)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.send_error(401)
            return
        if url.path == "/pages":
            body = f"{PAGES} 10"
        else:
            self.server.on_page()
            first = int(url.path[1:]) * PAGE_ROWS
            since = int(parse_qs(url.query).get("since", [0])[0])
            rows = [row for row in CLICKS[first : first + PAGE_ROWS] if row[1] >= since]
            body = "".join("{} {} {}\n".format(*row) for row in rows)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.paths, server.on_page = [], lambda: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.query = QUERY.format(clicks=f"clicks('{server.url}')")
        server.setup = f"""CREATE SECRET (TYPE clicks, TOKEN '{TOKEN}', SCOPE '{server.url}');
            SET scoter_broadcast_bytes = 0;"""
        thread = threading.Thread(target=server.serve_forever)
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture(scope="module")
def expected():
    with processes.plain() as plain:
        names = ["visitor", "time", "price"]
        plain.register("clicks", pa.table(list(zip(*CLICKS, strict=True)), names=names))
        return plain.execute(QUERY.format(clicks="clicks")).fetchall()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The variables of a shell in which the installation is the active environment."""
    prefix = tmp_path_factory.mktemp("installed")
    command = ["cmake", "--install", processes.built(""), "--prefix", prefix]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return os.environ | {"CONDA_PREFIX": str(prefix), "PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def run(script, folder, variables):
    done = subprocess.run(
        ["bash", "-e"],
        input=script,
        cwd=folder,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def plugin(installed, tmp_path_factory):
    folder = shutil.copytree(manual.ROOT / "examples/plugin", tmp_path_factory.mktemp("own") / "p")
    run(manual.texts("extending.md#a-first-rule")[2], folder, installed)
    return folder / "build/libclicks.so"


def test_first_rule_from_an_empty_folder(installed, tmp_path):
    source, project, building, running = manual.texts("extending.md#a-first-rule")
    (tmp_path / "rule.cpp").write_text(source)
    (tmp_path / "CMakeLists.txt").write_text(project)
    shown = run(building + running, tmp_path, installed)
    assert re.search(r"· 8 tasks.*\n.*Aggregate \(partial\).*\n.*Join inner", shown)

    cases, script = manual.texts("extending.md#testing-a-rule")
    file = tmp_path / "eight_tasks.txt"
    file.write_text(cases)
    first = script.replace("settings=", "rewrite=True, settings=")
    for text in (first, script):
        subprocess.run([sys.executable, "-"], input=text, cwd=tmp_path, text=True, check=True)
    assert file.read_text().count("· 8 tasks") == 1


def test_shell(installed, plugin, service, expected, tmp_path):
    (tmp_path / "q.sql").write_text(f".mode csv\n{service.setup}\n{service.query};")
    shown = run(f"scoter shell -w 2 --plugin {plugin} < q.sql", tmp_path, installed)
    assert shown.split()[-len(expected) :] == [",".join(map(str, row)) for row in expected]


def test_python(plugin, service, expected):
    with scoter.Session(3, plugins=[plugin]) as session:
        session.execute(service.setup)
        frame = session.sql(service.query)
        texts = [node.text for node in frame.plan().walk()]
        service.paths.clear()
        assert [tuple(row.values()) for row in frame.to_arrow().to_pylist()] == expected
        readers = session.execute("FROM scoter_tasks() WHERE rows_scanned > 0 AND worker <> 'head'")
        pages = {path for path in service.paths if path != "/pages"}
        analysis = str(session.execute(f"EXPLAIN ANALYZE {service.query}").to_pylist())
    assert "Custom previous_value by visitor sorted by visitor, time" in texts
    assert len(readers) == 3
    assert pages == {f"/{page}?since=100" for page in range(PAGES)}
    assert re.search(r"smaller_side: hashes \d+ rows in place of 4\d\d\d", analysis)


def test_reason_of_a_rule_that_declines(plugin, service):
    with scoter.Session(2, plugins=[plugin]) as session:
        session.execute(service.setup)
        lag = "lag(time, 2) OVER (PARTITION BY visitor ORDER BY time)"
        shown = session.sql(f"SELECT {lag} FROM clicks('{service.url}')").explain()
    assert "[lag_in_one_pass: it takes only a plain lag, by two columns]" in shown


def test_wrong_token(plugin, service):
    with (
        scoter.connect(2, plugins=plugin) as head,
        pytest.raises(duckdb.HTTPException, match="401"),
    ):
        head.execute(service.query)


def test_server_with_a_worker_that_is_killed(installed, plugin, service, expected, tmp_path):
    (tmp_path / "init.sql").write_text(service.setup)
    loading = {"env": installed, "executable": Path(installed["CONDA_PREFIX"], "bin/scoter")}
    options = "--plugin", plugin, "--threads", 1
    with watched(*options, **loading) as victim, watched(*options, **loading) as other:
        options = "-w", f"{victim.address},{other.address}", "--plugin", plugin
        options += "--init", tmp_path / "init.sql", "--allow", service.url
        with (
            processes.worker(*options, role="serve", **loading) as server,
            flight_sql.connect(server.address) as client,
        ):
            assert flight_sql.rows(client, service.query) == expected

            def kill_once_it_reads():
                if processes.eventually(lambda: len(victim.logged("attempt_started")) > before):
                    victim.process.send_signal(signal.SIGKILL)

            before = len(victim.logged("attempt_started"))
            service.on_page = kill_once_it_reads
            assert flight_sql.rows(client, service.query) == expected
            errors = flight_sql.rows(client, "SELECT worker FROM scoter_tasks() WHERE error > ''")
            assert (victim.address,) in errors
