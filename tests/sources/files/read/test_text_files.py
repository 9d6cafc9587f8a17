"""CSV and JSON give what plain DuckDB gives on the whole list, whichever task reads a file."""

import gzip
import re

import pytest

from harness.answers import ask, difference
from harness.pair import explain, tasks
from harness.processes import configure

PLAIN = "id,name,day,price\n1,ann,2024-01-31,1.5\n2,bob,2024-02-01,2.5\n"
SAVED_AS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "title rows": "Sales report\nJanuary\n" + PLAIN,
    "other dates": PLAIN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "other order": "price,day,id,name\n7.5,2024-03-01,3,cy\n",
    "more columns": "id,name,day,price,note\n3,cy,2024-03-01,7.5,new\n",
    "fewer columns": "id,name\n3,cy\n",
    "no header": PLAIN.partition("\n")[2],
    "only a header": PLAIN.partition("\n")[0],
    "empty": "",
    "quoted lines": 'id,name,day,price\n3,"c,""y""\nz",2024-03-01,7.5\n',
    "decimal comma": "id;name;day;price\n3;cy;2024-03-01;7,5\n",
    "text among numbers": PLAIN + "n/a,cy,2024-03-01,7.5\n",
    "ragged": PLAIN + "3,cy\n",
    "not UTF-8": PLAIN.replace("ann", "\udce4nn"),
}


def save(folder, files):
    for name, text in files.items():
        path, content = folder / name, text.encode(errors="surrogateescape")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def same_either_way(pair, sql, culprit):
    def unless_culprit(name):
        return name[0] if name[0] == f"/{culprit}" else "/other"

    expected, actual = ask(pair.plain, sql), ask(pair.head, sql)
    for answer in (expected, actual):
        # A file that shapes the schema can make all others wrong, and any of those may be named.
        if answer.error:
            message = re.sub(r"/\d+\.(csv|json)", unless_culprit, str(answer.error))
            answer.error = type(answer.error)(message)
    assert difference(expected, actual, ordered=True) is None, sql
    if not expected.error:
        assert tasks(pair.head), sql


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("place", [0, 1, 12])  # DuckDB sniffs ten files for the schema
def test_csv_as_people_save_it(pair, form, place):
    save(pair.folder, {f"{n:02}.csv": SAVED_AS[form] if n == place else PLAIN for n in range(13)})
    configure(pair.head, stage_tasks=13)
    pair.execute("SET threads = 2")
    for options in ("", ", union_by_name = true", ", null_padding = true, ignore_errors = true"):
        files = f"read_csv('{pair.folder}/*.csv'{options})"
        same_either_way(pair, f"FROM {files}", f"{place:02}.csv")
        same_either_way(pair, f"SELECT count(*) FROM {files}", f"{place:02}.csv")


@pytest.mark.parametrize(
    "options",
    [
        "header = false, skip = 1, names = ['a', 'b']",
        "all_varchar = true, nullstr = ['ann', '2.5'], force_not_null = ['price']",
        "types = {price: 'DECIMAL(4, 2)', id: 'TINYINT'}, filename = 'origin'",
        "auto_detect = false, header = true, columns = {a: 'INT', b: 'TEXT', c: 'DATE', d: 'REAL'}",
        "dateformat = '%Y-%d-%m', normalize_names = true, ignore_errors = true",
        "comment = '2', encoding = 'latin-1', hive_types = {year: 'TEXT'}",
    ],
)
def test_csv_options(pair, options, monkeypatch):
    save(pair.folder, {f"t/year={year}/f.csv": PLAIN for year in (2022, 2023, 2024)})
    monkeypatch.chdir(pair.folder)
    pair.same(f"FROM read_csv('t/*/*.csv', {options})", ordered=True)
    pair.same(f"SELECT *, file_index FROM read_csv('t/*/*', {options}) WHERE year::INT = 2023")


def test_types_come_from_the_whole_list(pair):
    save(pair.folder, {"0.csv": "v\n1\n", "1.csv": "v\n2.5\n", "2.csv": "v\n3\n"})
    assert pair.same(f"FROM '{pair.folder}/*.csv'", ordered=True) == [(1.0,), (2.5,), (3.0,)]
    assert tasks(pair.head) == {1: 3}
    assert pair.head.execute("SELECT sum(rows_scanned) FROM scoter_tasks()").fetchone() == (3,)
    pair.same(f"SELECT v::DECIMAL(9, 3) FROM '{pair.folder}/*.csv'")


@pytest.mark.parametrize("extension", ["csv.gz", "csv.zst", "json.gz", "json.zst", "jsonl"])
def test_compressed(pair, extension):
    for n in range(4):
        rows = f"SELECT i, 'n' || i AS s FROM range({n * 5000}, {n * 5000 + 5000}) AS r(i)"
        pair.plain.execute(f"COPY ({rows}) TO '{pair.folder}/{n}.{extension}'")
    pair.same(f"FROM '{pair.folder}/*.{extension}'", ordered=True)
    assert tasks(pair.head) == {1: 3}


def test_copy_from_files(pair):
    save(
        pair.folder, {"0.csv": PLAIN, "1.csv": PLAIN, "0.json": '{"id": 5}', "1.json": '{"id": 6}'}
    )
    pair.execute("CREATE TABLE t (id INT, name TEXT, day DATE, price DECIMAL(5, 1))")
    pair.same(f"COPY t FROM '{pair.folder}/*.csv'")
    pair.same(f"COPY t FROM '{pair.folder}/*.json'")
    pair.same("FROM t", ordered=True, distributed=False)


def test_rejects_stay_on_the_head(pair):
    save(pair.folder, {"0.csv": PLAIN, "1.csv": PLAIN})
    sql = f"FROM read_csv('{pair.folder}/*.csv', store_rejects = true)"
    pair.same(sql, distributed=False)
    assert "rejected rows are stored in the head" in explain(pair.head, sql)


LINE = '{"id": 1, "on": "31-01-2024", "tags": ["a"], "at": {"x": 1}}\n'
JSON_FORMS = {
    "array": f"[{LINE}, {LINE}]",
    "pretty": LINE.replace(", ", ",\r\n  "),
    "more keys": '{"id": 2, "ID": 3, "extra": true}\n',
    "other types": '{"id": "two", "on": "2024-01-31", "at": {"x": 1.5, "y": null}}\n',
    "byte-order mark": "\ufeff" + LINE,
    "empty": "",
    "cut short": LINE + LINE[:20],
}


@pytest.mark.parametrize("form", JSON_FORMS)
@pytest.mark.parametrize("place", [0, 3])
def test_json(pair, form, place):
    save(pair.folder, {f"{n}.json": JSON_FORMS[form] if n == place else LINE for n in range(4)})
    configure(pair.head, stage_tasks=4)
    pair.execute("SET threads = 1")  # DuckDB's threads race to settle a format of dates
    pattern = f"'{pair.folder}/*.json'"
    for scan in (
        pattern,
        f"read_json({pattern}, maximum_sample_files = 2)",
        f"read_json({pattern}, union_by_name = true, filename = true)",
        f"read_json({pattern}, columns = {{id: 'INT', \"on\": 'DATE'}}, dateformat = '%d-%m-%Y')",
        f"read_ndjson({pattern}, ignore_errors = true)",
        f"read_json_objects({pattern})",
    ):
        same_either_way(pair, f"FROM {scan}", f"{place}.json")
    same_either_way(pair, f'SELECT "at".x, file_index FROM {pattern}', f"{place}.json")
