"""The live page, in a real browser."""

import http.client
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import scoter
from harness import processes
from harness.certificates import Authority
from harness.flight_sql import rows
from harness.pair import write_files
from harness.processes import eventually
from harness.users import log_in, token_of, write_users
from harness.watched import watched

MARKUP = """<img src=x onerror="document.title=1"></code></pre><script>document.title=1</script>"""
# To show `list_sort` takes the query's transaction, which the page doesn't have.
LONG = """SELECT list_sort([a.i % 7]), sum(hash(a.i, b.i, c.i))
    FROM t AS a, t AS b, t AS c GROUP BY 1"""
# Chromium would call its makers.
FLAGS = ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def tab(browser):
    """Fails if the page asks another server for anything, or breaks its own policy."""
    with closing(browser.new_context(ignore_https_errors=True)) as context:
        page, hosts, errors = context.new_page(), set(), []
        page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
        page.on("pageerror", errors.append)
        page.on("console", lambda note: "Policy" in note.text and errors.append(note.text))
        yield page
        assert (len(hosts), errors, page.title()) == (1, [], "Scoter")


@pytest.fixture
def view(tmp_path):
    with processes.plain() as plain:
        pattern = write_files(plain, "FROM range(6000) AS r(i)", tmp_path / "data", 60)
    return f"SET scoter_min_task_bytes = 0; CREATE VIEW t AS FROM '{pattern}'"


@pytest.fixture
def serve(cluster, tmp_path, view):
    (tmp_path / "init.sql").write_text(view)
    users = write_users(tmp_path / "users.json", ann={"role": "admin"}, bob={}, **{"<b>cy": {}})
    flags = ["-w", ",".join(worker.address for worker in cluster), "--users", users]
    flags += ["--init", tmp_path / "init.sql", "--allow", tmp_path / "data"]
    return lambda *more, **keywords: watched(*flags, *more, role="serve", **keywords)


def address_of(server, event="monitoring"):
    assert eventually(lambda: server.logged(event))
    return server.logged(event)[0]["address"]


def enter(tab, token):
    tab.get_by_label("Your token").fill(token)
    tab.get_by_role("button", name="Log in").click()


def status(web, method, path, token=None):
    with closing(web):
        web.request(method, path, headers={"Authorization": f"Bearer {token}"} if token else {})
        return web.getresponse().status


def test_query_is_followed_and_cancelled(serve, cluster, tab):
    with serve() as server, log_in(server.address, "bob") as bob, ThreadPoolExecutor() as threads:
        answer = threads.submit(rows, bob, LONG)
        try:
            tab.goto(f"http://{address_of(server)}/")
            enter(tab, "not-the-token")
            expect(tab.get_by_role("status")).to_have_text("That token is wrong.")
            enter(tab, token_of("bob"))
            for worker in cluster:
                expect(tab.locator("#workers tr", has_text=worker.address)).to_contain_text("ready")
            expect(tab.locator("#workers meter:not([value='0'])").first).to_be_visible()
            row = tab.locator("#queries tr", has_text="sum(hash(")
            expect(row.locator("progress[value]")).to_be_visible()
            row.get_by_role("link").click()
            stages = tab.get_by_role("img", name="The stages")
            expect(stages).to_contain_text("Stage 2")
            expect(stages.locator("a:has(.slowest)")).to_contain_text("slowest")
            expect(
                tab.get_by_role("img", name="attempts").locator(".running.slowest")
            ).to_be_visible()
            expect(tab.locator("#query details")).to_contain_text("list_sort")
            tab.locator("#query").get_by_role("button", name="Cancel").click()
            assert "Interrupt" in str(answer.exception(60))
        finally:
            if not answer.done():
                server.process.kill()
        expect(tab.locator("#query h2").first).to_contain_text("cancelled")
        expect(tab.get_by_role("button", name="Cancel")).to_have_count(0)
        tab.get_by_role("button", name="Log out").click()
        tab.reload()
        expect(tab.get_by_label("Your token")).to_be_visible()
        expect(tab.locator("body")).not_to_contain_text("hash")


def test_text_stays_text_and_users_see_their_own(serve, tab):
    with serve() as server:
        with log_in(server.address, "<b>cy") as cy:
            name = MARKUP.replace('"', '""')
            with pytest.raises(Exception, match="onerror"):
                rows(cy, f'SELECT error($${MARKUP}$$ || "{name}") FROM t AS u("{name}")')
        tab.goto(f"http://{address_of(server)}/?id=1")
        enter(tab, token_of("bob"))
        expect(tab.locator("#query")).to_contain_text("None of the queries that you can see")
        expect(tab.locator("#queries")).to_contain_text("of bob")
        expect(tab.locator("#queries tbody tr")).to_have_count(0)
        tab.get_by_role("button", name="Log out").click()
        enter(tab, token_of("ann"))
        expect(tab.locator("#queries")).to_contain_text("<b>cy")
        for part in ("#query pre.sql", "#query pre.failed", "#queries code"):
            expect(tab.locator(part)).to_contain_text(MARKUP)
        expect(tab.locator("main").locator("img, script, b")).to_have_count(0)


def test_nothing_live_without_the_right_token(serve):
    with serve() as server, log_in(server.address, "ann") as ann:
        rows(ann, "SELECT 1")

        def ask(*request):
            return status(http.client.HTTPConnection(address_of(server)), *request)

        for method, path in [
            ("GET", "workers"),
            ("GET", "queries"),
            ("GET", "query?id=1"),
            ("POST", "cancel?id=1"),
        ]:
            assert ask(method, f"/live/{path}") == ask(method, f"/live/{path}", "wrong") == 401
            assert ask(method, f"/live/{path}", token_of("ann")) in (200, 204)
            assert (ask(method, f"/live/{path}", token_of("bob")) == 400) == ("id" in path)
        assert (
            ask("GET", "/live/cancel?id=1", token_of("ann")) == ask("GET", "/../etc/passwd") == 404
        )


def test_login_crosses_a_network_only_in_tls(serve, tab, tmp_path):
    own = next(
        address.address
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family == socket.AF_INET and not address.address.startswith("127.")
    )
    tls = Authority(tmp_path / "tls").options()
    with serve(*tls, "--https", "127.0.0.1:0") as server:
        # This machine's own outer address, as the caller's.
        web = http.client.HTTPConnection(address_of(server), source_address=(own, 0))
        assert (status(web, "GET", "/"), status(web, "GET", "/health")) == (403, 200)
        assert status(web, "GET", "/live/queries", token_of("ann")) == 403
        tab.goto(f"https://{address_of(server, 'showing_page')}/")
        enter(tab, token_of("ann"))
        expect(tab.locator("#queries")).to_contain_text("of all users")


def test_python_session_shows_its_own_queries(cluster, view, tab):
    with scoter.Session([worker.address for worker in cluster]) as session:
        session.execute(view)
        url = session.page(show=False)
        assert session.page(show=False) == url
        session.sql("SELECT i % 7 AS k, count(*) FROM t GROUP BY k").to_arrow()
        tab.goto(url)
        tab.locator("#queries tr", has_text="GROUP BY k").first.get_by_role("link").click()
        expect(tab.get_by_role("img", name="The stages")).to_contain_text("shuffle")
        expect(tab.locator("#workers")).to_contain_text(cluster[0].address)
        session.execute("SET scoter_workers = ''")
        expect(tab.locator("#workers")).to_contain_text("none")
        assert "#" not in tab.url
        assert (
            status(http.client.HTTPConnection(urlsplit(url).netloc), "GET", "/live/queries") == 401
        )
    expect(tab.get_by_role("status")).to_have_text("The server doesn't answer.")
