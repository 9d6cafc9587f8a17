import threading

import duckdb
import pytest

import scoter
from harness import processes
from harness.answers import ask, difference
from harness.pair import explain

MIRROR = "SELECT i, if(i % 7 = 0, NULL, 's' || i % 7) AS s FROM range(18000) AS r(i)"
QUERIES = [
    "FROM t",
    "SELECT count(*) FROM t",
    "SELECT s FROM t WHERE i >= 2990 AND i < 6010",
    "SELECT i FROM t WHERE s IS NULL AND i <> 7",
    "SELECT i FROM t WHERE s IN ('s1', 's5') AND i % 11 = 0",
    "SELECT i FROM t WHERE s = 's2' OR i = 3",
    "SELECT i FROM t WHERE s COLLATE nocase = 'S3' AND s LIKE 's%'",
    "FROM t WHERE i < 0",
    "FROM t WHERE i % 1000 = 1 LIMIT 4 OFFSET 5",
    "FROM t LIMIT 2 OFFSET 3100",
    "FROM t ORDER BY i DESC LIMIT 3",
    "SELECT s, sum(i) FROM t GROUP BY s ORDER BY s",
    "SELECT count(*) FROM t AS a JOIN t AS b ON a.i = b.i * 2 WHERE b.s = 's1'",
    "FROM t SEMI JOIN (VALUES (5), (9000)) AS v(i) USING (i) ORDER BY i",
    "(SELECT max(i) FROM t WHERE i < 5) UNION ALL (SELECT max(i) FROM t WHERE i < 9)",
]


def asked(connection, clauses, location="n"):
    sql = f"SELECT asked FROM numbers('{location}') {clauses}"
    (only,) = {text for (text,) in connection.execute(sql).fetchall()}
    return only


def test_same_rows_in_the_same_order_as_duckdb(head):
    head.execute("CREATE VIEW t AS SELECT i, s FROM numbers('n')")
    with processes.plain() as plain:
        plain.execute(f"CREATE VIEW t AS {MIRROR}")
        for sql in QUERIES:
            assert difference(ask(plain, sql), ask(head, sql), ordered=True) is None, sql


def test_reader_gets_columns_filters_and_limit(head):
    assert asked(head, "") == "1 columns"
    assert asked(head, "LIMIT 3 OFFSET 2") == "1 columns, limit 5"
    assert asked(head, "WHERE i > 5 LIMIT 3") == "2 columns, 0 GREATERTHAN 5, limit 3"
    assert asked(head, "WHERE i % 2 = 0 LIMIT 3") == "2 columns"
    assert asked(head, "WHERE s IN ('s1', 's4')") == "2 columns, 1 IN s1 s4"


def test_filter_that_the_reader_applies_is_not_applied_again(head):
    sql = "SELECT count(*) FROM numbers('n', lies := true) WHERE s = 's1'"
    assert head.execute(sql).fetchall() == [(18000,)]


def test_workers_read_the_splits_that_are_left(spread):
    sql = "SELECT count(*) FROM numbers('n', splits := 60) WHERE i < 9000"
    assert "3 splits of numbers where i<9000" in explain(spread, sql)
    spread.execute(sql)
    scanned = "SELECT rows_scanned FROM scoter_tasks() WHERE worker <> 'head' AND error IS NULL"
    assert spread.execute(scanned).fetchall() == [(3000,)] * 3


def test_dataset_without_splits(head):
    assert head.execute("SELECT count(*) FROM numbers('n', splits := 0)").fetchall() == [(0,)]


def test_secret_goes_by_scope_and_stays_out_of_sight(head):
    head.execute("CREATE SECRET (TYPE numbers, KEY 'hunter2', SCOPE 'mine')")
    assert asked(head, "", "mine/a") == "1 columns, key of 7"
    assert asked(head, "", "other") == "1 columns"
    shown = [
        head.execute(sql).fetchall()
        for sql in (
            "FROM duckdb_secrets()",
            "EXPLAIN SELECT i FROM numbers('mine')",
            "EXPLAIN (FORMAT json) SELECT i FROM numbers('mine')",
            "EXPLAIN ANALYZE SELECT i FROM numbers('mine')",
        )
    ]
    assert "hunter2" not in str(shown)


def test_secret_that_is_not_shared_keeps_the_scan_on_the_head(spread):
    spread.execute("CREATE SECRET (TYPE numbers, KEY 'abc'); SET scoter_share_secrets = false")
    assert asked(spread, "") == "1 columns, key of 3"
    assert spread.execute("FROM scoter_tasks()").fetchall() == []


def test_waiting_reader_is_cancelled(head):
    timer = threading.Timer(0.3, head.interrupt)
    timer.start()
    with pytest.raises(duckdb.InterruptException):
        head.execute("SELECT count(*) FROM numbers('n', seconds := 1000)")
    timer.join()
    assert processes.eventually(lambda: not processes.load(head))


def test_memory_counts_against_the_limit(head):
    with pytest.raises(duckdb.OutOfMemoryException):
        head.execute("SELECT count(*) FROM numbers('n', memory := 1000000000000000)")
    sql = "SELECT count(*) FROM numbers('n', memory := 1000000)"
    assert head.execute(sql).fetchall() == [(18000,)]


def test_worker_keeps_to_its_folders(tmp_path):
    with (
        processes.worker("--plugin", processes.plugin(), "--allow", tmp_path) as worker,
        scoter.connect([worker.address], plugins=processes.plugin()) as head,
    ):
        assert head.execute(f"SELECT count(*) FROM numbers('{tmp_path}/a')").fetchall() == [
            (18000,)
        ]
        with pytest.raises(duckdb.PermissionException, match=worker.address):
            head.execute("SELECT count(*) FROM numbers('/elsewhere')")


@pytest.mark.parametrize(("call", "cause"), [("NULL", "can't be NULL"), ("'n', no := 1", "no")])
def test_bad_calls(head, call, cause):
    with pytest.raises(duckdb.BinderException, match=cause):
        head.execute(f"FROM numbers({call})")


def test_frames():
    with scoter.Session(3, plugins=processes.plugin()) as session:
        frame = session.sql("FROM numbers('n')").filter("i >= 9000").select("i")
        assert frame.num_partitions() == 3
        assert frame.persist().to_arrow()[0].to_pylist() == list(range(9000, 18000))


def test_frame_notices_other_columns(tmp_path):
    with scoter.Session(plugins=processes.plugin()) as session:
        frame = session.sql(f"SELECT i FROM numbers('{tmp_path}/n')")
        (tmp_path / "n.first").write_text("other")
        with pytest.raises(duckdb.InvalidInputException, match="it now has other, s, asked"):
            frame.to_arrow()


def test_table_class_of_a_plugin(spread):
    spread.execute("SET scoter_stage_tasks = 3")
    assert spread.execute("SELECT i FROM numbers('tasks')").fetchall() == [(0,), (1,), (2,)]
