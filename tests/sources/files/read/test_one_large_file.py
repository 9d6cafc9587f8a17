"""Tasks share one file of CSV or of JSON lines, and give DuckDB's rows, order and errors."""

import gzip
import json
from contextlib import closing
from random import Random

import pytest

from harness import processes
from harness.answers import ask, difference
from harness.pair import Pair, explain, tasks
from harness.processes import configure

# Each looks like the end of a field or of a record, or like a row of its own.
TEXTS = [
    "plain",
    "",
    "a,b",
    'say "so"',
    "two\nlines",
    "\n7,8,9\n",
    '"',
    '","',
    '"\n"',
    "é",
    "x\r\ny",
]
DIALECTS = {
    "usual": ({}, ""),
    "CRLF": ({"end": "\r\n"}, ""),
    "semicolons": ({"separator": ";"}, ""),
    "long separator": ({"separator": "||"}, ", delim = '||'"),
    "backslashes": ({"escape": "\\"}, ", escape = '\\', quote = '\"'"),
    "single quotes": ({"quote": "'", "escape": "'"}, ", quote = '''', escape = ''''"),
    "title": ({"before": "Report\nof May\n"}, ", skip = 2"),
    "byte-order mark": ({"before": "\ufeff"}, ""),
    "empty rows": ({"between": "\n\n"}, ""),
    "comments": ({"between": '# one " quote\n'}, ", comment = '#'"),
    "bad rows": ({"between": "broken\n1,2,3,4\n"}, ", ignore_errors = true, quote = '\"'"),
    "Latin-1": ({"encoding": "latin-1"}, ", encoding = 'latin-1'"),
    "not strict": ({}, ", strict_mode = false"),
}


def write_csv(path, rows=600, separator=",", quote='"', escape='"', end="\n", **more):
    random = Random(rows)
    text = more.get("before", "") + separator.join(["id", "note", "n"]) + end
    for i in range(rows):
        note = quote + random.choice(TEXTS).replace(quote, escape + quote) + quote
        text += separator.join([str(i), note, str(i * 7)]) + end
        text += more.get("between", "") if i % 9 == 5 else ""
    path.write_bytes(text.encode(more.get("encoding", "utf-8")))
    return path


def readers(pair):
    sql = "SELECT count(*) FROM scoter_tasks() WHERE rows_scanned > 0"
    return pair.head.execute(sql).fetchone()[0]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_csv_is_cut_between_records(pair, dialect):
    saved_as, options = DIALECTS[dialect]
    path = write_csv(pair.folder / "a.csv", **saved_as)
    for count in (2, 7, 61):
        configure(pair.head, stage_tasks=count)
        assert len(pair.same(f"FROM read_csv('{path}' {options})", ordered=True)) == 600
        assert readers(pair) == count


@pytest.mark.parametrize(
    "text",
    [
        "n\n" + "1\n\n\n22\n" * 40,
        "n\r\n" + "1\r\n\r\n22\r\n" * 40 + "3",
        "a,b\r" + "1,2\r" * 70,
        "a,b\n" + '",","\n"\n' * 50,
        "a,b\n" + '1,"' + "2,3\n" * 90 + '"\n4,5\n',
        "a long header,and no rows\n",
    ],
    ids=["one column", "one column in CRLF", "CR", "only marks", "one long value", "no rows"],
)
def test_cut_at_any_byte(pair, text):
    (pair.folder / "a.csv").write_bytes(text.encode())
    configure(pair.head, stage_tasks=len(text))
    for options in ("", ", quote = '\"', max_line_size = 400"):
        pair.same(f"FROM read_csv('{pair.folder}/a.csv' {options})", ordered=True)


def test_file_without_a_quote_is_cut_where_no_value_could_still_be_open(pair):
    path = pair.folder / "a.csv"
    pair.plain.execute(f"COPY (SELECT i, md5(i::TEXT) FROM range(9000) r(i)) TO '{path}'")
    pair.same(f"FROM read_csv('{path}', quote = '\"', max_line_size = 1000)", ordered=True)
    assert readers(pair) == 3


@pytest.mark.parametrize("bad", ["x,y,z", "1,2", '1,"open,3', '1,"a"b,3'])
def test_error_names_its_line_in_the_whole_file(pair, bad):
    path = write_csv(pair.folder / "a.csv", 30_000)
    path.write_bytes(path.read_bytes().replace(b"\n27000,", f"\n{bad}\n27000,".encode()))
    expected, _ = pair.same_error(f"SELECT sum(id), max(note), sum(n) FROM '{path}'")
    assert "Line: 27002" in str(expected)


@pytest.mark.parametrize("files", [1, 4])
@pytest.mark.parametrize("end", ['1,"ab', '1,"open,3\n' + "4,b,5\n" * 9], ids=["last", "earlier"])
def test_quote_that_is_never_closed(pair, cluster, files, end):
    for number in range(files):
        (pair.folder / f"{number}.csv").write_text("1,a,3\n" * 30_000 + end * (number == 0))
    pair.execute("SET threads = 2")
    configure(pair.head, workers=cluster[0].address, stage_tasks=3 if files == 1 else 1)
    sql = f"""SELECT count(*), max(column1)
        FROM read_csv('{pair.folder}/*.csv', quote = '"', max_line_size = 500{{}})"""
    expected, _ = pair.same_error(sql.format(""))
    assert "Line: 30001" in str(expected)
    pair.same(sql.format(", ignore_errors = true"))


def test_open_quote_loses_no_long_stretch_of_rows_unseen(pair):
    path = pair.folder / "a.csv"
    path.write_text("1,a,3\n" * 30_000 + '1,"open,3\n' + "1,a,3\n" * 30_000)
    sql = f"FROM read_csv('{path}', quote = '\"', max_line_size = 500, ignore_errors = true)"
    assert "is never closed" in str(ask(pair.head, sql).error)


def test_null_padding_names_the_line_of_a_quoted_break(pair):
    path = pair.folder / "a.csv"
    path.write_text("1,a,3\n" * 27_000 + '1,"a\nb",3\n' + "1,a,3\n" * 3000)
    sql = f"FROM read_csv('{path}', quote = '\"', max_line_size = 500, null_padding = true)"
    # By its timing, DuckDB's client gives this error by itself or inside another.
    for connection in (pair.plain, pair.head):
        assert "Line: 27001\n The parallel scanner does not" in str(ask(connection, sql).error)


def test_threads_of_a_worker_share_its_part(pair, cluster):
    path = pair.folder / "a.csv"
    rows = "SELECT i, E'a\\n1,b\\n' || md5(i::TEXT) AS s FROM range(900000) r(i)"
    pair.plain.execute(f"COPY ({rows}) TO '{path}'")
    configure(pair.head, workers=cluster[2].address, stage_tasks=2)
    pair.same(
        f"SELECT count(*), sum(hash(i, s, n)) FROM (SELECT *, row_number() OVER () n FROM '{path}')"
    )


def test_each_of_a_few_large_files_keeps_its_own_dialect(pair):
    rows = "SELECT i, if(i % 5 = 4, E'a\\n1,2;3', 'b \"c\"') AS note FROM range(900) r(i)"
    pair.plain.execute(f"COPY ({rows}) TO '{pair.folder}/a.csv'")
    pair.plain.execute(f"COPY ({rows}) TO '{pair.folder}/b.csv' (DELIMITER ';')")
    configure(pair.head, stage_tasks=7)
    for options in ("", ", union_by_name = true"):
        pair.same(f"FROM read_csv('{pair.folder}/*.csv', filename = true {options})", ordered=True)
        assert readers(pair) == 7


def write_lines(path, end="\n", last=""):
    lines = [json.dumps({"id": i, "note": TEXTS[i % len(TEXTS)]}) + end for i in range(30_000)]
    path.write_bytes(("".join(lines) + last).encode())
    return path


@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n  "])
@pytest.mark.parametrize(
    "call",
    ["read_json('{}')", "read_ndjson_objects('{}')", "read_json('{}', columns = {{id: 'INT'}})"],
)
def test_json_lines_are_cut(pair, call, end):
    path = write_lines(pair.folder / "a.jsonl", end, '{"id": -1}')
    pair.same(f"FROM {call.format(path)}", ordered=True)
    assert readers(pair) == 3


@pytest.mark.parametrize("last", ['{"id": \n', '{"id": "x"}\n'])
def test_error_in_json_names_its_line(pair, last):
    path = write_lines(pair.folder / "a.jsonl", last=last)
    pair.same_error(f"SELECT sum(id) FROM '{path}'")


@pytest.mark.parametrize("options", ["", ", columns = {id: 'INT'}"])
def test_json_that_is_not_lines_is_read_whole(pair, options):
    path = pair.folder / "a.json"
    path.write_text(json.dumps([{"id": i} for i in range(900)], indent=1))
    pair.same(f"FROM read_json('{path}' {options})", ordered=True)
    assert readers(pair) == 1


@pytest.mark.parametrize("write", [write_csv, write_lines])
def test_file_in_a_store_is_cut(pair, store, write):
    path = write(pair.folder / ("a.csv" if write is write_csv else "a.jsonl"))
    url = f"{store.new_bucket()}/{path.name}"
    pair.execute(store.create_secret())
    pair.plain.execute(f"COPY (FROM '{path}') TO '{url}' (FORMAT {path.suffix[1:5]})")
    pair.same(f"FROM '{url}'", ordered=True)
    assert readers(pair) == 3


def test_rows_of_a_compressed_file_are_spread(pair):
    path = pair.folder / "a.csv.gz"
    random = Random(0)
    path.write_bytes(
        gzip.compress(
            "".join(f"{i},{random.randbytes(20).hex()}\n" for i in range(60_000)).encode()
        )
    )
    pair.same(f"SELECT column0 % 7, max(upper(column1)) FROM '{path}' GROUP BY 1")
    assert list(tasks(pair.head).values())[:2] == [1, 3]
    assert "Split" not in explain(pair.head, f"FROM '{path}' LIMIT 3")


def test_head_reads_a_file_that_a_worker_cannot(cluster, tmp_path):
    path = write_csv(tmp_path / "a.csv")
    (tmp_path / "other").mkdir()
    with (
        processes.worker("--allow", tmp_path / "other") as confined,
        closing(Pair([*cluster, confined], tmp_path)) as pair,
    ):
        sql = f"SELECT count(*) FROM '{path}'"
        assert difference(ask(pair.plain, sql), ask(pair.head, sql), ordered=True) is None
        assert f"worker {confined.address} can't read {path}" in explain(pair.head, sql)
