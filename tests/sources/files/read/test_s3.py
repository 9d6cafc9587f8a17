"""Reading and writing a real S3 server, with the head's secrets or the workers' own."""

import os
import re
import threading
from collections import Counter
from contextlib import suppress

import duckdb
import pytest

import scoter
from harness import processes
from harness.pair import explain, tasks
from harness.processes import configure
from harness.store import proxy

ROWS = "SELECT i, ['a b', 'é/=?', NULL][i % 3 + 1] AS p FROM range(3000) AS r(i)"


@pytest.fixture
def relay(store):
    with proxy(store) as started:
        yield started


@pytest.fixture
def bucket(pair, store, relay):
    """The head goes through the proxy, and plain DuckDB doesn't."""
    pair.table("t", ROWS, 6)
    pair.plain.execute(store.create_secret())
    pair.head.execute(store.create_secret(endpoint=relay.endpoint))
    url = store.new_bucket()
    for n in range(6):
        pair.plain.execute(f"COPY (FROM t WHERE i % 6 = {n}) TO '{url}/in/{n}.parquet'")
    return url


def write(pair, url, query="FROM t", options=""):
    pair.head.execute(f"COPY ({query}) TO '{url}' (FORMAT parquet, PARTITION_BY p {options})")


def written(pair, url):
    return pair.plain.execute(f"SELECT count(*), sum(i) FROM '{url}/**/*.parquet'").fetchone()


@pytest.mark.parametrize("extension", ["parquet", "csv", "json"])
def test_round_trip(pair, store, bucket, extension):
    layout = "PER_THREAD_OUTPUT" if extension == "json" else "PARTITION_BY p"
    pair.head.execute(f"COPY t TO '{bucket}/out' (FORMAT {extension}, {layout})")
    assert set(tasks(pair.head).values()) == {3}
    assert all(key.endswith(extension) for key in store.keys(f"{bucket}/out"))
    found = pair.same(f"SELECT i, p FROM '{bucket}/out/**/*.{extension}' ORDER BY i", ordered=True)
    assert tasks(pair.head)[1] == 3
    assert found == pair.plain.execute("FROM t").fetchall()


def test_commit_moves_no_bytes(pair, relay, bucket):
    write(pair, f"{bucket}/out")
    uploads = [r for r in relay.requests if r.method == "PUT" and r.sent > 0]
    uploads = [r for r in uploads if not r.path.endswith("/record")]
    assert len(uploads) == 9
    assert all(".scoter-staging/" in request.path for request in uploads)
    assert sum(request.copies for request in relay.requests) == 9
    assert not any(
        r.path.endswith(("staged", "parquet")) for r in relay.requests if r.method == "GET"
    )


def test_large_file_is_copied_in_parts(pair, relay, bucket):
    pair.head.execute("SET s3_uploader_max_filesize = '50GB'; SET scoter_stage_tasks = 1")
    large = "SELECT i * 250 + j AS i, hash(i, j) AS h, 0 AS p FROM t, range(250) AS r(j)"
    write(pair, f"{bucket}/out", large, ", COMPRESSION uncompressed")
    assert sum(r.copies and "partNumber" in r.path for r in relay.requests) == 3
    assert written(pair, f"{bucket}/out") == (750_000, sum(range(750_000)))


def test_modes_and_failures_keep_the_data_whole(pair, store, relay, bucket):
    out, whole = f"{bucket}/out", (3000, sum(range(3000)))
    write(pair, out)
    keys = store.keys(out)
    with pytest.raises(duckdb.IOException, match="is not empty"):
        write(pair, out)
    with pytest.raises(duckdb.InvalidInputException, match="bad row"):
        write(pair, out, "SELECT if(i = 2999, error('bad row'), i) AS i, p FROM t", ", OVERWRITE")
    assert processes.eventually(lambda: store.keys(out) == keys)
    relay.spoil = lambda r: 403 if r.copies and "new/data_0_piece2" in r.path else None
    with pytest.raises(duckdb.IOException, match=r"didn't take a PUT .* HTTP 403"):
        write(pair, out, "SELECT -i AS i, if(i % 2, p, 'new') AS p FROM t", ", OVERWRITE")
    assert (store.keys(out), written(pair, out)) == (keys, whole)
    configure(pair.head, stage_tasks=2)
    write(pair, out, options=", OVERWRITE_OR_IGNORE")
    assert (len(store.keys(out)), written(pair, out)) == (6, whole)
    write(pair, out, options=", APPEND")
    assert written(pair, out)[0] == 6000
    write(pair, out, "FROM t WHERE i = 7", ", OVERWRITE")
    assert (len(store.keys(out)), written(pair, out)) == (1, (1, 7))


def test_commit_outlasts_throttling(pair, relay, bucket):
    write(pair, f"{bucket}/out")
    pair.head.execute("SET http_retry_wait_ms = 1")
    refusals = Counter()

    def throttle(request):
        if not request.path.endswith(".staged") and refusals[request.method] < 5:
            refusals[request.method] += 1
            return 503
        return None

    relay.spoil = lambda request: throttle(request) if "probe" not in request.path else None
    write(pair, f"{bucket}/out", "FROM t WHERE i < 4", ", OVERWRITE")
    assert (refusals["GET"], refusals["PUT"], written(pair, f"{bucket}/out")) == (5, 5, (4, 6))


@pytest.mark.parametrize("name", ["R&D <1>", "a+b %41 é", "x[1]"])
@pytest.mark.parametrize("compatible", [False, True])
def test_any_folder_name_leaves_nothing_behind(pair, store, bucket, name, compatible):
    pair.head.execute(f"SET s3_url_compatibility_mode = {compatible}")
    write(pair, f"{bucket}/o/{name}")
    write(pair, f"{bucket}/o/{name}", "FROM t WHERE i = 0", ", OVERWRITE")
    assert store.keys(f"{bucket}/o") == [f"{name}/p=a%20b/data_0.parquet"]


def test_keys_that_may_not_delete_leave_nothing_behind(pair, store, relay, bucket):
    relay.spoil = lambda r: 403 if r.method == "DELETE" or "?delete" in r.path else None
    out = f"{bucket}/out"
    write(pair, out)
    keys = store.keys(out)
    assert (len(keys), written(pair, out)[0]) == (3, 3000)
    with pytest.raises(duckdb.InvalidInputException, match="bad row"):
        write(pair, out, "SELECT if(i = 2999, error('bad row'), i) AS i, p FROM t", ", APPEND")
    with pytest.raises(duckdb.IOException, match="s3:DeleteObject"):
        write(pair, out, "FROM t WHERE i = 7", ", OVERWRITE")
    assert (store.keys(out), written(pair, out)[0]) == (keys, 3000)


def test_commit_takes_the_http_options_of_a_secret(pair, store, relay, bucket):
    more = ", EXTRA_HTTP_HEADERS MAP {'X-Team': 'data'}"
    pair.head.execute(store.create_secret(endpoint=relay.endpoint, more=more))
    write(pair, f"{bucket}/out")
    assert {request.headers.get("X-Team") for request in relay.requests} == {"data"}


def test_secret_serves_one_query_and_shows_nowhere(pair, store, bucket):
    sql = f"SELECT sum(i) FROM '{bucket}/in/*.parquet'"
    pair.same(sql)
    assert store.secret not in explain(pair.head, sql)
    # Were the workers to keep it, they would use it now.
    pair.head.execute(f"SET scoter_share_secrets = false; SET s3_endpoint = '{store.endpoint}'")
    pair.head.execute("SET s3_url_style = 'path'; SET s3_use_ssl = false")
    pair.plain.execute(f"COPY t TO '{bucket}/in/0.parquet'")
    with pytest.raises(duckdb.HTTPException, match="403") as refusal:
        pair.head.execute(sql).fetchall()
    assert store.secret not in str(refusal.value)


def test_settings_serve_in_place_of_a_secret(pair, store, bucket):
    pair.head.execute(f"""DROP SECRET store; SET s3_endpoint = '{store.endpoint}';
        SET s3_access_key_id = '{store.key}'; SET s3_secret_access_key = '{store.secret}';
        SET s3_url_style = 'path'; SET s3_use_ssl = false""")
    pair.same(f"FROM read_parquet(['{bucket}/in/1.parquet', '{bucket}/in/4.parquet'])")
    write(pair, f"{bucket}/out")
    assert written(pair, f"{bucket}/out")[0] == 3000


def test_workers_may_use_their_own_identity(pair, store, bucket):
    own = {"AWS_ACCESS_KEY_ID": store.key, "AWS_SECRET_ACCESS_KEY": store.secret}
    own |= {"DUCKDB_S3_ENDPOINT": store.endpoint, "DUCKDB_S3_USE_SSL": "false"}
    with processes.worker(env=os.environ | own) as worker:
        configure(pair.head, workers=worker.address, share_secrets=False)
        pair.head.execute("SET s3_url_style = 'path'")
        pair.same(f"SELECT sum(i) FROM '{bucket}/in/*.parquet'")


def test_each_attempt_gets_the_secret_as_it_is_then(pair, store, relay, bucket, cluster):
    configure(pair.head, workers=cluster[0].address, stage_tasks=6)
    with proxy(store) as renewed, pair.head.cursor() as other:

        def renew(request):
            if request.path.endswith("/2.parquet") and not renewed.requests:
                other.execute(store.create_secret(endpoint=renewed.endpoint))

        relay.spoil = renew
        pair.same(f"SELECT sum(i) FROM '{bucket}/in/*.parquet'")
    assert any(request.path.endswith("/5.parquet") for request in renewed.requests)


def test_object_that_changes_under_a_query(pair, relay, bucket):
    def rewrite(request):
        if request.path.endswith("/5.parquet"):
            relay.spoil = lambda _: None
            pair.plain.execute(f"COPY t TO '{bucket}/in/5.parquet'")

    relay.spoil = rewrite
    with pytest.raises(duckdb.Error, match=r"5\.parquet.*changed"):
        pair.head.execute(f"SELECT sum(i) FROM '{bucket}/in/*.parquet'").fetchall()


def test_frame_lists_once_and_only_when_asked(store, relay, bucket, cluster):
    session = scoter.Session([worker.address for worker in cluster])
    session.execute(
        f"{store.create_secret(endpoint=relay.endpoint)}; SET scoter_min_task_bytes = 0"
    )
    frame = session.read_parquet(f"{bucket}/in/*.parquet").filter("i >= 0").repartition(4, by="p")
    assert relay.requests == []
    assert (frame.num_partitions(), frame.to_arrow().num_rows) == (4, 3000)
    assert frame.write_json(f"{bucket}/out", partition_by="p") == 3000
    assert sum("prefix=in" in request.path for request in relay.requests) == 2  # and its check
    assert session.read_json(f"{bucket}/out").to_arrow().num_rows == 3000


@pytest.mark.parametrize("extension", ["parquet", "csv", "json"])
@pytest.mark.parametrize("disabled", ["", "prefetch"])
def test_small_files_are_opened_together(pair, relay, bucket, cluster, extension, disabled):
    for n in range(12):
        pair.plain.execute(f"COPY (FROM t WHERE i % 12 = {n}) TO '{bucket}/all/{n:02}.{extension}'")
    configure(pair.head, workers=cluster[0].address, disabled_features=disabled)
    columns = ", columns = {i: 'BIGINT', p: 'VARCHAR'}"  # so that the head opens none of them
    given = {
        "parquet": "",
        "csv": f"{columns}, auto_detect = false, header = true",
        "json": columns,
    }
    sql = f"FROM read_{extension}('{bucket}/all/*', filename = true{given[extension]})"
    gate, met = threading.Barrier(2), []

    def meet(request):
        """Holds the requests for two files until both are there."""
        if re.search(r"/0[34]\.", request.path):
            with suppress(threading.BrokenBarrierError):
                gate.wait(10 if not disabled else 0.3)
                met.append(True)
                gate.abort()

    relay.spoil = meet
    assert len(pair.same(sql, ordered=True)) == 3000
    assert bool(met) == (not disabled)


def test_file_opened_ahead_fails_only_if_it_is_read(pair, bucket, cluster):
    pair.plain.execute(f"COPY t TO '{bucket}/in/1.parquet' (FORMAT csv)")
    configure(pair.head, workers=cluster[0].address)
    sql = f"SELECT i FROM '{bucket}/in/*.parquet'"
    pair.plain.execute("SET threads = 1")  # a second one would open that file too
    pair.execute("SET preserve_insertion_order = false")  # and so would a limit that keeps order
    pair.same(f"{sql} LIMIT 3", ordered=True)
    assert "1.parquet" in str(pair.same_error(sql)[1])
