"""A persisted frame is computed once, stays on the workers, and outlives the loss of one."""

import re
import shutil
import signal
import threading
from contextlib import ExitStack

import duckdb
import pytest

import scoter
from harness import processes
from harness.processes import eventually

ROWS = 400_000  # so that no partition is small enough to ride to the head
SUMMARY = "count(*)", "sum(hash(i, k, s))::TEXT"
SUMMARY_OF = f"SELECT {', '.join(SUMMARY)} FROM "


def rows(frame):
    return [tuple(row.values()) for row in frame.to_arrow().to_pylist()]


def one(session, sql):
    return session.execute(sql)[0][0].as_py()


def page_bytes(session):
    return one(session, "SELECT sum(page_bytes)::BIGINT FROM scoter_workers()")


def opened(workers):
    session = scoter.Session([worker.address for worker in workers])
    session.execute("SET scoter_min_task_bytes = 1; SET scoter_stage_tasks = 6")
    return session


@pytest.fixture
def files(pair):
    pair.table("t", f"SELECT i, i * 7 % 50021 AS k, md5(i::TEXT) AS s FROM range({ROWS}) r(i)", 6)
    return pair.folder / "t"


@pytest.fixture
def expected(pair, files):
    return lambda sql=SUMMARY_OF + "t": pair.plain.execute(sql).fetchall()


@pytest.fixture
def own(cluster):
    with opened(cluster) as session:
        yield session


@pytest.fixture
def mortal(cluster):
    """A session, and the one of its workers that a test may end."""
    with processes.worker("--threads", 1) as victim, opened([victim, *cluster[:2]]) as session:
        yield session, victim.process


def test_later_frames_and_views_read_no_file(own, files, expected):
    frame = own.read_parquet(files)
    assert frame.persist() is frame
    frame.create_view("kept")
    summary, by_key = expected(), expected("SELECT k, min(s) FROM t GROUP BY k ORDER BY k")
    shutil.rmtree(files)
    assert rows(frame.aggregate(SUMMARY)) == summary
    assert rows(own.sql("SELECT k, min(s) FROM kept GROUP BY k ORDER BY k")) == by_key
    assert one(own, "SELECT max(rows_in) FROM scoter_tasks() WHERE worker = 'head'") < ROWS / 4
    assert frame.to_arrow()["i"].to_pylist() == list(range(ROWS))


@pytest.mark.parametrize(
    "sql",
    [
        "FROM t ORDER BY s",
        "FROM t WHERE i < 50 ORDER BY s DESC",
        "FROM t ORDER BY s LIMIT 70000 OFFSET 3",
        "FROM t LIMIT 100000",
        "SELECT k, count(*), [min(s), NULL] AS a, max(i) AS a FROM t GROUP BY k ORDER BY k",
        "SELECT median(i), count(*) FROM t",
        "FROM t WHERE hash(i) = 0",
        "SELECT i, sum(k) OVER (ORDER BY i)::BIGINT AS so_far FROM t ORDER BY i",
        "FROM t POSITIONAL JOIN range(9)",
        "FROM range(5000)",
    ],
)
@pytest.mark.parametrize("workers", ["listed", "in-process:2", ""])
def test_any_frame_keeps_its_rows_and_their_order(own, pair, files, sql, workers):
    if workers != "listed":
        own.execute(f"SET scoter_workers = '{workers}'")
    own.read_parquet(files).create_view("t")
    wanted = pair.plain.execute(sql).to_arrow_table()
    frame = own.sql(sql).persist()
    shutil.rmtree(files)
    found = frame.to_arrow()
    assert frame.columns == wanted.column_names
    assert found.columns == wanted.columns


@pytest.mark.parametrize(
    "setting",
    ["SET scoter_workers = ''", "SET scoter_workers = 'in-process:2'", "PRAGMA disable_optimizer"],
)
def test_view_is_read_without_its_workers(own, files, expected, setting):
    own.read_parquet(files).persist().create_view("kept")
    wanted = expected("SELECT s, i FROM t WHERE k < 900")
    shutil.rmtree(files)
    own.execute(setting)
    assert rows(own.sql("SELECT s, i FROM kept WHERE k < 900")) == wanted


def test_volatile_values_and_the_heads_tables_are_taken_once(own, files):
    own.read_parquet(files).create_view("t")
    own.execute("CREATE TABLE wanted AS FROM range(30000) r(k)")
    frame = own.sql("SELECT i, random() AS r FROM t JOIN wanted USING (k)").persist()
    first = rows(frame.aggregate("sum(hash(i, r))::TEXT", "count(*)"))
    own.execute("DELETE FROM wanted")
    assert rows(frame.aggregate("sum(hash(i, r))::TEXT", "count(*)")) == first
    frame.unpersist()
    assert rows(frame) == []


@pytest.mark.parametrize(("left", "right"), [(6, 6), (12, 3), (7, 5), (2, 64)])
@pytest.mark.parametrize("key", ["k", "s"])
def test_hash_keys_hold_for_any_count_of_tasks(own, files, expected, left, right, key):
    t = own.read_parquet(files)
    a = t.repartition(left, by=key).persist()
    b = t.filter("i % 8 = 0").select(key, "i AS j").repartition(right, by=key).persist()
    joined = a.join(b, on=key).group_by(key).aggregate("sum(i + j) AS n")
    assert (a.num_partitions(), b.num_partitions()) == (left, right)
    assert not re.search("Shuffle|Broadcast", joined.explain())
    assert rows(joined.aggregate("count(*)", "sum(hash(n))::TEXT")) == expected(
        f"""SELECT count(*), sum(hash(n))::TEXT FROM (SELECT sum(a.i + b.i) AS n
        FROM t AS a JOIN t AS b USING ({key}) WHERE b.i % 8 = 0 GROUP BY {key})"""
    )


def test_other_side_of_a_join_comes_to_the_groups(own, files, expected):
    own.execute("SET scoter_broadcast_bytes = 0")
    t = own.read_parquet(files)
    groups = t.group_by("k").aggregate("count(*) AS n").persist()
    joined = t.join(groups, on="k").aggregate("sum(hash(i, n))::TEXT")
    assert "persisted frame of 6 partitions on k" in joined.explain()
    assert rows(joined) == expected(
        "SELECT sum(hash(i, n))::TEXT FROM (SELECT i, count(*) OVER (PARTITION BY k) AS n FROM t)"
    )


def test_write_has_a_file_for_each_partition(own, files, tmp_path):
    frame = own.read_parquet(files).repartition(5).persist().filter("k > 1").persist()
    frame.write_parquet(tmp_path / "out")
    assert len(list(tmp_path.glob("out/*.parquet"))) == 5


@pytest.mark.parametrize("end", ["unpersist", "close", "drop"])
def test_pages_are_freed(own, cluster, files, expected, end):
    with opened(cluster) as session:
        frame = session.read_parquet(files).persist()
        later = frame.aggregate(SUMMARY)
        assert rows(later) == expected()
        assert page_bytes(own) > ROWS * 32
        if end == "drop":
            del frame, later
        else:
            {"unpersist": frame.unpersist, "close": session.close}[end]()
            assert rows(later) == expected()
        assert eventually(lambda: page_bytes(own) == 0)


def test_frames_take_no_place_among_a_workers_queries_and_spill(files, expected):
    with processes.workers(2, "--max-queries", 3, "--memory-limit", "100MB") as small:
        session = opened(small)
        frames = [session.read_parquet(files).persist() for _ in range(14)]
        assert one(session, "SELECT min(spill_bytes) FROM scoter_workers()") > 0
        assert rows(frames[0].aggregate(SUMMARY)) == expected()


def test_error_leaves_nothing(own, files):
    frame = own.read_parquet(files).select("s", f"if(i = {ROWS - 1}, error('the last row'), i)")
    with pytest.raises(duckdb.InvalidInputException, match="the last row"):
        frame.persist()
    assert eventually(lambda: page_bytes(own) == 0)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
@pytest.mark.parametrize("reader", ["workers", "head"])
def test_lost_partitions_are_made_again(mortal, pair, files, expected, fate, reader):
    session, victim = mortal
    session.execute("SET scoter_heartbeat_seconds = 2; CREATE TABLE own AS FROM range(60000) r(k)")
    session.read_parquet(files).create_view("t")
    session.sql("SELECT t.* FROM t JOIN own USING (k) ORDER BY s").persist().create_view("kept")
    session.execute("DROP TABLE own")
    victim.send_signal(fate)
    if reader == "head":
        session.execute("SET scoter_workers = ''")
    found = session.sql("SELECT i FROM kept").to_arrow()
    assert found == pair.plain.execute("SELECT i FROM t ORDER BY s").to_arrow_table()
    assert rows(session.sql(SUMMARY_OF + "kept")) == expected()


@pytest.mark.parametrize("seconds", [0, 0.1, 0.3, 0.9])
def test_rounds_outlive_a_loss_although_earlier_ones_are_freed(mortal, files, expected, seconds):
    session, victim = mortal
    frame = session.read_parquet(files).persist()
    strike = threading.Timer(seconds, victim.kill)
    strike.start()
    for _ in range(5):
        earlier = frame
        frame = frame.with_columns(k="k + 1").repartition(6, by="k").persist()
        earlier.unpersist()
    strike.join()
    assert rows(frame.with_columns(k="k - 5").aggregate(SUMMARY)) == expected()
    assert eventually(lambda: ROWS * 32 < page_bytes(session) < ROWS * 90)


def test_chain_of_more_rounds_than_a_worker_takes_queries(files, expected):
    with processes.workers(2, "--max-queries", 4) as few, opened(few) as session:
        frame = session.read_parquet(files).persist()
        for _ in range(8):
            earlier, frame = frame, frame.with_columns(k="k + 1").persist()
            earlier.unpersist()
        few[0].process.kill()
        assert rows(frame.with_columns(k="k - 8").aggregate(SUMMARY)) == expected()


@pytest.mark.parametrize("attempt", range(3))
def test_limit_leaves_no_task_and_no_other_pages(mortal, files, expected, attempt):
    session, victim = mortal
    t = session.read_parquet(files)
    session.execute("SET scoter_stage_tasks = 30")
    few = session.read_parquet(files).join(t.select("i"), on="i").limit(10).persist()
    assert eventually(lambda: page_bytes(session) == 0)
    first = t.repartition(20 + attempt).persist().limit(60_000).persist()
    victim.kill()
    assert len(rows(few)) == 10
    assert eventually(lambda: one(session, "SELECT sum(queries)::INT FROM scoter_workers()") == 0)
    first.unpersist()
    assert rows(t.aggregate(SUMMARY)) == expected()


@pytest.mark.parametrize("workers", ["listed", ""])
def test_sorted_frame_stays_sorted_without_insertion_order(own, pair, files, workers):
    own.execute("SET preserve_insertion_order = false")
    if workers != "listed":
        own.execute("SET scoter_workers = ''")
    frame = own.read_parquet(files).sort("s").select("i").persist()
    wanted = pair.plain.execute("SELECT i FROM t ORDER BY s").to_arrow_table()
    assert frame.to_arrow() == wanted
    assert frame.limit(150_000).to_arrow() == wanted[:150_000]


def test_plan_from_before_is_not_run(own, files):
    own.execute("SET scoter_min_task_bytes = '2MB'")
    small = own.sql(f"SELECT i, random() AS r FROM '{files}/00000000.parquet'")
    joined = own.read_parquet(files).join(small, on="i").aggregate("max(r)")
    joined.num_partitions()
    assert rows(small.persist().aggregate("max(r)")) == rows(joined)


def test_all_workers_may_be_replaced(files, expected):
    with ExitStack() as stack:
        first = stack.enter_context(processes.worker())
        session = stack.enter_context(opened([first]))
        frame = session.read_parquet(files).persist().aggregate(SUMMARY)
        first.process.kill()
        first.process.wait()
        with pytest.raises(duckdb.IOException):
            rows(frame)
        stack.enter_context(processes.worker(listen=first.address))
        assert rows(frame) == expected()


def test_rows_that_would_differ_give_an_error(mortal, files):
    session, victim = mortal
    frame = session.read_parquet(files).with_columns(r="random()").persist()
    victim.kill()
    with pytest.raises(duckdb.IOException, match=r"persisted DataFrame.*differently.*unpersist"):
        rows(frame.aggregate("max(r)"))
    frame.unpersist()
    assert rows(frame.persist().aggregate("count(r)")) == [(ROWS,)]


def test_missing_files_give_an_error_until_they_are_back(mortal, files, expected):
    session, victim = mortal
    frame = session.read_parquet(files).persist().aggregate(SUMMARY)
    moved = files.rename(files.with_name("moved"))
    victim.kill()
    with pytest.raises(duckdb.Error, match=r"couldn't be made again.*\.parquet"):
        rows(frame)
    moved.rename(files)
    assert rows(frame) == expected()


def test_chain_may_be_longer_than_any_plan():
    session = scoter.Session()
    frames = [session.sql("SELECT 0 AS n")]
    for _ in range(30):
        twice = frames[-1].union(frames[-1])
        frames.append(twice.aggregate("max(n) + 1 AS n").persist())
    assert rows(frames[-1]) == [(30,)]
    for frame in frames:
        frame.unpersist()
    with pytest.raises(duckdb.InvalidInputException, match=r"at most 200000 operators.*persist"):
        rows(frames[-1])


def test_chain_has_a_limit():
    frame = scoter.Session().sql("SELECT 0 AS n")
    with pytest.raises(duckdb.InvalidInputException, match="at most 10000 steps"):  # noqa: PT012
        for _ in range(1000):
            frame = frame.select("n + 1 AS n").persist()
    assert rows(frame)[0][0] > 900
