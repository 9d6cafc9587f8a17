"""A task sees only some of the files, and still says what DuckDB says of an odd one."""

import pytest

PARQUET = "SELECT 1 AS id, {'a': 2} AS nested, 3 AS price"
TEXTS = {"csv": "id,price\n1,2\n", "json": '{"id": 1, "price": 2}\n'}


@pytest.mark.parametrize("query", ["FROM {}", "FROM {} WHERE filename NOT LIKE '%0.parquet'"])
@pytest.mark.parametrize(
    "odd",
    [
        "SELECT 1 AS id, {'a': 2} AS nested",
        "SELECT 1 AS id, {'a': 2} AS nested, 'free' AS price",
        "SELECT 1 AS id, [2] AS nested, 3 AS price",
    ],
)
def test_parquet(pair, odd, query):
    for number in range(8):
        rows = odd if number == 7 else PARQUET
        pair.plain.execute(f"COPY ({rows}) TO '{pair.folder}/{number}.parquet'")
    files = f"read_parquet('{pair.folder}/*.parquet', filename = true)"
    expected, actual = pair.same_error(query.format(files))
    assert str(actual) == str(expected)


@pytest.mark.parametrize(
    ("kind", "options", "odd"),
    [
        ("csv", "files_to_sniff = 1", "id\n1\n"),
        ("csv", "files_to_sniff = 1", "id,price\n1,free\n"),
        ("csv", "types = {price: 'INT'}", "id,price\n1,2\n3,free\n"),
        ("csv", "auto_detect = false, header = true, columns = {a: 'INT', b: 'INT'}", "a,b\n1\n"),
        ("json", "maximum_sample_files = 1", '{"id": 1, "price": "free"}\n'),
        ("json", "maximum_sample_files = 1", '{"id": 1, "other": 2}\n'),
        ("json", "maximum_sample_files = 1", '{"id": 1, "price": 2}\n{"id"\n'),
    ],
)
def test_text(pair, kind, options, odd):
    for number in range(8):
        (pair.folder / f"{number}.{kind}").write_text(odd if number == 7 else TEXTS[kind])
    expected, actual = pair.same_error(f"FROM read_{kind}('{pair.folder}/*.{kind}', {options})")
    assert str(actual) == str(expected)
