"""Queries past a limit wait, and `scoter_queries()` tells of all."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import adbc_driver_manager as adbc
import pytest

from harness.flight_sql import rows
from harness.processes import eventually
from harness.users import log_in, write_users

ENDLESS = "SELECT sum(hash(a.i, b.i, c.i, d.i)) FROM t AS a, t AS b, t AS c, t AS d"


class Team:
    """Asks on a new connection each time, and waits until the server has the query."""

    def __init__(self, server, stack):
        self.server = server
        self.threads = stack.enter_context(ThreadPoolExecutor(300))
        self.admin = stack.enter_context(log_in(server.address, "ann"))
        stack.callback(self.cancel, "true")

    def ask(self, name, sql):
        with log_in(self.server.address, name) as client:
            return rows(client, sql)

    def start(self, name, label, sql=ENDLESS):
        answer = self.threads.submit(self.ask, name, f"/* {label} */ {sql}")
        assert eventually(lambda: label in self.states())
        return answer

    def states(self):
        listed = "SELECT split_part(sql, ' ', 2), state FROM scoter_queries() WHERE sql LIKE '/*%'"
        return dict(rows(self.admin, listed))

    def running(self):
        return sorted(label for label, state in self.states().items() if state == "running")

    def cancel(self, condition):
        listed = f"FROM scoter_queries() WHERE sql LIKE '/*%' AND {condition}"
        return rows(self.admin, f"SELECT scoter_cancel(id) {listed}")


@pytest.fixture
def team(serve, tmp_path):
    def start(*flags, init="", **limits):
        sources = {"writable_sources": ["shop"]} if init else {}
        users = {
            name: {"max_queries": limits.get(name, 99), **sources} for name in ("bob", "cy", "di")
        }
        path = write_users(tmp_path / "users.json", ann={"role": "admin"}, **users)
        return Team(serve("--users", path, *flags, init=init), stack)

    with ExitStack() as stack:
        yield start


def test_user_at_its_limit_waits_alone(team):
    own = team(bob=1)
    first, second, third = (
        own.start("bob", "b1"),
        own.start("bob", "b2"),
        own.start("bob", "b3", "SELECT 3"),
    )
    assert eventually(lambda: own.states() == {"b1": "running", "b2": "waiting", "b3": "waiting"})
    assert own.server.metrics()["scoter_server_waiting_queries"] == 2
    assert own.ask("cy", "SELECT count(*) FROM t") == [(6000,)]
    for label, answer in (("b2", second), ("b1", first)):
        listed = f"FROM scoter_queries() WHERE sql LIKE '/* {label}%'"
        assert own.ask("bob", f"SELECT scoter_cancel(id) {listed}") == [(True,)]
        assert "Interrupt" in str(answer.exception())
    assert third.result() == [(3,)]
    assert eventually(
        lambda: own.states() == {"b1": "cancelled", "b2": "cancelled", "b3": "finished"}
    )


def test_free_place_goes_to_the_user_who_has_had_least(team):
    own = team("--max-queries", 2)
    for label in ("b1", "b2", "b3", "b4", "c1", "c2", "d1"):
        own.start({"b": "bob", "c": "cy", "d": "di"}[label[0]], label)
    turns = [("b1", "c1"), ("b2", "d1"), ("c1", "b3"), ("d1", "c2"), ("b3", "b4")]
    running = {"b1", "b2"}
    for ended, begun in turns:
        own.cancel(f"sql LIKE '/* {ended}%'")
        running ^= {ended, begun}
        assert eventually(lambda now=running: set(own.running()) == now), ended


def test_higher_limit_holds_for_those_that_wait(team, tmp_path):
    own = team(bob=1)
    own.start("bob", "b1")
    waiting = own.start("bob", "b2", "SELECT 2")
    write_users(tmp_path / "users.json", ann={"role": "admin"}, bob={"max_queries": 2})
    own.server.reread()
    assert waiting.result(60) == [(2,)]


def test_statement_that_cannot_be_prepared_is_listed(team):
    own = team()
    for label, sql in (("b1", "FROM absent"), ("b2", "selec 1"), ("b3", "FROM '/etc/passwd.csv'")):
        assert own.start("bob", label, sql).exception()
    assert own.states() == dict.fromkeys(("b1", "b2", "b3"), "failed")
    assert own.server.metrics()["scoter_server_failed_queries_total"] == 3


def test_work_can_be_committed_and_cancelled_while_the_server_drains(serve):
    server = serve("--drain-seconds", 120)
    with log_in(server.address, "shared") as client, ExitStack() as stack:
        other = stack.enter_context(log_in(server.address, "shared"))
        running = stack.enter_context(ThreadPoolExecutor()).submit(rows, other, ENDLESS)
        assert eventually(lambda: server.metrics()["scoter_server_queries"] == 1)
        for sql in ("BEGIN", "CREATE TABLE made (i INT)"):
            rows(client, sql)
        server.process.terminate()
        assert eventually(lambda: server.logged("draining"))
        rows(client, "COMMIT")
        listed = "FROM scoter_queries() WHERE sql LIKE 'SELECT sum%'"
        assert rows(client, f"SELECT scoter_cancel(id) {listed}") == [(True,)]
        assert "Interrupt" in str(running.exception())
    assert server.process.wait(60) == 0


def test_stall_is_no_way_around_the_limit(team):
    own = team(bob=1)
    with log_in(own.server.address, "bob") as client, client.cursor() as cursor:
        cursor.execute("/* slow */ FROM range(20_000_000)")
        own.start("bob", "b1")
        assert eventually(lambda: own.states() == {"slow": "waiting", "b1": "running"})
        rest = own.threads.submit(lambda: cursor.fetch_arrow_table().num_rows)
        assert eventually(lambda: own.server.metrics()["scoter_server_waiting_queries"] == 1)
        own.cancel("sql LIKE '/* b1%'")
        assert rest.result() == 20_000_000
    assert eventually(lambda: own.states() == {"slow": "finished", "b1": "cancelled"})


def test_too_many_that_wait_are_refused(team):
    own = team(bob=1)
    own.start("bob", "b1")
    waiting = [own.threads.submit(own.ask, "bob", "SELECT 1") for _ in range(256)]
    assert eventually(lambda: own.server.metrics()["scoter_server_waiting_queries"] == 256, 90)
    with pytest.raises(adbc.Error, match="256 are waiting"):
        own.ask("bob", "SELECT 1")
    assert own.ask(
        "bob", "SELECT scoter_cancel(id) FROM scoter_queries() WHERE sql LIKE '/*%'"
    ) == [(True,)]
    assert all(answer.result() == [(1,)] for answer in waiting)


def test_figures_of_ended_queries(client):
    statements = [
        "FROM t",
        "CREATE TABLE u AS FROM t LIMIT 7",
        "SELECT error('no ' || i) FROM t WHERE i = 5",
    ]
    for sql in statements[:2]:
        rows(client, sql)
    with pytest.raises(adbc.Error):
        rows(client, statements[2])
    listed = """SELECT sql, user, state, rows, error, seconds > 0 AND started <= now(),
        cpu_seconds > 0, query IS NOT NULL
        FROM scoter_queries() WHERE state <> 'running' ORDER BY id"""
    assert eventually(lambda: len(rows(client, listed)) >= 3)
    assert rows(client, listed)[:3] == [
        (statements[0], "shared", "finished", 6000, None, True, True, True),
        (statements[1], "shared", "finished", 7, None, True, True, True),
        (statements[2], "shared", "failed", None, "Invalid Input Error: no 5", True, True, True),
    ]


def test_pivot_finds_its_columns_in_the_queue(team):
    own = team(bob=1)
    pivot = "PIVOT (SELECT hash(i) % 2 AS k FROM range(1e12::BIGINT) AS r(i)) ON k"
    for turn in range(10):  # the second may be cancelled just as it gets its place
        answers = [own.start("bob", f"{name}{turn}", pivot) for name in "ab"]
        assert own.running() == [f"a{turn}"]
        assert own.states()[f"b{turn}"] == "waiting"
        own.cancel("true")
        assert all("Interrupt" in str(answer.exception(60)) for answer in answers)


def test_transaction_that_others_wait_for_goes_on(team, servers):
    database = servers.create("postgres", "CREATE TABLE o (v int); INSERT INTO o VALUES (1)")
    own = team(bob=1, init=database.attach("shop"))
    with log_in(own.server.address, "bob", autocommit=False) as holder:
        rows(holder, "UPDATE shop.o SET v = 2")
        blocked = own.start("bob", "b1", "UPDATE shop.o SET v = 3")
        assert eventually(lambda: database.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
        assert own.threads.submit(rows, holder, "FROM shop.o").result(60) == [(2,)]
        holder.rollback()
    assert blocked.result(60) == [(1,)]


def test_no_text_breaks_the_list(client):
    with pytest.raises(adbc.Error):
        rows(client, "SELECT error(repeat('://', 2_000_000))")
    for gap in ("", " ", "  "):
        rows(client, f"SELECT {gap}'a://u:{'p' * 3000}@h ', '{'€' * 4000}'")
    longest = "SELECT max(strlen(sql)) <= 10003, max(strlen(error)) <= 2003 FROM scoter_queries()"
    assert rows(client, longest) == [(True, True)]
