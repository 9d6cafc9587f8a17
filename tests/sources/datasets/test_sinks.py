import duckdb
import pytest


def copy(connection, query, path, options=""):
    return connection.execute(f"COPY ({query}) TO '{path}' (FORMAT lines {options})").fetchall()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FROM numbers('n')", range(18000)),
        ("FROM numbers('n') ORDER BY i DESC", range(17999, -1, -1)),
        (
            "FROM numbers('n') UNION ALL FROM numbers('m', splits := 1)",
            [*range(18000), *range(3000)],
        ),
        ("FROM numbers('n') WHERE i % 2 = 2", []),
        ("FROM range(3)", range(3)),
    ],
)
def test_rows_arrive_in_order(head, tmp_path, query, expected):
    assert copy(head, query, tmp_path / "out") == [(len(expected),)]
    assert (tmp_path / "out").read_text().split() == list(map(str, expected))
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_limit_that_ends_the_rows_at_any_step(head, tmp_path):
    head.execute("SET threads = 1")
    for rows in range(100_000, 108_000, 2000):
        query = f"FROM range(1000000) LIMIT {rows}"
        assert copy(head, query, tmp_path / "out", ", OVERWRITE") == [(rows,)]


@pytest.mark.parametrize("option", ["", ", WRITE_EMPTY_FILE false", ", PER_THREAD_OUTPUT"])
def test_export_is_refused(head, tmp_path, option):
    head.execute("CREATE TABLE t AS SELECT 1")
    with pytest.raises(duckdb.NotImplementedException, match="a COPY of one query"):
        head.execute(f"EXPORT DATABASE '{tmp_path}/out' (FORMAT lines {option})")


def test_workers_write_and_the_head_gets_only_fragments(spread, tmp_path):
    copy(spread, "FROM numbers('n')", tmp_path / "out")
    sql = "SELECT rows_in FROM scoter_tasks() WHERE worker = 'head'"
    assert spread.execute(sql).fetchall() == [(3,)]


@pytest.mark.parametrize("shares", [True, False])
def test_options_and_secret_reach_the_writers(head, tmp_path, shares):
    head.execute(f"CREATE SECRET (TYPE lines, KEY 'k'); SET scoter_share_secrets = {shares}")
    copy(head, "FROM numbers('n')", tmp_path / "out", ", PREFIX 'p'")
    assert (tmp_path / "out").read_text().split() == [f"pk{i}" for i in range(18000)]


def test_failed_write_changes_nothing(head, tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(duckdb.IOException, match="there already"):
        copy(head, "FROM numbers('n')", tmp_path / "out")
    failing = "SELECT if(i < 17000, i, error('late')) FROM numbers('n')"
    with pytest.raises(duckdb.InvalidInputException, match="late"):
        copy(head, failing, tmp_path / "out", ", OVERWRITE")
    assert (tmp_path / "out").read_text() == "old"


def test_explain_writes_nothing_and_each_execution_writes(head, tmp_path):
    statement = f"COPY (FROM numbers('n')) TO '{tmp_path}/out' (FORMAT lines, OVERWRITE)"
    head.execute(f"EXPLAIN {statement}; PREPARE p AS {statement}")
    assert not list(tmp_path.iterdir())
    for _ in range(2):
        assert head.execute("EXECUTE p").fetchall() == [(18000,)]
        (tmp_path / "out").unlink()


@pytest.mark.parametrize("option", ["PARTITION_BY s", "RETURN_FILES", "COLOUR 1"])
def test_other_options_are_refused(head, tmp_path, option):
    with pytest.raises(duckdb.BinderException, match=f"(?i){option.split()[0]}"):
        copy(head, "FROM numbers('n')", tmp_path / "out", f", {option}")
